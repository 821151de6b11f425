#include "desktop/input/devices.h"

#include "desktop/guest/guest.h"
#include "desktop/guest/refusal.h"
#include "desktop/input/usb_pace.h"
#include "desktop/machine/private.h"

#include <linux/input-event-codes.h>

enum {
    UNACKNOWLEDGED_MS = 40, /* for a guest to act on input that its program cannot see */
};

static bool check_x(const HdDevices *devices, GError **error) {
    return !devices->cancel || !devices->sink.sync ||
           hd_x_check(devices->machine, devices->x_losses, error);
}

static bool has_press(const HdInputEvent *events, size_t count) {
    while (count > 0 && !events[count - 1].down) {
        count--;
    }
    return count > 0;
}

static HD_WAITS bool send_batch(void *data, const HdInputEvent *events, size_t count,
                                GError **error) {
    HdMachine *machine = ((const HdDevices *)data)->machine;
    if (has_press(events, count) && !check_x(data, error)) {
        return false;
    }
    if (machine->hardware.profile == HD_PROFILE_VIRTIO) {
        return hd_key_guard_send(machine, events, count, error);
    }
    for (size_t sent = 0; sent < count;) {
        HdUsbBurst burst = hd_usb_next_burst(events + sent, count - sent);
        if (!hd_key_guard_send(machine, events + sent, burst.events, error)) {
            return false;
        }
        hd_usb_await_polls(machine, burst.reports);
        sent += burst.events;
    }
    return true;
}

static HD_WAITS bool pause_for(void *data, int64_t duration_ms, GError **error) {
    const HdDevices *devices = data;
    /* Whatever the reason, a sink reports it as a cancellation. */
    return hd_cancel_sleep_ms(devices->cancel, duration_ms, NULL) ||
           hd_fail(error, HD_ERROR_CANCELLED, "%s", devices->cancel->reason->message);
}

/* The guest may have answered for a new X, or refused for want of one. Without an X, keys that are
 * let go of need no acknowledgement. Takes `taken`. */
static HD_WAITS bool confirm(const HdDevices *devices, GError *taken, GError **error) {
    g_autoptr(GError) failure = taken;
    bool must_probe = failure ? hd_error_is(failure, HD_ERROR_GUEST_REFUSED) : !!devices->cancel;
    if (must_probe &&
        !(hd_x_probe(devices->machine, failure != NULL, error) && check_x(devices, error))) {
        return false;
    }
    if (!failure || (must_probe && devices->machine->x.is_lost)) {
        return true;
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static HD_WAITS bool sync_guest(void *data, bool focus, HdKeyLocks *locks, GError **error) {
    const HdDevices *devices = data;
    GError *failure = NULL;
    GError *refusal = NULL;
    /* The USB devices are paced whether or not anything acknowledges them. */
    if (!hd_x_sync(devices->machine, focus, locks, &refusal) &&
        hd_guest_forgive(devices->machine, refusal, &failure)) {
        hd_task_sleep_ms(UNACKNOWLEDGED_MS);
        return true;
    }
    return confirm(devices, failure, error);
}

static bool knows_locks(void *data) {
    const HdDevices *devices = data;
    return hd_guest_knows_locks(devices->machine);
}

static HD_WAITS bool type_text(void *data, const char *text, size_t *typed, GError **error) {
    const HdDevices *devices = data;
    GError *failure = NULL;
    hd_guest_type(devices->machine, text, typed, &failure);
    return confirm(devices, failure, error);
}

/* The USB keyboard takes 30 characters a second. */
static bool types_all(void *data) {
    const HdMachine *machine = ((const HdDevices *)data)->machine;
    return machine->hardware.profile == HD_PROFILE_COMPATIBLE && machine->x.types_layout;
}

static HD_WAITS bool scroll_sideways(void *data, int notches, GError **error) {
    const HdDevices *devices = data;
    return hd_guest_scroll(devices->machine, notches, error);
}

static HD_WAITS bool await_programs(void *data, GError **error) {
    const HdDevices *devices = data;
    return hd_guest_await_programs(devices->machine, error);
}

static HD_WAITS bool is_wine_focused(void *data) {
    const HdDevices *devices = data;
    g_autoptr(GArray) windows =
        devices->machine->x.is_windows ? NULL : hd_guest_windows(devices->machine, NULL);
    for (guint i = 0; windows && i < windows->len; i++) {
        const HdWindow *window = &g_array_index(windows, HdWindow, i);
        if (window->focused) {
            return g_str_has_suffix(window->class_name, ".exe");
        }
    }
    return false;
}

const HdSink *hd_devices_init(HdDevices *devices, HdMachine *machine, HdCancel *cancel) {
    *devices = (HdDevices){{devices, send_batch, pause_for}, machine, cancel, machine->x.losses};
    if (hd_guest_is_present(machine)) {
        devices->sink.sync = sync_guest;
        devices->sink.type_text = type_text;
        devices->sink.scroll_sideways = scroll_sideways;
        devices->sink.await_programs = await_programs;
        devices->sink.is_wine_focused = is_wine_focused;
        devices->sink.knows_locks = knows_locks;
        devices->sink.types_all = types_all;
    }
    return &devices->sink;
}

void hd_devices_interrupt(HdMachine *machine) {
    hd_channel_interrupt(machine->monitor);
}

HD_WAITS bool hd_devices_tap_shift(HdMachine *machine, GError **error) {
    static const HdInputEvent tap[] = {{HD_INPUT_KEY, KEY_LEFTSHIFT, true},
                                       {HD_INPUT_KEY, KEY_LEFTSHIFT, false}};
    return send_batch(&(HdDevices){.machine = machine}, tap, G_N_ELEMENTS(tap), error);
}

/* While its display is off, Windows takes the button only as a call to wake up. */
HD_WAITS bool hd_devices_press_power(HdMachine *machine, GError **error) {
    return (machine->hardware.profile == HD_PROFILE_VIRTIO ||
            hd_devices_tap_shift(machine, error)) &&
           hd_machine_tell(machine, "system_powerdown", NULL, error);
}

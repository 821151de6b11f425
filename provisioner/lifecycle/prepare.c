/* Putting a guest right before callers reach it. */
#include "provisioner/private.h"

#include "desktop/guest/capabilities.h"
#include "desktop/guest/files.h"
#include "desktop/guest/guest.h"
#include "desktop/guest/refusal.h"
#include "desktop/guest/x_server.h"
#include "desktop/input/devices.h"
#include "desktop/machine/settle.h"

enum {
    REDRAW_QUIET_MS = 150
};

static HD_WAITS bool release_keys(HdDesktop *desktop, GError **error) {
    HdDevices devices;
    return hd_performer_reset(desktop->performer, hd_devices_init(&devices, desktop->machine, NULL),
                              desktop->input_at_load, error);
}

static HD_WAITS bool set_keyboard(HdDesktop *desktop, GError **error) {
    HdLayout *layout =
        hd_provisioner_layout(desktop->provisioner, desktop->record.settings.keyboard, error);
    return layout && hd_x_set_keyboard(desktop->machine, layout, error);
}

/* Without its image, all of a desktop's settings count as its own. */
static void keep_settings(HdDesktop *desktop) {
    const HdSettings *own = &desktop->record.settings;
    const HdSettings image = desktop->cache ? desktop->cache->settings : (HdSettings){0};
    HdLayout *layout = g_str_equal(own->keyboard, image.keyboard)
                           ? NULL
                           : hd_provisioner_layout(desktop->provisioner, own->keyboard, NULL);
    hd_x_keep(desktop->machine, (HdXSettings){layout, own->screen_width, own->screen_height,
                                              image.screen_width, image.screen_height});
}

/* The first picture afterwards must show the desktop, not the black of a change of mode. */
static HD_WAITS bool set_screen(HdDesktop *desktop, GError **error) {
    const HdSettings *settings = &desktop->record.settings;
    bool settled;
    return hd_guest_set_screen(desktop->machine, settings->screen_width, settings->screen_height,
                               error) &&
           hd_settle(desktop->machine, desktop->screen,
                     &(HdSettle){REDRAW_QUIET_MS, HD_SETTLE_DEFAULT_TIMEOUT_MS}, NULL, &settled,
                     error);
}

HD_WAITS bool hd_desktop_clear_clipboard_later(HdDesktop *desktop, GError **error) {
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, error);
    if (!held) {
        return false;
    }
    desktop->keeps_clipboard = true;
    desktop->record.pending |= HD_PENDING_CLIPBOARD;
    return hd_desktop_store(desktop, error);
}

void hd_desktop_let_clipboard_clear(HdDesktop *desktop) {
    desktop->keeps_clipboard = false;
}

HD_WAITS bool hd_desktop_prepare(HdDesktop *desktop, GError **error) {
    int pending = desktop->record.pending & ~(desktop->keeps_clipboard ? HD_PENDING_CLIPBOARD : 0);
    if (!pending) {
        return true;
    }
    /* A guest without our program keeps the layout and size that it has. */
    int possible = pending & (HD_PENDING_CLIPBOARD | HD_PENDING_KEYBOARD | HD_PENDING_SCREEN);
    if (possible && !hd_guest_can_act(desktop->machine)) {
        possible = 0;
        /* One that is locked has its clipboard emptied once it is not. */
        pending &= hd_guest_is_present(desktop->machine) ? ~HD_PENDING_CLIPBOARD : ~0;
    }
    const char *name = pending & HD_PENDING_NAME ? desktop->record.id.text : NULL;
    keep_settings(desktop);
    bool ok = (!(pending & HD_PENDING_RELEASE) || release_keys(desktop, error)) &&
              (!(pending & (HD_PENDING_CLOCK | HD_PENDING_NAME)) ||
               hd_guest_refresh(desktop->machine, name, error)) &&
              (!(possible & HD_PENDING_CLIPBOARD) ||
               hd_guest_set_clipboard(desktop->machine, "", error)) &&
              (!(possible & HD_PENDING_KEYBOARD) || set_keyboard(desktop, error)) &&
              (!(possible & HD_PENDING_SCREEN) || set_screen(desktop, error));
    if (ok) {
        hd_guest_file_sweep(desktop->machine);
        hd_x_watch_soon(desktop->machine);
        hd_capabilities_ask_soon(desktop->machine);
        desktop->record.pending &= ~pending;
        hd_desktop_store(desktop, NULL); /* if this is lost, all is merely done again */
    }
    return ok;
}

static HD_WAITS void prepare_in_background(void *data) {
    g_autoptr(HdDesktop) desktop = data;
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, NULL);
    if (held && hd_desktop_state(desktop) == HD_DESKTOP_RUNNING) {
        hd_desktop_prepare(desktop, NULL); /* the next caller tries again, and hears of a failure */
    }
}

void hd_desktop_prepare_soon(HdDesktop *desktop) {
    hd_task_start(prepare_in_background, hd_desktop_ref(desktop));
}

static HD_WAITS bool resume(HdDesktop *desktop, GError **error) {
    g_autoptr(GError) failure = NULL;
    g_autoptr(HdState) state = hd_provisioner_read_state(
        desktop->directory, desktop->record.parent_state_id.text, &failure);
    if (state && hd_desktop_open_volume(desktop, &failure) &&
        hd_desktop_replace_machine(desktop, &(HdSource){desktop->cache, state, desktop->directory},
                                   &failure)) {
        return true;
    }
    /* It stays suspended, as the cause may pass or be mended. */
    if (hd_error_is(failure, HD_ERROR_DAMAGED) || hd_error_is(failure, HD_ERROR_INCOMPATIBLE)) {
        return hd_fail(error, failure->code,
                       "cannot resume: %s. `start` with {\"discard_memory\":true} boots it from "
                       "its disk alone",
                       failure->message);
    }
    g_propagate_prefixed_error(error, g_steal_pointer(&failure), "cannot resume: ");
    return false;
}

HD_WAITS bool hd_desktop_wake(HdDesktop *desktop, GError **error) {
    if (!hd_desktop_may_run(desktop, error)) {
        return false;
    }
    if (desktop->record.status.phase == HD_PHASE_SUSPENDED && !resume(desktop, error)) {
        return false;
    }
    return hd_desktop_state(desktop) == HD_DESKTOP_RUNNING
               ? hd_desktop_prepare(desktop, error)
               : hd_desktop_fail_not_running(desktop, error);
}

static bool begin_use(HdDesktop *desktop, HdUse *use) {
    desktop->users++;
    *use = (HdUse){hd_desktop_ref(desktop), hd_machine_ref(desktop->machine)};
    return true;
}

void hd_desktop_interrupt(HdDesktop *desktop) {
    if (desktop->machine) {
        hd_guest_interrupt(desktop->machine);
    }
    /* Whoever has the lock may be talking to QEMU too, and must not be cut short. */
    if (desktop->machine && hd_lock_demand(&desktop->lock) == 0) {
        hd_devices_interrupt(desktop->machine);
    }
}

HD_WAITS bool hd_desktop_await_boot(HdDesktop *desktop, GError **error) {
    while (hd_desktop_state(desktop) == HD_DESKTOP_STARTING && !desktop->deleted) {
        if (!hd_desktop_may_run(desktop, error)) {
            return false;
        }
        hd_condition_wait(&desktop->changed, HD_NO_DEADLINE);
    }
    return (hd_desktop_state(desktop) == HD_DESKTOP_RUNNING && !desktop->deleted) ||
           hd_desktop_fail_not_running(desktop, error);
}

HD_WAITS bool hd_desktop_use(HdDesktop *desktop, HdUse *use, GError **error) {
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, error);
    return held && hd_desktop_wake(desktop, error) && begin_use(desktop, use);
}

HD_WAITS bool hd_desktop_watch(HdDesktop *desktop, HdUse *use, GError **error) {
    bool shows_its_screen = desktop->machine && !desktop->deleted &&
                            (hd_desktop_state(desktop) == HD_DESKTOP_STARTING ||
                             !(desktop->record.pending & HD_PENDING_SCREEN));
    return shows_its_screen ? begin_use(desktop, use) : hd_desktop_use(desktop, use, error);
}

void hd_use_clear(HdUse *use) {
    if (use->desktop) {
        use->desktop->users--;
        use->desktop->used_at_us = g_get_monotonic_time();
        g_clear_pointer(&use->machine, hd_machine_unref);
        g_clear_pointer(&use->desktop, hd_desktop_unref);
    }
}

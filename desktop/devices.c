#include "desktop/devices.h"

#include "desktop/guest.h"
#include "desktop/machine_private.h"
#include "desktop/usb_pace.h"

#include <linux/input-event-codes.h>

/* QEMU's name for each key that its keyboards have. */
static const char *const key_names[] = {
    [KEY_A] = "a",
    [KEY_B] = "b",
    [KEY_C] = "c",
    [KEY_D] = "d",
    [KEY_E] = "e",
    [KEY_F] = "f",
    [KEY_G] = "g",
    [KEY_H] = "h",
    [KEY_I] = "i",
    [KEY_J] = "j",
    [KEY_K] = "k",
    [KEY_L] = "l",
    [KEY_M] = "m",
    [KEY_N] = "n",
    [KEY_O] = "o",
    [KEY_P] = "p",
    [KEY_Q] = "q",
    [KEY_R] = "r",
    [KEY_S] = "s",
    [KEY_T] = "t",
    [KEY_U] = "u",
    [KEY_V] = "v",
    [KEY_W] = "w",
    [KEY_X] = "x",
    [KEY_Y] = "y",
    [KEY_Z] = "z",
    [KEY_F1] = "f1",
    [KEY_F2] = "f2",
    [KEY_F3] = "f3",
    [KEY_F4] = "f4",
    [KEY_F5] = "f5",
    [KEY_F6] = "f6",
    [KEY_F7] = "f7",
    [KEY_F8] = "f8",
    [KEY_F9] = "f9",
    [KEY_F10] = "f10",
    [KEY_F11] = "f11",
    [KEY_F12] = "f12",
    [KEY_KP0] = "kp_0",
    [KEY_KP1] = "kp_1",
    [KEY_KP2] = "kp_2",
    [KEY_KP3] = "kp_3",
    [KEY_KP4] = "kp_4",
    [KEY_KP5] = "kp_5",
    [KEY_KP6] = "kp_6",
    [KEY_KP7] = "kp_7",
    [KEY_KP8] = "kp_8",
    [KEY_KP9] = "kp_9",
    [KEY_ESC] = "esc",
    [KEY_1] = "1",
    [KEY_2] = "2",
    [KEY_3] = "3",
    [KEY_4] = "4",
    [KEY_5] = "5",
    [KEY_6] = "6",
    [KEY_7] = "7",
    [KEY_8] = "8",
    [KEY_9] = "9",
    [KEY_0] = "0",
    [KEY_MINUS] = "minus",
    [KEY_EQUAL] = "equal",
    [KEY_BACKSPACE] = "backspace",
    [KEY_TAB] = "tab",
    [KEY_LEFTBRACE] = "bracket_left",
    [KEY_RIGHTBRACE] = "bracket_right",
    [KEY_ENTER] = "ret",
    [KEY_LEFTCTRL] = "ctrl",
    [KEY_SEMICOLON] = "semicolon",
    [KEY_APOSTROPHE] = "apostrophe",
    [KEY_GRAVE] = "grave_accent",
    [KEY_LEFTSHIFT] = "shift",
    [KEY_BACKSLASH] = "backslash",
    [KEY_COMMA] = "comma",
    [KEY_DOT] = "dot",
    [KEY_SLASH] = "slash",
    [KEY_RIGHTSHIFT] = "shift_r",
    [KEY_KPASTERISK] = "kp_multiply",
    [KEY_LEFTALT] = "alt",
    [KEY_SPACE] = "spc",
    [KEY_CAPSLOCK] = "caps_lock",
    [KEY_NUMLOCK] = "num_lock",
    [KEY_SCROLLLOCK] = "scroll_lock",
    [KEY_KPMINUS] = "kp_subtract",
    [KEY_KPPLUS] = "kp_add",
    [KEY_KPDOT] = "kp_decimal",
    [KEY_102ND] = "less",
    [KEY_RO] = "ro",
    [KEY_HIRAGANA] = "hiragana",
    [KEY_HENKAN] = "henkan",
    [KEY_KATAKANAHIRAGANA] = "katakanahiragana",
    [KEY_MUHENKAN] = "muhenkan",
    [KEY_KPENTER] = "kp_enter",
    [KEY_RIGHTCTRL] = "ctrl_r",
    [KEY_KPSLASH] = "kp_divide",
    [KEY_SYSRQ] = "print",
    [KEY_RIGHTALT] = "alt_r",
    [KEY_LINEFEED] = "lf",
    [KEY_HOME] = "home",
    [KEY_UP] = "up",
    [KEY_PAGEUP] = "pgup",
    [KEY_LEFT] = "left",
    [KEY_RIGHT] = "right",
    [KEY_END] = "end",
    [KEY_DOWN] = "down",
    [KEY_PAGEDOWN] = "pgdn",
    [KEY_INSERT] = "insert",
    [KEY_DELETE] = "delete",
    [KEY_MUTE] = "audiomute",
    [KEY_VOLUMEDOWN] = "volumedown",
    [KEY_VOLUMEUP] = "volumeup",
    [KEY_POWER] = "power",
    [KEY_KPEQUAL] = "kp_equals",
    [KEY_PAUSE] = "pause",
    [KEY_KPCOMMA] = "kp_comma",
    [KEY_HANGEUL] = "lang1",
    [KEY_HANJA] = "lang2",
    [KEY_YEN] = "yen",
    [KEY_LEFTMETA] = "meta_l",
    [KEY_RIGHTMETA] = "meta_r",
    [KEY_COMPOSE] = "compose",
    [KEY_STOP] = "stop",
    [KEY_AGAIN] = "again",
    [KEY_PROPS] = "props",
    [KEY_UNDO] = "undo",
    [KEY_FRONT] = "front",
    [KEY_COPY] = "copy",
    [KEY_OPEN] = "open",
    [KEY_PASTE] = "paste",
    [KEY_FIND] = "find",
    [KEY_CUT] = "cut",
    [KEY_HELP] = "help",
    [KEY_MENU] = "menu",
    [KEY_CALC] = "calculator",
    [KEY_SLEEP] = "sleep",
    [KEY_WAKEUP] = "wake",
    [KEY_MAIL] = "mail",
    [KEY_BOOKMARKS] = "ac_bookmarks",
    [KEY_COMPUTER] = "computer",
    [KEY_BACK] = "ac_back",
    [KEY_FORWARD] = "ac_forward",
    [KEY_NEXTSONG] = "audionext",
    [KEY_PLAYPAUSE] = "audioplay",
    [KEY_PREVIOUSSONG] = "audioprev",
    [KEY_STOPCD] = "audiostop",
    [KEY_HOMEPAGE] = "ac_home",
    [KEY_REFRESH] = "ac_refresh",
    [KEY_MEDIA] = "mediaselect",
};

static const char *const button_names[] = {
    [HD_BUTTON_LEFT] = "left",
    [HD_BUTTON_MIDDLE] = "middle",
    [HD_BUTTON_RIGHT] = "right",
    [HD_BUTTON_BACK] = "side",
    [HD_BUTTON_FORWARD] = "extra",
    [HD_BUTTON_WHEEL_UP] = "wheel-up",
    [HD_BUTTON_WHEEL_DOWN] = "wheel-down",
};

static json_t *axis(const char *name, int value) {
    return json_pack("{s:s, s:{s:s, s:i}}", "type", "abs", "data", "axis", name, "value", value);
}

static bool append(json_t *list, const HdInputEvent *event, GError **error) {
    if (event->type == HD_INPUT_MOVE) {
        json_array_append_new(list, axis("x", event->x));
        json_array_append_new(list, axis("y", event->y));
    } else if (event->type == HD_INPUT_BUTTON) {
        json_array_append_new(list, json_pack("{s:s, s:{s:b, s:s}}", "type", "btn", "data", "down",
                                              event->down, "button", button_names[event->code]));
    } else if (event->code < (int)G_N_ELEMENTS(key_names) && key_names[event->code]) {
        json_array_append_new(list, json_pack("{s:s, s:{s:b, s:{s:s, s:s}}}", "type", "key", "data",
                                              "down", event->down, "key", "type", "qcode", "data",
                                              key_names[event->code]));
    } else if (event->down) {
        return hd_fail(error, HD_ERROR_UNKNOWN_KEY, "QEMU's keyboard has no key with the code %d",
                       event->code);
    }
    return true;
}

static bool send_at_once(HdMachine *machine, const HdInputEvent *events, size_t count,
                         GError **error) {
    g_autoptr(json_t) list = json_array();
    for (size_t i = 0; i < count; i++) {
        if (!append(list, &events[i], error)) {
            return false;
        }
    }
    /* The USB devices are those of the display; without its name, the PS/2 mouse could be hit. */
    const char *display = machine->hardware.profile == HD_PROFILE_COMPATIBLE ? "screen" : NULL;
    return hd_machine_tell(machine, "input-send-event",
                           json_pack("{s:O, s:s*}", "events", list, "device", display), error);
}

static bool send_batch(void *data, const HdInputEvent *events, size_t count, GError **error) {
    HdMachine *machine = ((const HdDevices *)data)->machine;
    if (machine->hardware.profile == HD_PROFILE_VIRTIO) {
        return send_at_once(machine, events, count, error);
    }
    for (size_t sent = 0; sent < count;) {
        HdUsbBurst burst = hd_usb_next_burst(events + sent, count - sent);
        if (!send_at_once(machine, events + sent, burst.events, error)) {
            return false;
        }
        hd_usb_await_polls(machine, burst.reports);
        sent += burst.events;
    }
    return true;
}

static bool pause_for(void *data, int64_t duration_ms, GError **error) {
    const HdDevices *devices = data;
    /* Whatever the reason, a sink reports it as a cancellation. */
    return hd_cancel_sleep_ms(devices->cancel, duration_ms, NULL) ||
           hd_fail(error, HD_ERROR_CANCELLED, "%s", devices->cancel->reason->message);
}

static bool sync_guest(void *data, bool focus, HdKeyLocks *locks, GError **error) {
    const HdDevices *devices = data;
    return hd_guest_sync(devices->machine, focus, locks, error);
}

static bool knows_locks(void *data) {
    const HdDevices *devices = data;
    return hd_guest_knows_locks(devices->machine);
}

static bool type_text(void *data, const char *text, size_t *typed, GError **error) {
    const HdDevices *devices = data;
    return hd_guest_type(devices->machine, text, typed, error);
}

static bool scroll_sideways(void *data, int notches, GError **error) {
    const HdDevices *devices = data;
    return hd_guest_scroll(devices->machine, notches, error);
}

static bool await_programs(void *data, GError **error) {
    const HdDevices *devices = data;
    return hd_guest_await_programs(devices->machine, error);
}

static bool is_wine_focused(void *data) {
    const HdDevices *devices = data;
    g_autoptr(GArray) windows = hd_guest_windows(devices->machine, NULL);
    for (guint i = 0; windows && i < windows->len; i++) {
        const HdWindow *window = &g_array_index(windows, HdWindow, i);
        if (window->focused) {
            return g_str_has_suffix(window->class_name, ".exe");
        }
    }
    return false;
}

const HdSink *hd_devices_init(HdDevices *devices, HdMachine *machine, HdCancel *cancel) {
    *devices = (HdDevices){{devices, send_batch, pause_for}, machine, cancel};
    if (hd_guest_is_present(machine)) {
        devices->sink.sync = sync_guest;
        devices->sink.type_text = type_text;
        devices->sink.scroll_sideways = scroll_sideways;
        devices->sink.await_programs = await_programs;
        devices->sink.is_wine_focused = is_wine_focused;
        devices->sink.knows_locks = knows_locks;
    }
    return &devices->sink;
}

void hd_devices_interrupt(HdMachine *machine) {
    hd_channel_interrupt(machine->monitor);
}

bool hd_devices_tap_shift(HdMachine *machine, GError **error) {
    static const HdInputEvent tap[] = {{HD_INPUT_KEY, KEY_LEFTSHIFT, true},
                                       {HD_INPUT_KEY, KEY_LEFTSHIFT, false}};
    return send_batch(&(HdDevices){.machine = machine}, tap, G_N_ELEMENTS(tap), error);
}

/* While its display is off, Windows takes the button only as a call to wake up. */
bool hd_devices_press_power(HdMachine *machine, GError **error) {
    return (machine->hardware.profile == HD_PROFILE_VIRTIO ||
            hd_devices_tap_shift(machine, error)) &&
           hd_machine_tell(machine, "system_powerdown", NULL, error);
}

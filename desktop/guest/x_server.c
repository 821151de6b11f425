#include "desktop/guest/x_server.h"

#include "desktop/guest/guest.h"
#include "desktop/guest/refusal.h"
#include "desktop/machine/private.h"

enum {
    /* A program of the session may never show its window, and X is of use without it. */
    READY_TIMEOUT_MS = 180000,
    READY_POLL_MS = 300,
    RESIZE_TIMEOUT_MS = 5000,
    RESIZE_POLL_MS = 10,
    /* However many events a guest sends, it is asked no more often than this. */
    FOLLOW_PAUSE_MS = 100,
};

static bool is_watched(const HdXServer *x) {
    return x->watched_at == x->doubts + 1;
}

static bool has_own_size(const HdXSettings *settings) {
    return settings->width != settings->image_width || settings->height != settings->image_height;
}

static void note_loss(HdXServer *x) {
    if (x->is_lost) {
        return;
    }
    x->losses++;
    x->doubts++;
    x->is_lost = true;
    x->pid = 0;
}

static json_int_t note_pid(HdXServer *x, const json_t *reply) {
    json_int_t pid = json_integer_value(json_object_get(reply, "x_server"));
    if (pid && x->pid && pid != x->pid) {
        note_loss(x);
    }
    return pid;
}

HD_WAITS bool hd_x_sync(HdMachine *machine, bool focus, HdKeyLocks *locks, GError **error) {
    HdXServer *x = &machine->x;
    uint64_t doubts = x->doubts, lock_doubts = machine->lock_doubts + 1; /* the call is one */
    g_autoptr(json_t) reply =
        hd_guest_ask(machine, json_pack("{s:s, s:b}", "op", "sync", "focus", focus), error);
    x->types_layout = json_is_true(json_object_get(reply, "types_layout"));
    if (!reply) {
        return false;
    }
    json_int_t pid = note_pid(x, reply);
    bool watches = json_is_true(json_object_get(reply, "watches_locks"));
    if (watches && !x->is_lost) {
        x->watched_at = doubts + 1;
        x->pid = pid;
    }
    locks->caps_lock = json_is_true(json_object_get(reply, "caps_lock"));
    locks->num_lock = json_is_true(json_object_get(reply, "num_lock"));
    machine->locks_known_at = watches ? lock_doubts : 0;
    return true;
}

/* Only the images that we build say when their session is ready. */
static bool is_ready(const HdMachine *machine, const json_t *hello) {
    return json_is_true(json_object_get(hello, "ready")) ||
           machine->hardware.profile == HD_PROFILE_COMPATIBLE;
}

HD_WAITS json_t *hd_x_greet(HdMachine *machine, GError **error) {
    json_t *hello = hd_guest_ask(machine, json_pack("{s:s}", "op", "hello"), error);
    note_pid(&machine->x, hello);
    if (hello) {
        machine->x.is_windows =
            g_strcmp0(json_string_value(json_object_get(hello, "os")), "windows") == 0;
    }
    if (hello && !is_ready(machine, hello) && !is_watched(&machine->x)) {
        note_loss(&machine->x);
    }
    return hello;
}

HD_WAITS bool hd_x_probe(HdMachine *machine, bool was_refused, GError **error) {
    if (!was_refused && is_watched(&machine->x)) {
        return true;
    }
    g_autoptr(json_t) hello = hd_x_greet(machine, error);
    return hello != NULL;
}

bool hd_x_check(const HdMachine *machine, uint64_t losses, GError **error) {
    return (!machine->x.is_lost && machine->x.losses == losses) ||
           hd_fail(error, HD_ERROR_GUEST_UNAVAILABLE,
                   "the guest's X server has ended, and its windows and this input went with it; "
                   "it starts again by itself, so look at the screen before you go on");
}

static HD_WAITS bool await_ready(HdMachine *machine, HdCancel *cancel, GError **error) {
    int64_t deadline_us = hd_deadline_after_ms(READY_TIMEOUT_MS);
    while (!is_watched(&machine->x)) {
        g_autoptr(json_t) hello = hd_x_greet(machine, error);
        if (!hello || is_ready(machine, hello) || g_get_monotonic_time() >= deadline_us) {
            return hello != NULL;
        }
        if (!hd_cancel_sleep_ms(cancel, READY_POLL_MS, error)) {
            return false;
        }
    }
    return true;
}

/* Where X has not surely restarted, any size but the image's was set by a program in the guest. */
static HD_WAITS bool put_size_back(HdMachine *machine, GError **error) {
    const HdXSettings settings = machine->x.settings;
    if (!hd_machine_flush_screen(machine, error)) {
        return false;
    }
    if (!machine->x.is_lost &&
        !hd_display_has_size(machine->display, settings.image_width, settings.image_height)) {
        return true;
    }
    if (!hd_guest_set_screen(machine, settings.width, settings.height, error)) {
        return false;
    }
    int64_t deadline_us = hd_deadline_after_ms(RESIZE_TIMEOUT_MS);
    while (!hd_display_has_size(machine->display, settings.width, settings.height) &&
           g_get_monotonic_time() < deadline_us) {
        hd_task_sleep_ms(RESIZE_POLL_MS);
    }
    return true;
}

/* An X that is lost again meanwhile stays lost. */
static HD_WAITS bool watch(HdMachine *machine, GError **error) {
    HdXServer *x = &machine->x;
    uint64_t doubts = x->doubts;
    g_autoptr(json_t) reply =
        hd_guest_ask(machine, json_pack("{s:s, s:b}", "op", "sync", "watch_locks", true), error);
    if (!reply) {
        return false;
    }
    json_int_t pid = note_pid(x, reply);
    if (x->doubts == doubts) {
        x->is_lost = false;
        x->watched_at = doubts + 1;
        x->pid = pid;
    }
    return true;
}

/* A guest program that does not name its X leaves a restart that is over, and a lock key that has
 * changed, looking alike. The layout is then loaded only for the next input, as a lock changes most
 * often in the middle of typing. */
static HD_WAITS bool set_up(HdMachine *machine, bool for_input, HdCancel *cancel, GError **error) {
    HdXServer *x = &machine->x;
    if (!await_ready(machine, cancel, error)) {
        return false;
    }
    g_autoptr(HdLock) held = hd_lock_acquire(&x->setting_up);
    if (!is_watched(x) && !x->pid) {
        x->lacks_layout = x->lacks_size = true;
    }
    if (x->lacks_size && has_own_size(&x->settings)) {
        if (!put_size_back(machine, error)) {
            return false;
        }
        x->lacks_size = false;
    }
    if (x->lacks_layout && x->settings.layout && (for_input || x->is_lost)) {
        if (!hd_guest_set_keyboard(machine, x->settings.layout, error)) {
            return false;
        }
        x->lacks_layout = false;
    }
    return is_watched(x) || watch(machine, error);
}

HD_WAITS bool hd_x_await(HdMachine *machine, HdCancel *cancel, GError **error) {
    GError *failure = NULL;
    return !hd_guest_is_present(machine) || set_up(machine, true, cancel, &failure) ||
           hd_guest_forgive(machine, failure, error);
}

HD_WAITS bool hd_x_set_keyboard(HdMachine *machine, const HdLayout *layout, GError **error) {
    if (!hd_x_probe(machine, false, error)) {
        return false;
    }
    if (machine->x.is_lost) {
        return true;
    }
    if (!set_up(machine, false, NULL, error) || !hd_guest_set_keyboard(machine, layout, error)) {
        return false;
    }
    machine->x.lacks_layout = false;
    return true;
}

/* After a failure, the next input tries again. */
static HD_WAITS void follow(void *data) {
    g_autoptr(HdMachine) machine = data;
    while (machine->listener && set_up(machine, false, NULL, NULL) && !is_watched(&machine->x)) {
        hd_task_sleep_ms(FOLLOW_PAUSE_MS);
    }
    machine->x.is_followed = false;
}

void hd_x_follow_soon(HdMachine *machine) {
    if (machine->listener && hd_guest_is_present(machine) && !machine->x.is_followed) {
        machine->x.is_followed = true;
        hd_task_start(follow, hd_machine_ref(machine));
    }
}

void hd_x_watch_soon(HdMachine *machine) {
    const HdXServer *x = &machine->x;
    if (x->settings.layout || has_own_size(&x->settings)) {
        hd_x_follow_soon(machine);
    }
}

void hd_x_doubt(HdMachine *machine) {
    machine->x.doubts++;
    if (machine->x.watched_at > 0) {
        hd_x_follow_soon(machine);
    }
}

void hd_x_keep(HdMachine *machine, HdXSettings settings) {
    g_autoptr(HdLayout) old = machine->x.settings.layout;
    settings.layout = settings.layout ? hd_layout_ref(settings.layout) : NULL;
    machine->x.settings = settings;
}

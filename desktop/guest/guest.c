#include "desktop/guest/guest.h"

#include "desktop/guest/qga.h"
#include "desktop/guest/refusal.h"
#include "desktop/machine/idle.h"
#include "desktop/machine/private.h"

#include <sodium.h>

enum {
    CALL_TIMEOUT_MS = 60000,
    HELLO_TIMEOUT_MS = 2000,
    BOOT_POLL_MS = 100,
    BOOT_REST_MS = 5000,
    MAX_WINDOWS = 256,
};

bool hd_guest_is_present(const HdMachine *machine) {
    return machine->guest.open;
}

void hd_guest_interrupt(HdMachine *machine) {
    hd_channel_interrupt(hd_port_channel(&machine->guest));
}

HD_WAITS json_t *hd_guest_ask_within(HdMachine *machine, json_t *request, int64_t timeout_ms,
                                     GError **error) {
    g_autoptr(json_t) reply =
        hd_machine_call_port(machine, &machine->guest, request, timeout_ms, error);
    const char *refusal = json_string_value(json_object_get(reply, "error"));
    if (refusal) {
        hd_error_set(error, HD_ERROR_GUEST_REFUSED, "the guest says: %.500s", refusal);
        return NULL;
    }
    return g_steal_pointer(&reply);
}

HD_WAITS json_t *hd_guest_ask(HdMachine *machine, json_t *request, GError **error) {
    return hd_guest_ask_within(machine, request, CALL_TIMEOUT_MS, error);
}

static HD_WAITS bool tell(HdMachine *machine, json_t *request, GError **error) {
    g_autoptr(json_t) reply = hd_guest_ask(machine, request, error);
    return reply != NULL;
}

/* For what an imported guest can do without. */
static HD_WAITS bool tell_if_able(HdMachine *machine, json_t *request, GError **error) {
    GError *failure = NULL;
    return tell(machine, request, &failure) || hd_guest_forgive(machine, failure, error);
}

static HD_WAITS bool says_ready(HdMachine *machine) {
    g_autoptr(json_t) reply =
        hd_guest_ask_within(machine, json_pack("{s:s}", "op", "hello"), HELLO_TIMEOUT_MS, NULL);
    return json_is_true(json_object_get(reply, "ready"));
}

HD_WAITS bool hd_guest_await_ready(HdMachine *machine, int64_t timeout_ms, GError **error) {
    if (machine->hardware.profile == HD_PROFILE_COMPATIBLE) {
        return true;
    }
    int64_t deadline_us = hd_deadline_after_ms(timeout_ms);
    HdRest rest = hd_rest_new(BOOT_REST_MS, hd_activity_sample(machine));
    while (!machine->fate && !machine->ending && g_get_monotonic_time() < deadline_us) {
        if (machine->inhibition) { /* it is paused, and so neither late nor at rest */
            deadline_us = hd_deadline_after_ms(timeout_ms);
            rest = hd_rest_new(BOOT_REST_MS, hd_activity_sample(machine));
        }
        if (machine->guest.open && says_ready(machine)) {
            return true;
        }
        HdActivity now = hd_activity_sample(machine);
        if (machine->guest.open || !machine->qga.open) {
            rest = hd_rest_new(BOOT_REST_MS, now);
        } else if (hd_rest_feed(&rest, now)) {
            return true;
        }
        hd_task_sleep_ms(BOOT_POLL_MS);
    }
    if (machine->fate || machine->ending) {
        return hd_machine_fail_with_fate(machine, error);
    }
    g_autofree char *console = hd_machine_console(machine);
    return hd_fail(error, HD_ERROR_TIMEOUT,
                   "the guest's desktop was not ready after %d s; its console ends: %s",
                   (int)(timeout_ms / 1000), *console ? console : "(nothing)");
}

/* An agent that runs as the desktop's user may not, one that we did not install may fail in any
 * way, and a late clock is better than no desktop. */
static HD_WAITS bool set_time_if_allowed(HdMachine *machine, GError **error) {
    g_autoptr(GError) failure = NULL;
    if (hd_qga_set_time(machine, &failure) || hd_error_is(failure, HD_ERROR_GUEST_REFUSED) ||
        machine->hardware.profile == HD_PROFILE_COMPATIBLE) {
        return true;
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

HD_WAITS bool hd_guest_refresh(HdMachine *machine, const char *desktop_id, GError **error) {
    if (!machine->guest.open) {
        return !machine->qga.open || set_time_if_allowed(machine, error);
    }
    unsigned char random[64];
    char entropy[2 * sizeof random + 1];
    randombytes_buf(random, sizeof random);
    json_t *request =
        json_pack("{s:s, s:I, s:s}", "op", "refresh", "time_ms", (json_int_t)hd_clock_now_ms(),
                  "entropy", sodium_bin2hex(entropy, sizeof entropy, random, sizeof random));
    if (desktop_id) {
        g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, desktop_id, -1);
        json_object_set_new(request, "hostname",
                            json_sprintf("dsk-%.10s", desktop_id + strlen("dsk_")));
        json_object_set_new(request, "machine_id", json_sprintf("%.32s", hash));
    }
    return tell_if_able(machine, request, error);
}

HD_WAITS bool hd_guest_set_keyboard(HdMachine *machine, const HdLayout *layout, GError **error) {
    return machine->x.is_windows ||
           tell(machine,
                json_pack("{s:s, s:s, s:s}", "op", "keyboard", "layout", hd_layout_base(layout),
                          "variant", hd_layout_variant(layout)),
                error);
}

HD_WAITS bool hd_guest_set_screen(HdMachine *machine, int width, int height, GError **error) {
    return tell(machine,
                json_pack("{s:s, s:i, s:i}", "op", "screen", "width", width, "height", height),
                error);
}

HD_WAITS bool hd_guest_warm_up(HdMachine *machine, GError **error) {
    return tell_if_able(
        machine, json_pack("{s:s, s:b, s:b}", "op", "sync", "focus", true, "watch_locks", true),
        error);
}

bool hd_guest_knows_locks(const HdMachine *machine) {
    return machine->locks_known_at > 0 && machine->locks_known_at == machine->lock_doubts;
}

/* Guest protocol 1 says only in its error's text how far it came. Gives that text without the
 * count, which is within one piece and so means nothing to the caller; NULL if there is none. */
static char *take_typed_count(const char *words, size_t *typed) {
    g_auto(GStrv) parts = g_regex_split_simple("typed (\\d+) of \\d+ characters: ", words, 0, 0);
    if (g_strv_length(parts) != 3) {
        return NULL;
    }
    *typed = g_ascii_strtoull(parts[1], NULL, 10);
    return g_strconcat(parts[0], parts[2], NULL);
}

HD_WAITS bool hd_guest_type(HdMachine *machine, const char *text, size_t *typed, GError **error) {
    g_autoptr(GError) failure = NULL;
    if (tell(machine, json_pack("{s:s, s:s}", "op", "type", "text", text), &failure)) {
        return true;
    }
    g_autofree char *reason = take_typed_count(failure->message, typed);
    if (reason) {
        return hd_fail(error, HD_ERROR_GUEST_REFUSED,
                       "%s; once it responds, send the text from the offset `typed` on", reason);
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

HD_WAITS bool hd_guest_scroll(HdMachine *machine, int notches, GError **error) {
    return tell(machine, json_pack("{s:s, s:i}", "op", "scroll", "dx", notches), error);
}

HD_WAITS bool hd_guest_await_programs(HdMachine *machine, GError **error) {
    return tell_if_able(machine, json_pack("{s:s, s:b}", "op", "sync", "programs", true), error);
}

static bool fail_garbled(GError **error) {
    return hd_fail(error, HD_ERROR_GUEST_UNAVAILABLE, "the guest program's answer makes no sense");
}

HD_WAITS bool hd_guest_pointer(HdMachine *machine, int *x, int *y, GError **error) {
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) reply = hd_guest_ask(machine, json_pack("{s:s}", "op", "sync"), &failure);
    if (reply) {
        return json_unpack(reply, "{s:[ii]}", "pointer", x, y) == 0 || fail_garbled(error);
    }
    return hd_guest_forgive(machine, g_steal_pointer(&failure), error);
}

HD_WAITS char *hd_guest_get_clipboard(HdMachine *machine, GError **error) {
    g_autoptr(json_t) reply =
        hd_guest_ask(machine, json_pack("{s:s}", "op", "clipboard_get"), error);
    const char *text = json_string_value(json_object_get(reply, "text"));
    if (reply && !text) {
        fail_garbled(error);
    }
    return g_strdup(text);
}

HD_WAITS bool hd_guest_set_clipboard(HdMachine *machine, const char *text, GError **error) {
    return tell(machine, json_pack("{s:s, s:s}", "op", "clipboard_set", "text", text), error);
}

static void window_clear(void *data) {
    HdWindow *window = data;
    g_free(window->title);
    g_free(window->class_name);
}

static void add_window(GArray *windows, json_t *item) {
    HdWindow window = {0};
    json_int_t id = 0;
    const char *title = "", *class_name = "";
    if (json_unpack(item, "{s:I, s:s, s:s, s:[iiii]}", "id", &id, "title", &title, "class",
                    &class_name, "box", &window.box[0], &window.box[1], &window.box[2],
                    &window.box[3]) == 0) {
        window.id = (uint32_t)id;
        window.title = g_strdup(title);
        window.class_name = g_strdup(class_name);
        window.pid = (int)json_integer_value(json_object_get(item, "pid"));
        window.focused = json_is_true(json_object_get(item, "focused"));
        window.minimized = json_is_true(json_object_get(item, "minimized"));
        g_array_append_val(windows, window);
    }
}

HD_WAITS GArray *hd_guest_windows(HdMachine *machine, GError **error) {
    g_autoptr(json_t) reply = hd_guest_ask(machine, json_pack("{s:s}", "op", "windows"), error);
    if (!reply) {
        return NULL;
    }
    GArray *windows = g_array_new(FALSE, FALSE, sizeof(HdWindow));
    g_array_set_clear_func(windows, window_clear);
    const json_t *items = json_object_get(reply, "windows");
    for (size_t i = 0; i < MIN(json_array_size(items), MAX_WINDOWS); i++) {
        add_window(windows, json_array_get(items, i));
    }
    return windows;
}

HD_WAITS bool hd_guest_focus(HdMachine *machine, uint32_t window, GError **error) {
    return tell(machine, json_pack("{s:s, s:I}", "op", "focus", "window", (json_int_t)window),
                error);
}

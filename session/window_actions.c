/* list_windows, focus_window and open. */
#include "session/elements.h"
#include "session/watch.h"

#include "desktop/guest/guest.h"

enum {
    /* A window is waited for this long, or up to the limit while the guest is at work. */
    WINDOW_WAIT_MS = 3000,
    WINDOW_WAIT_MAX_MS = 20000,
    WINDOW_POLL_MS = 200,
    START_TIMEOUT_MS = 10000,
};

static int scale_to_picture(int value, int screen, int picture) {
    return (int)((int64_t)CLAMP(value, G_MININT16, G_MAXINT16) * picture / screen);
}

static json_t *window_to_json(const HdWindow *window, const HdScale *scale) {
    json_t *box = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(window->box); i++) {
        int value =
            i % 2 ? scale_to_picture(window->box[i], scale->screen_height, scale->picture_height)
                  : scale_to_picture(window->box[i], scale->screen_width, scale->picture_width);
        json_array_append_new(box, json_integer(value));
    }
    return json_pack("{s:I, s:s, s:s, s:i, s:o, s:b, s:b}", "id", (json_int_t)window->id, "title",
                     window->title, "class", window->class_name, "pid", window->pid, "box", box,
                     "focused", window->focused, "minimized", window->minimized);
}

HD_WAITS json_t *hd_run_list_windows(HdRun *run, const HdAction *action, GError **error) {
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_run_await_turn_to_ask(run);
    g_autoptr(GArray) windows = hd_guest_windows(run->use.machine, error);
    if (!windows) {
        return NULL;
    }
    json_t *items = json_array();
    for (guint i = 0; i < windows->len; i++) {
        json_array_append_new(items,
                              window_to_json(&g_array_index(windows, HdWindow, i), &run->scale));
    }
    return json_pack("{s:o}", "windows", items);
}

/* 2 for the very title or id, 1 for a part of the title in any case. */
static int match(const HdWindow *window, const HdAction *action) {
    if (!action->text) {
        return window->id == action->window_id ? 2 : 0;
    }
    g_autofree char *title = g_utf8_casefold(window->title, -1);
    g_autofree char *part = g_utf8_casefold(action->text, -1);
    return g_str_equal(window->title, action->text) ? 2 : strstr(title, part) != NULL;
}

static const HdWindow *find_window(const GArray *windows, const HdAction *action, GError **error) {
    int best = 0, count = 0;
    const HdWindow *found = NULL;
    for (guint i = 0; i < windows->len; i++) {
        best = MAX(best, match(&g_array_index(windows, HdWindow, i), action));
    }
    g_autoptr(GString) candidates = g_string_new(NULL);
    for (guint i = 0; i < windows->len; i++) {
        const HdWindow *window = &g_array_index(windows, HdWindow, i);
        if (match(window, action) == best) {
            found = window;
            g_string_append_printf(candidates, "%s%u \"%.80s\"", count++ ? ", " : "", window->id,
                                   window->title);
        }
    }
    if (best == 0) {
        hd_error_set(error, HD_ERROR_NOT_FOUND, "no window matches; there are: %s",
                     count ? candidates->str : "none");
    } else if (count > 1) {
        hd_error_set(error, HD_ERROR_CONFLICT, "%d windows match, so give the id of one: %s", count,
                     candidates->str);
    }
    return best > 0 && count == 1 ? found : NULL;
}

static bool has_match(const GArray *windows, const HdAction *action) {
    for (guint i = 0; i < windows->len; i++) {
        if (match(&g_array_index(windows, HdWindow, i), action)) {
            return true;
        }
    }
    return false;
}

/* Asking often would starve a program that is starting. */
static HD_WAITS bool pause_for_program(HdRun *run, bool *settled, GError **error) {
    const HdObserveOptions look = {
        .quiet_ms = WINDOW_POLL_MS, .timeout_ms = 4L * WINDOW_POLL_MS, .has_quiet = true};
    return hd_watch_settle(run, &look, NULL, settled, error);
}

/* A title may be that of a program that is still starting. */
static HD_WAITS GArray *await_windows(HdRun *run, const HdAction *action, GError **error) {
    int64_t began_us = g_get_monotonic_time();
    for (bool settled = false;;) {
        g_autoptr(GArray) windows = hd_guest_windows(run->use.machine, error);
        int64_t waited_ms = (g_get_monotonic_time() - began_us) / 1000;
        if (!windows || !action->text || has_match(windows, action) ||
            waited_ms >= (settled ? WINDOW_WAIT_MS : WINDOW_WAIT_MAX_MS)) {
            return g_steal_pointer(&windows);
        }
        if (!pause_for_program(run, &settled, error)) {
            return NULL;
        }
    }
}

HD_WAITS json_t *hd_run_focus_window(HdRun *run, const HdAction *action, GError **error) {
    g_autoptr(GArray) windows = await_windows(run, action, error);
    const HdWindow *window = windows ? find_window(windows, action, error) : NULL;
    if (!window || !hd_guest_focus(run->use.machine, window->id, error)) {
        return NULL;
    }
    hd_watch_after_input(run, action->kind);
    return json_pack("{s:I}", "id", (json_int_t)window->id);
}

static const HdWindow *with_id(const GArray *windows, uint32_t id) {
    for (guint i = 0; i < windows->len; i++) {
        if (g_array_index(windows, HdWindow, i).id == id) {
            return &g_array_index(windows, HdWindow, i);
        }
    }
    return NULL;
}

/* A new window; or one in which a running `program` has shown the target, as a browser does in a
 * tab. That has a new title, unless it was showing the same before. */
static const HdWindow *find_opened(const GArray *before, const GArray *now, const char *program,
                                   bool settled, int64_t waited_ms) {
    const HdWindow *reused = NULL;
    for (guint i = now->len; i-- > 0;) {
        const HdWindow *window = &g_array_index(now, HdWindow, i);
        const HdWindow *earlier = with_id(before, window->id);
        if (!earlier) {
            return window;
        }
        if (program && window->focused && g_ascii_strcasecmp(window->class_name, program) == 0 &&
            (waited_ms >= WINDOW_WAIT_MS || !g_str_equal(window->title, earlier->title))) {
            reused = window;
        }
    }
    return settled || waited_ms >= WINDOW_WAIT_MAX_MS ? reused : NULL;
}

/* Any target but a web page can run a program of the caller's choice. */
static bool may_open(HdRun *run, const char *target, GError **error) {
    const char *scheme = g_uri_peek_scheme(target);
    return (scheme && g_strv_contains(HD_STRINGS("http", "https"), scheme)) ||
           hd_session_authorize(run->session, &run->turn->actor, HD_OPERATION("open", EXEC, ANYONE),
                                error);
}

HD_WAITS json_t *hd_run_open(HdRun *run, const HdAction *action, GError **error) {
    g_autoptr(GArray) before = may_open(run, action->text, error) && hd_elements_require(run, error)
                                   ? hd_guest_windows(run->use.machine, error)
                                   : NULL;
    g_autoptr(json_t) started =
        before ? hd_elements_ask(run, json_pack("{s:s, s:s}", "op", "open", "target", action->text),
                                 START_TIMEOUT_MS, error)
               : NULL;
    if (!started) {
        return NULL;
    }
    hd_watch_after_input(run, action->kind);
    const char *program = json_string_value(json_object_get(started, "program"));
    int64_t began_us = g_get_monotonic_time();
    for (bool settled = false; pause_for_program(run, &settled, error);) {
        int64_t waited_ms = (g_get_monotonic_time() - began_us) / 1000;
        g_autoptr(GArray) now = hd_guest_windows(run->use.machine, error);
        if (!now) {
            break;
        }
        const HdWindow *window = find_opened(before, now, program, settled, waited_ms);
        if (window) {
            hd_watch_after_input(run, action->kind);
            return json_pack("{s:o}", "window", window_to_json(window, &run->scale));
        }
        if (waited_ms >= action->timeout_ms) {
            hd_error_set(error, HD_ERROR_TIMEOUT,
                         "it was started, but showed no window within %g s; it may yet do so",
                         (double)action->timeout_ms / 1000);
            break;
        }
    }
    return NULL;
}

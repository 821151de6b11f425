/* Fetching the recorded steps that a draft is made of. */
#include "cli/commands/flow_draft.h"

#include "cli/client/client.h"
#include "flows/draft.h"

#include <stdio.h>
#include <string.h>

enum {
    POLL_MS = 200,
};

typedef struct {
    HdCaller *caller;
    const char *desktop_id;
    json_t *recording; /* as it last was; NULL before its first step */
} Watch;

static bool read_values(HdCall *call, json_t *values, GError **error) {
    const char *given;
    for (unsigned i = 0; (given = hd_call_repeated(call, "value", i)); i++) {
        g_auto(GStrv) parts = g_strsplit(given, "=", 2);
        if (!g_utf8_validate(given, -1, NULL) ||
            !g_regex_match_simple("\\A\\s*[^={}\\p{C}\\p{Z}][^={}\\p{C}\\p{Zl}\\p{Zp}]*=.", given,
                                  0, 0) ||
            json_object_get(values, parts[0])) {
            return hd_call_misuse(call, error, "--value takes COLUMN=TEXT, once for each column");
        }
        json_object_set_new(values, parts[0], json_string(parts[1]));
    }
    return json_object_size(values) > 0 ||
           hd_call_misuse(call, error, "give the row's values, as in --value Amount=12.50");
}

/* The index that the next step will have, or -1. */
static int64_t find_next_step(Watch *watch, GError **error) {
    g_autoptr(json_t) query = json_pack("{s:s}", "desktop", watch->desktop_id);
    g_autoptr(json_t) list = hd_caller_list(watch->caller, "/v1/recordings", query, error);
    const json_t *items = json_object_get(list, "items");
    json_decref(watch->recording);
    watch->recording = json_incref(json_array_get(items, json_array_size(items) - 1));
    return list ? json_integer_value(json_object_get(watch->recording, "next_step")) : -1;
}

static json_t *show_desktop(const Watch *watch, GError **error) {
    g_autofree char *path = g_strconcat("/v1/desktops/", watch->desktop_id, NULL);
    return hd_caller_send(watch->caller, &(HdTransfer){"GET", path}, error);
}

static bool check_length(int64_t from, int64_t end, GError **error) {
    return end - from <= HD_DRAFT_MAX_STEPS ||
           hd_fail(error, HD_ERROR_TOO_LARGE, "a draft is made of at most %d steps: key one row",
                   HD_DRAFT_MAX_STEPS);
}

/* Until somebody has taken control and handed it back. */
static bool watch_person(Watch *watch, int64_t *from, GError **error) {
    g_autoptr(json_t) before = show_desktop(watch, error);
    if (!before || (*from = find_next_step(watch, error)) < 0) {
        return false;
    }
    if (!hd_json_get(before, "record_elements")) {
        fprintf(stderr,
                "Clicks will stay pixels. For selectors, first run\n"
                "  hotdesk desktop update %s --record-elements 10\n",
                watch->desktop_id);
    }
    fputs("Take control in the console, key one row, and hand back.\n", stderr);
    for (bool was_taken = false;; g_usleep((gulong)POLL_MS * 1000)) {
        int64_t next = find_next_step(watch, error);
        g_autoptr(json_t) desktop = next < 0 ? NULL : show_desktop(watch, error);
        bool is_taken = hd_json_get(desktop, "control") != NULL;
        if (!desktop || (was_taken && !is_taken)) {
            return desktop != NULL;
        }
        was_taken = is_taken;
        *from = is_taken ? *from : next;
        if (is_taken && !check_length(*from, next, error)) {
            return false;
        }
    }
}

static json_t *fetch_steps(Watch *watch, int64_t from, int64_t to, GError **error) {
    int64_t end = find_next_step(watch, error);
    end = MIN(end, to + 1);
    if (end < 0 || !check_length(from, end, error)) {
        return NULL;
    }
    if (!watch->recording) {
        hd_error_set(error, HD_ERROR_NOT_FOUND,
                     "the desktop has no recording: is the service run with --no-recording?");
        return NULL;
    }
    g_autofree char *path = g_strdup_printf(
        "/v1/recordings/%s/steps", json_string_value(json_object_get(watch->recording, "id")));
    g_autoptr(json_t) steps = json_array();
    for (int64_t index = from; index < end;) {
        g_autoptr(json_t) query =
            json_pack("{s:I, s:I}", "cursor", (json_int_t)index, "limit", (json_int_t)end - index);
        g_autoptr(json_t) page =
            hd_caller_send(watch->caller, &(HdTransfer){"GET", path, query}, error);
        const json_t *items = json_object_get(page, "items");
        for (size_t i = 0; i == 0 || i < json_array_size(items); i++, index++) {
            json_t *step = json_array_get(items, i);
            if (!step || json_integer_value(json_object_get(step, "index")) != index) {
                hd_error_set(page ? error : NULL, HD_ERROR_NOT_FOUND,
                             "step %" G_GINT64_FORMAT " was lost, or has expired", index);
                return NULL;
            }
            json_array_append(steps, step);
        }
    }
    return g_steal_pointer(&steps);
}

bool hd_flow_draft_command(HdCall *call, GError **error) {
    const char *name = hd_call_argument(call, 0);
    g_autoptr(json_t) values = json_object();
    int64_t from = -1, to = INT32_MAX;
    if (!read_values(call, values, error) ||
        !hd_call_int(call, "from", 0, INT32_MAX, &from, error) ||
        !hd_call_int(call, "to", MAX(from, 0), INT32_MAX, &to, error)) {
        return false;
    }
    if (from < 0 && hd_call_has(call, "to")) {
        return hd_call_misuse(call, error, "--to needs --from");
    }
    g_autoptr(HdCaller) caller = hd_caller_new(call, error);
    g_autofree char *id = caller ? hd_caller_find_desktop(caller, name, error) : NULL;
    Watch watch = {caller, id};
    g_autoptr(json_t) steps = id && (from >= 0 || watch_person(&watch, &from, error))
                                  ? fetch_steps(&watch, from, to, error)
                                  : NULL;
    json_decref(watch.recording);
    g_autofree char *yaml = steps ? hd_flow_draft(name, steps, values, error) : NULL;
    return yaml && fputs(yaml, stdout) >= 0;
}

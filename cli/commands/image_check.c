/* `image check`: tries on a desktop of any image what an agent will rely on. */
#include "cli/client/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "common/clock.h"
#include "common/file.h"

#include <unistd.h>

#define OWN_IDENTITY "image-check"
#define TITLE "hotdesk-check"
#define TYPED_FILE TITLE ".txt"
#define MARK_FILE TITLE ".mark"
#define ASCII_SAMPLE                                                                               \
    "Invoice 4711: 1,250.00 EUR (net) & 19% VAT; a_b-c/d [x] {y} <z> #@!? ~^`'\"|\\ "
#define UNICODE_SAMPLE "Größe €5, Dvořák, 請求書"

enum {
    SAMPLE_REPEATS = 4,
    PATIENCE_MS = 120000,
    POINTER_PATIENCE_MS = 20000,
    POLL_MS = 200,
    CLOCK_TOLERANCE_MS = 2000,
};

typedef struct {
    HdCaller *caller;
    char *desktop; /* this and the next are paths in the API */
    char *snapshot;
    json_t *shown;
    int64_t saved_at_ms;
    char *detail; /* of the check that has just passed */
} Trial;

G_GNUC_PRINTF(2, 3)
static bool pass(Trial *trial, const char *format, ...) {
    va_list values;
    va_start(values, format);
    trial->detail = g_strdup_vprintf(format, values);
    va_end(values);
    return true;
}

static const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* Takes `body`. */
static json_t *send_to(Trial *trial, const char *method, const char *owner, const char *tail,
                       json_t *body, GError **error) {
    g_autoptr(json_t) owned = body;
    g_autofree char *path = g_strconcat(owner, tail, NULL);
    return hd_caller_send(trial->caller, &(HdTransfer){method, path, .body = body}, error);
}

static bool tell(Trial *trial, const char *method, const char *tail, json_t *body, GError **error) {
    g_autoptr(json_t) reply = send_to(trial, method, trial->desktop, tail, body, error);
    return reply != NULL;
}

/* Takes the action, and gives its result. */
static json_t *act(Trial *trial, json_t *action, GError **error) {
    g_autoptr(json_t) reply = send_to(trial, "POST", trial->desktop, "/actions",
                                      json_pack("{s:[o]}", "actions", action), error);
    json_t *result = json_array_get(json_object_get(reply, "results"), 0);
    if (reply && !json_is_true(json_object_get(reply, "ok"))) {
        const json_t *refusal =
            json_object_get(json_object_get(result, "error") ? result : reply, "error");
        hd_error_set(error, HD_ERROR_GUEST_REFUSED, "%s", text_at(refusal, "message"));
        return NULL;
    }
    return json_incref(result);
}

static bool send_text(Trial *trial, const char *kind, const char *text, GError **error) {
    g_autoptr(json_t) result =
        act(trial, json_pack("{s:s, s:s}", "action", kind, "text", text), error);
    return result != NULL;
}

static bool is_windows(const Trial *trial) {
    return g_str_equal(text_at(trial->shown, "os"), "windows");
}

static bool can(const Trial *trial, const char *capability) {
    size_t i;
    const json_t *name;
    json_array_foreach (json_object_get(trial->shown, "capabilities"), i, name) {
        if (g_strcmp0(json_string_value(name), capability) == 0) {
            return true;
        }
    }
    return false;
}

static bool write_file(Trial *trial, const char *name, const char *text, GError **error) {
    g_autofree char *local = NULL, *path = g_strconcat(trial->desktop, "/files", NULL);
    hd_autofd int fd = g_file_open_tmp(NULL, &local, error);
    g_autoptr(json_t) query = json_pack("{s:s}", "path", name);
    g_autoptr(json_t) reply =
        fd >= 0 && g_file_set_contents(local, text, -1, error)
            ? hd_caller_send(trial->caller, &(HdTransfer){"PUT", path, query, .upload = local},
                             error)
            : NULL;
    if (local) {
        unlink(local);
    }
    return reply != NULL;
}

static char *read_file(Trial *trial, const char *desktop, const char *name, GError **error) {
    g_autofree char *path = g_strconcat(desktop, "/files", NULL);
    g_autoptr(json_t) query = json_pack("{s:s}", "path", name);
    g_autoptr(GBytes) content = NULL;
    json_decref(hd_caller_send(trial->caller,
                               &(HdTransfer){"GET", path, query, .content = &content}, error));
    size_t size = 0;
    const char *bytes = content ? g_bytes_get_data(content, &size) : NULL;
    return content ? g_utf8_make_valid(size ? bytes : "", (gssize)size) : NULL;
}

static char *read_clipboard(Trial *trial, GError **error) {
    g_autoptr(json_t) reply = send_to(trial, "GET", trial->desktop, "/clipboard", NULL, error);
    return reply ? g_strdup(text_at(reply, "text")) : NULL;
}

/* Takes `actual`, which is NULL after a failure. */
static bool compare(char *actual, const char *expected, GError **error) {
    g_autofree char *owned = actual;
    if (!actual || g_str_equal(actual, expected)) {
        return actual != NULL;
    }
    size_t offset = 0;
    for (; g_utf8_get_char(actual) == g_utf8_get_char(expected); offset++) {
        actual = g_utf8_next_char(actual);
        expected = g_utf8_next_char(expected);
    }
    return hd_fail(error, HD_ERROR_GUEST_REFUSED,
                   "from offset %zu on, the guest has \"%.40s\" in place of \"%.40s\"", offset,
                   actual, expected);
}

/* Notepad on Windows, and elsewhere a terminal that passes each key on to a file. */
static bool open_editor(Trial *trial, GError **error) {
    json_t *argv = is_windows(trial) ? json_pack("[ss]", "notepad", TYPED_FILE)
                                     : json_pack("[sssssss]", "xterm", "-T", TITLE, "-e", "sh",
                                                 "-c", "stty -icanon; cat >" TYPED_FILE);
    g_autoptr(json_t) command = json_pack("{s:o, s:b}", "argv", argv, "background", true);
    if (!write_file(trial, TYPED_FILE, "", error) ||
        !tell(trial, "POST", "/exec", json_incref(command), error)) {
        return false;
    }
    g_autoptr(json_t) focus = json_pack("{s:s, s:s}", "action", "focus_window", "title", TITLE);
    g_autoptr(json_t) result = NULL;
    for (int64_t end_us = hd_deadline_after_ms(PATIENCE_MS); !result;) {
        bool is_last = g_get_monotonic_time() >= end_us;
        result = act(trial, json_incref(focus), is_last ? error : NULL);
        if (is_last) {
            break;
        }
        g_usleep(POLL_MS * 1000);
    }
    return result != NULL;
}

static char *read_editor(Trial *trial, GError **error) {
    if (!is_windows(trial)) {
        return read_file(trial, trial->desktop, TYPED_FILE, error);
    }
    return send_text(trial, "key", "ctrl+a ctrl+c", error) ? read_clipboard(trial, error) : NULL;
}

static bool check_typing(Trial *trial, GError **error) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < SAMPLE_REPEATS; i++) {
        g_string_append(text, ASCII_SAMPLE "\n");
    }
    if (!open_editor(trial, error)) {
        return false;
    }
    int64_t began_us = g_get_monotonic_time();
    bool ok = send_text(trial, "type", text->str, error);
    double rate = (double)text->len * G_USEC_PER_SEC / (double)(g_get_monotonic_time() - began_us);
    g_string_append(text, UNICODE_SAMPLE);
    char *received =
        ok && send_text(trial, "type", UNICODE_SAMPLE, error) ? read_editor(trial, error) : NULL;
    for (int64_t end_us = hd_deadline_after_ms(PATIENCE_MS);
         received && strlen(received) < text->len && g_get_monotonic_time() < end_us;) {
        g_free(received);
        g_usleep(POLL_MS * 1000);
        received = read_editor(trial, error);
    }
    return compare(received, text->str, error) &&
           pass(trial, "%ld characters arrived in %s, at %.0f a second",
                g_utf8_strlen(text->str, -1), is_windows(trial) ? "Notepad" : "xterm", rate);
}

/* A slow guest may answer before it has handled what its USB tablet sent. */
static bool await_pointer(Trial *trial, int x, int y, GError **error) {
    for (int64_t end_us = hd_deadline_after_ms(POINTER_PATIENCE_MS);; g_usleep(POLL_MS * 1000)) {
        g_autoptr(json_t) found =
            act(trial, json_pack("{s:s}", "action", "cursor_position"), error);
        int at_x = -1, at_y = -1;
        json_unpack(found, "{s:[ii]}", "coordinate", &at_x, &at_y);
        if (!found || (at_x == x && at_y == y)) {
            return found != NULL;
        }
        if (g_get_monotonic_time() >= end_us) {
            return hd_fail(error, HD_ERROR_GUEST_REFUSED, "it was moved to %d,%d, and is at %d,%d",
                           x, y, at_x, at_y);
        }
    }
}

static bool check_pointer(Trial *trial, GError **error) {
    int width = 0, height = 0;
    json_unpack(trial->shown, "{s:{s:i, s:i}}", "screen", "width", &width, "height", &height);
    const int points[][2] = {{1, 1}, {width - 2, height - 2}, {width / 3, height / 2}};
    for (size_t i = 0; i < G_N_ELEMENTS(points); i++) {
        int x = points[i][0], y = points[i][1];
        g_autoptr(json_t) moved = act(
            trial, json_pack("{s:s, s:[ii]}", "action", "mouse_move", "coordinate", x, y), error);
        if (!moved || !await_pointer(trial, x, y, error)) {
            return false;
        }
    }
    return pass(trial, "the guest saw it on the very pixel at %zu points", G_N_ELEMENTS(points));
}

static bool check_clipboard(Trial *trial, GError **error) {
    const char *text = UNICODE_SAMPLE "\n" ASCII_SAMPLE;
    return tell(trial, "PUT", "/clipboard", json_pack("{s:s}", "text", text), error) &&
           compare(read_clipboard(trial, error), text, error) &&
           pass(trial, "two lines of Unicode came back unchanged");
}

static bool check_elements(Trial *trial, GError **error) {
    g_autoptr(json_t) result = act(trial, json_pack("{s:s}", "action", "read_elements"), error);
    const json_t *elements = json_object_get(result, "elements"), *element;
    bool has_window = false, has_text = !is_windows(trial); /* xterm describes nothing */
    size_t i;
    json_array_foreach (elements, i, element) {
        has_window |= strstr(text_at(element, "name"), TITLE) != NULL;
        has_text |= g_str_has_prefix(text_at(element, "value"), ASCII_SAMPLE);
    }
    return result && (has_window && has_text
                          ? pass(trial, "%zu on the screen, with the typing check's %s",
                                 json_array_size(elements), is_windows(trial) ? "text" : "window")
                          : hd_fail(error, HD_ERROR_GUEST_REFUSED,
                                    "of %zu on the screen, none is the typing check's %s",
                                    json_array_size(elements), has_window ? "text" : "window"));
}

/* Without files, nothing shows which moment a guest is at. */
static bool mark(Trial *trial, const char *word, GError **error) {
    return !can(trial, "files") || write_file(trial, MARK_FILE, word, error);
}

static bool check_mark(Trial *trial, const char *desktop, int64_t began_ms, GError **error) {
    double taken_ms = (double)(hd_clock_now_ms() - began_ms);
    return can(trial, "files")
               ? compare(read_file(trial, desktop, MARK_FILE, error), "saved", error) &&
                     pass(trial, "in %.0f ms, with a file as it was saved", taken_ms)
               : pass(trial, "in %.0f ms; without files, its content was not compared", taken_ms);
}

static bool check_snapshot(Trial *trial, GError **error) {
    if (!mark(trial, "saved", error)) {
        return false;
    }
    trial->saved_at_ms = hd_clock_now_ms();
    g_autoptr(json_t) made =
        send_to(trial, "POST", trial->desktop, "/snapshots", json_object(), error);
    trial->snapshot = made ? g_strconcat("/v1/snapshots/", text_at(made, "id"), NULL) : NULL;
    return made && check_mark(trial, trial->desktop, trial->saved_at_ms, error);
}

static bool need_snapshot(const Trial *trial, GError **error) {
    return trial->snapshot || hd_fail(error, HD_ERROR_GUEST_REFUSED, "there is no snapshot");
}

/* It first lets enough time pass for a clock that is not set to show. */
static bool check_restore(Trial *trial, GError **error) {
    if (!need_snapshot(trial, error) || !mark(trial, "changed", error)) {
        return false;
    }
    g_usleep(MAX(trial->saved_at_ms + 2 * CLOCK_TOLERANCE_MS - hd_clock_now_ms(), 0) * 1000);
    int64_t began_ms = hd_clock_now_ms();
    return tell(trial, "POST", "/restore",
                json_pack("{s:s}", "snapshot", strrchr(trial->snapshot, '/') + 1), error) &&
           check_mark(trial, trial->desktop, began_ms, error);
}

static bool check_fork(Trial *trial, GError **error) {
    int64_t began_ms = hd_clock_now_ms();
    g_autoptr(json_t) forks = need_snapshot(trial, error) ? send_to(trial, "POST", trial->snapshot,
                                                                    "/fork", json_object(), error)
                                                          : NULL;
    if (!forks) {
        return false;
    }
    g_autofree char *fork = g_strconcat(
        "/v1/desktops/", text_at(json_array_get(json_object_get(forks, "items"), 0), "id"), NULL);
    bool ok = mark(trial, "changed", error) && check_mark(trial, fork, began_ms, error);
    json_decref(send_to(trial, "DELETE", fork, "", NULL, NULL));
    return ok;
}

/* A new file's time is the guest's, on every system. */
static bool check_clock(Trial *trial, GError **error) {
    int64_t before_ms = hd_clock_now_ms(), guest_ms = 0;
    if (!write_file(trial, MARK_FILE, "now", error)) {
        return false;
    }
    int64_t after_ms = hd_clock_now_ms();
    g_autofree char *path = g_strconcat(trial->desktop, "/directory", NULL);
    g_autoptr(json_t) query = json_pack("{s:s}", "path", ".");
    g_autoptr(json_t) listing = hd_caller_list(trial->caller, path, query, error);
    size_t i;
    const json_t *entry;
    json_array_foreach (json_object_get(listing, "items"), i, entry) {
        if (g_str_equal(text_at(entry, "name"), MARK_FILE)) {
            hd_clock_parse(text_at(entry, "modified_at"), &guest_ms);
        }
    }
    int64_t off_ms = guest_ms - CLAMP(guest_ms, before_ms, after_ms);
    return listing && (ABS(off_ms) <= CLOCK_TOLERANCE_MS
                           ? pass(trial, "within %d s of this computer's after the restore",
                                  CLOCK_TOLERANCE_MS / 1000)
                           : hd_fail(error, HD_ERROR_GUEST_REFUSED,
                                     "it is %+.1f s from this computer's after the restore",
                                     (double)off_ms / 1000));
}

static const struct {
    const char *name;
    bool (*run)(Trial *trial, GError **error);
    const char *capability; /* without which it is skipped, or NULL */
} checks[] = {
    {"typing", check_typing, "windows"},
    {"pointer", check_pointer, "windows"},
    {"clipboard", check_clipboard, "clipboard"},
    {"elements", check_elements, "elements"},
    {"snapshot", check_snapshot},
    {"restore", check_restore},
    {"fork", check_fork},
    {"clock", check_clock, "windows"},
};

static json_t *run_checks(Trial *trial, HdCall *call) {
    json_t *rows = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        g_autoptr(GError) failure = NULL;
        bool is_skipped = checks[i].capability && !can(trial, checks[i].capability);
        if (is_skipped) {
            pass(trial, "it needs Hotdesk's guest program, with the capability %s",
                 checks[i].capability);
        } else if (!checks[i].run(trial, &failure)) {
            hd_call_set_exit_code(call, HD_EXIT_FAILED);
        }
        g_autofree char *detail = g_steal_pointer(&trial->detail);
        json_array_append_new(
            rows, json_pack("{s:s, s:s, s:o}", "check", checks[i].name, "result",
                            is_skipped ? "skipped"
                            : failure  ? "failed"
                                       : "passed",
                            "detail", hd_json_text(failure ? failure->message : detail, -1)));
    }
    return rows;
}

/* The admin has no desktops of its own. Any other caller is refused the new identity. */
static const char *choose_identity(Trial *trial, const HdCall *call) {
    if (hd_call_has(call, "identity")) {
        return hd_call_option(call, "identity", NULL);
    }
    g_autoptr(GError) failure = NULL;
    json_decref(send_to(trial, "POST", "/v1/identities", "",
                        json_pack("{s:s}", "name", OWN_IDENTITY), &failure));
    return !failure || hd_error_is(failure, HD_ERROR_CONFLICT) ? OWN_IDENTITY : NULL;
}

static bool open_desktop(Trial *trial, const HdCall *call, GError **error) {
    const char *identity = choose_identity(trial, call);
    g_autoptr(json_t) created =
        send_to(trial, "POST", "/v1/desktops", "",
                json_pack("{s:o, s:o, s:o*}", "image", hd_json_text(hd_call_argument(call, 0), -1),
                          "name", json_sprintf("check-%08x", g_random_int()), "identity",
                          identity ? hd_json_text(identity, -1) : NULL),
                error);
    trial->desktop = created ? g_strconcat("/v1/desktops/", text_at(created, "id"), NULL) : NULL;
    trial->shown = created ? send_to(trial, "GET", trial->desktop, "", NULL, error) : NULL;
    /* Until a slow guest's program has answered, its capabilities are only presumed. */
    for (int64_t end_us = hd_deadline_after_ms(PATIENCE_MS); can(trial, "windows") &&
                                                             !*text_at(trial->shown, "os") &&
                                                             g_get_monotonic_time() < end_us;) {
        g_usleep(POLL_MS * 1000);
        json_decref(trial->shown);
        trial->shown = send_to(trial, "GET", trial->desktop, "", NULL, error);
    }
    return trial->shown != NULL;
}

static bool check_image(HdCall *call, GError **error) {
    g_autoptr(HdCaller) caller = hd_caller_new(call, error);
    Trial trial = {caller};
    bool ok = caller && open_desktop(&trial, call, error);
    if (ok) {
        g_autoptr(json_t) report = json_pack("{s:o}", "items", run_checks(&trial, call));
        hd_output_reply(call, report, HD_STRINGS("check", "result", "detail"));
    }
    char *made[] = {trial.desktop, trial.snapshot};
    for (size_t i = 0; i < G_N_ELEMENTS(made); i++) {
        json_decref(made[i] ? send_to(&trial, "DELETE", made[i], "", NULL, NULL) : NULL);
        g_free(made[i]);
    }
    json_decref(trial.shown);
    return ok;
}

const HdCommand hd_commands_image_check[] = {
    {
        .name = "image check",
        .summary = "Try an image's typing, pointer, clipboard, elements, snapshots and clock",
        .arguments = "NAME",
        .details =
            "It makes a desktop of the image, prints a line for each check, and deletes the\n"
            "desktop. It types into Notepad on Windows, and into xterm elsewhere. A check that\n"
            "needs the guest program is skipped without it. The exit code is 1 if any fails.",
        .options =
            HD_OPTIONS({"identity", "NAME", "Whose desktop it is; " OWN_IDENTITY " by default"}),
        .uses = HD_USES_SERVICE,
        .examples = HD_STRINGS("hotdesk image check sapgui"),
        .run = check_image,
    },
    {NULL},
};

/* The runs of jobs. */
#include "cli/commands.h"
#include "cli/commands/flow.h"
#include "cli/commands/job.h"
#include "cli/output.h"
#include "common/clock.h"
#include "common/id.h"

#include <stdio.h>

#define RUN_PATH "/v1/runs/{0}"

enum {
    FEED_WAIT_MS = 25000,
    SERVICE_POLL_MS = 500,
    SERVICE_PATIENCE_MS = 120000,
};

static const char *text_of(const json_t *object, const char *name) {
    return json_string_value(json_object_get(object, name));
}

/* For people: its rows in a few words, and its error below its fields. */
static void summarize(json_t *run) {
    g_autoptr(GString) rows = g_string_new(NULL);
    const char *state;
    json_t *count;
    json_object_foreach (json_object_get(run, "counts"), state, count) {
        if (json_integer_value(count) > 0) {
            g_string_append_printf(rows, "%s%lld %s", rows->len ? ", " : "",
                                   json_integer_value(count), state);
        }
    }
    json_object_set_new(run, "counts", hd_json_text_or_null(rows->str));
    json_object_del(run, "error");
    json_object_del(run, "log");
}

/* Takes the run, and is false if it is NULL. */
static bool print_run(const HdCall *call, json_t *taken) {
    g_autoptr(json_t) run = taken;
    if (run && !hd_call_has(call, "json")) {
        summarize(run);
    }
    if (run) {
        hd_output_reply(call, run, NULL);
    }
    return run != NULL;
}

/* The log is the last of the run's lines, so what is new follows the line that was printed last. */
static void print_new_lines(const json_t *log, const json_t *before) {
    size_t count = json_array_size(log), known = MIN(count, json_array_size(before));
    for (bool overlaps = false; known > 0 && !overlaps; known -= !overlaps) {
        overlaps = true;
        for (size_t i = 0; overlaps && i < known; i++) {
            overlaps = json_equal(json_array_get(log, i),
                                  json_array_get(before, json_array_size(before) - known + i));
        }
    }
    for (size_t i = known; i < count; i++) {
        g_autofree char *line = hd_output_clean(json_string_value(json_array_get(log, i)));
        fprintf(stderr, "%s\n", line);
    }
}

/* Waits for a change, unless `query` has no cursor yet. */
static json_t *look_again(HdCall *call, const char *id, json_t *query, GError **error) {
    g_autoptr(HdCaller) client = hd_caller_new(call, error);
    g_autoptr(json_t) news =
        client ? hd_caller_send(client, &(HdTransfer){"GET", "/v1/events", query}, error) : NULL;
    if (!news) {
        return NULL;
    }
    json_object_set(query, "cursor", json_object_get(news, "next"));
    g_autofree char *path = g_strconcat("/v1/runs/", id, NULL);
    return hd_caller_send(client, &(HdTransfer){"GET", path}, error);
}

static json_t *follow(HdCall *call, const char *id, GError **error) {
    g_autoptr(json_t) query = json_pack("{s:i}", "wait_ms", FEED_WAIT_MS);
    g_autoptr(json_t) last = NULL;
    for (int64_t deadline_us = 0; !hd_json_get(last, "ended_at");) {
        g_autoptr(GError) failure = NULL;
        json_t *run = look_again(call, id, query, &failure);
        if (run) {
            print_new_lines(json_object_get(run, "log"), json_object_get(last, "log"));
            json_decref(last);
            last = run;
            deadline_us = hd_deadline_after_ms(SERVICE_PATIENCE_MS);
        } else if (hd_error_is(failure, HD_ERROR_UNAVAILABLE) &&
                   g_get_monotonic_time() < deadline_us) {
            g_usleep((gulong)SERVICE_POLL_MS * 1000);
        } else {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
    }
    return g_steal_pointer(&last);
}

bool hd_run_await(HdCall *call, const char *id, GError **error) {
    g_autoptr(json_t) run = hd_name_check(id, "run", error) ? follow(call, id, error) : NULL;
    if (!print_run(call, json_deep_copy(run))) {
        return false;
    }
    const char *state = text_of(run, "state");
    if (hd_json_get(run, "error")) {
        hd_json_to_error(json_object_get(run, "error"), error);
        return false;
    }
    if (g_str_equal(state, "needs_attention")) {
        hd_call_set_exit_code(call, HD_EXIT_NEEDS_PERSON);
        return true;
    }
    return g_str_equal(state, "done") ||
           hd_fail(error, HD_ERROR_CANCELLED, "the run was %s", state);
}

static bool await_run(HdCall *call, GError **error) {
    return hd_run_await(call, hd_call_argument(call, 0), error);
}

static bool show_run(HdCall *call, GError **error) {
    g_autoptr(json_t) run = hd_remote_send(call, NULL, NULL, NULL, error);
    if (!print_run(call, json_deep_copy(run))) {
        return false;
    }
    const json_t *log = hd_call_has(call, "json") ? NULL : json_object_get(run, "log");
    for (size_t i = 0; i < json_array_size(log); i++) {
        hd_output_lines(json_string_value(json_array_get(log, i)));
    }
    if (log && hd_json_get(run, "error")) {
        hd_output_lines(text_of(json_object_get(run, "error"), "message"));
    }
    return true;
}

static bool list_runs(HdCall *call, GError **error) {
    g_autoptr(json_t) fields = hd_remote_options(call, error);
    json_t *reply = fields ? hd_remote_send(call, fields, NULL, NULL, error) : NULL;
    size_t i;
    json_t *run;
    json_array_foreach (hd_call_has(call, "json") ? NULL : json_object_get(reply, "items"), i,
                        run) {
        summarize(run);
    }
    return hd_remote_print(call, reply);
}

static bool change_run(HdCall *call, GError **error) {
    g_autoptr(json_t) fields = hd_remote_options(call, error);
    return fields && print_run(call, hd_remote_send(call, fields, NULL, NULL, error));
}

static bool read_number(HdCall *call, unsigned index, int64_t *number, GError **error) {
    const char *text = hd_call_argument(call, index);
    return g_ascii_string_to_signed(text, 10, 1, INT32_MAX, number, NULL) ||
           hd_call_misuse(call, error, "ROW is a number from \"hotdesk run rows\", and not \"%s\"",
                          text);
}

static bool decide(HdCall *call, GError **error) {
    g_autoptr(json_t) fields = hd_remote_options(call, error);
    g_autoptr(json_t) rows = json_array();
    for (unsigned i = 2; fields && hd_call_argument(call, i); i++) {
        int64_t number;
        if (!read_number(call, i, &number, error)) {
            return false;
        }
        json_array_append_new(rows, json_integer(number));
        json_object_set(fields, "rows", rows);
    }
    return fields &&
           hd_remote_set_text(call, fields, "decision", hd_call_argument(call, 1), error) &&
           print_run(call, hd_remote_send(call, fields, NULL, NULL, error));
}

static bool get_picture(HdCall *call, GError **error) {
    int64_t number = 0;
    bool ok = read_number(call, 1, &number, error);
    g_autoptr(json_t) fields = json_pack("{s:I}", "row", (json_int_t)number);
    return ok && hd_remote_download(call, fields, hd_call_argument(call, 2), error);
}

static bool get_results(HdCall *call, GError **error) {
    const char *file = hd_call_argument(call, 1);
    g_autofree char *lower = g_ascii_strdown(file, -1);
    g_autoptr(json_t) fields =
        json_pack("{s:s}", "format", g_str_has_suffix(lower, ".xlsx") ? "xlsx" : "csv");
    return hd_remote_download(call, fields, file, error);
}

static bool get_file(HdCall *call, GError **error) {
    g_autoptr(json_t) fields = json_object();
    return hd_remote_set_text(call, fields, "file", hd_call_argument(call, 1), error) &&
           hd_remote_download(call, fields, hd_call_argument(call, 2), error);
}

const HdCommand hd_commands_job_run[] = {
    {
        .name = "run list",
        .summary = "List the runs of jobs, newest first",
        .options = HD_OPTIONS({"identity", "IDENTITY", "Only this identity's"},
                              {"job", "JOB", "Only those of a job with this name"},
                              {"state", "STATE", "Only such runs, as in needs_attention"}),
        .examples = HD_STRINGS("hotdesk run list --job bills"),
        HD_REMOTE_WITH(list_runs, "GET", "/v1/runs",
                       HD_STRINGS("id", "identity", "job", "file_name", "state", "cause", "counts",
                                  "started_at")),
    },
    {
        .name = "run show",
        .summary = "Show a run, the end of its log, and why it failed",
        .arguments = "RUN",
        .examples = HD_STRINGS("hotdesk run show \"$run\""),
        HD_REMOTE_WITH(show_run, "GET", RUN_PATH),
    },
    {
        .name = "run wait",
        .summary = "Follow a run to its end",
        .arguments = "RUN",
        .details = "The exit code is 0 if it is done, 3 if it needs attention, and otherwise 1.\n"
                   "Ending this command does not end the run.",
        .uses = HD_USES_SERVICE,
        .examples = HD_STRINGS("hotdesk run wait \"$run\""),
        .run = await_run,
    },
    {
        .name = "run rows",
        .summary = "Show what became of each row",
        .arguments = "RUN",
        .options = HD_OPTIONS({"state", "STATE", "Only such rows, as in held"}),
        .examples = HD_STRINGS("hotdesk run rows \"$run\" --state held"),
        HD_REMOTE("GET", RUN_PATH "/rows",
                  HD_STRINGS("number", "line", "key", "state", "read", "reason")),
    },
    {
        .name = "run picture",
        .summary = "Save the screen as it was when a row went wrong, as a PNG",
        .arguments = "RUN ROW FILE",
        .examples = HD_STRINGS("hotdesk run picture \"$run\" 7 held.png"),
        HD_REMOTE_WITH(get_picture, "GET", RUN_PATH "/picture"),
    },
    {
        .name = "run decide",
        .summary = "Say what is to become of held or failed rows",
        .arguments = "RUN DECISION [ROW...]",
        .details =
            "DECISION is done if the program has the row, retry to have \"run resume\" key it,\n"
            "or skip to leave it out. ROW is a number from \"run rows\".",
        .options = HD_OPTIONS({"all-held", NULL, "Every row that is held"},
                              {"force", NULL, "Even a row that is done"}),
        .examples = HD_STRINGS("hotdesk run decide \"$run\" retry 7 12"),
        HD_REMOTE_WITH(decide, "POST", RUN_PATH "/decisions"),
    },
    {
        .name = "run cancel",
        .summary = "Stop a run after the rows that are in flight",
        .arguments = "RUN",
        .options = HD_OPTIONS({"force", NULL, "Stop at once, and hold those rows"}),
        .examples = HD_STRINGS("hotdesk run cancel \"$run\""),
        HD_REMOTE_WITH(change_run, "POST", RUN_PATH "/cancel"),
    },
    {
        .name = "run resume",
        .summary = "Go on with a run, or start one that waits for the schedule",
        .arguments = "RUN",
        .options = HD_OPTIONS(
            {"retry-failed", NULL, "Key the rows that failed again; never those that are held"},
            {"new-batch", NULL, "Unknown rows are new, and no corrections of rows that have gone"},
            {"setup", NULL, "Run the set-up steps again"}),
        .examples = HD_STRINGS("hotdesk run resume \"$run\" --retry-failed"),
        HD_REMOTE_WITH(change_run, "POST", RUN_PATH "/resume"),
    },
    {
        .name = "run results",
        .summary = "Write the rows, their states and what was read",
        .arguments = "RUN FILE",
        .details = "FILE is a workbook if it ends in .xlsx, and otherwise CSV. It may be -.",
        .examples = HD_STRINGS("hotdesk run results \"$run\" keyed.xlsx"),
        HD_REMOTE_WITH(get_results, "GET", RUN_PATH "/results"),
    },
    {
        .name = "run files",
        .summary = "List the files that a run fetched",
        .arguments = "RUN",
        .examples = HD_STRINGS("hotdesk run files \"$run\""),
        HD_REMOTE("GET", RUN_PATH "/files", HD_STRINGS("id", "name", "bytes")),
    },
    {
        .name = "run file",
        .summary = "Save one of a run's files",
        .arguments = "RUN ID FILE",
        .examples = HD_STRINGS("hotdesk run file \"$run\" \"$file\" statement.pdf"),
        HD_REMOTE_WITH(get_file, "GET", RUN_PATH "/file"),
    },
    {
        .name = "run delete",
        .summary = "Delete a run, with its file, rows and pictures",
        .arguments = "RUN",
        .options = HD_OPTIONS({"force", NULL, "Even if the job then forgets rows that were keyed"}),
        .examples = HD_STRINGS("hotdesk run delete \"$run\""),
        HD_REMOTE("DELETE", RUN_PATH, .note = "Deleted."),
    },
    {NULL},
};

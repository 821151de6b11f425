/* A run's rows, the decisions on them, and what the run has made. */
#include "service/jobs/private.h"

#include "api/query.h"
#include "flows/journal.h"
#include "flows/results.h"

enum {
    MAX_DECIDED_ROWS = 1000,
};

static bool open_rows(HdContext *context, HdRun *run, HdRowStore *store, GError **error) {
    return hd_context_find_run(context, run, error) &&
           hd_row_store_open(store, context->api, run, error);
}

static json_t *row_to_json(HdApi *api, const HdStoredRow *stored) {
    const HdRowTrace *trace = &stored->trace;
    json_t *recording =
        *trace->recording_id.text
            ? json_pack("{s:s, s:I, s:o}", "id", trace->recording_id.text, "first_step",
                        (json_int_t)trace->first_step, "last_step",
                        trace->last_step >= 0 ? json_integer(trace->last_step) : json_null())
            : json_null();
    json_t *json = json_pack("{s:I}", "number", (json_int_t)stored->cursor);
    json_object_update_new(json, hd_row_to_json(stored->row));
    json_object_update_new(
        json, json_pack("{s:I, s:o, s:b, s:o, s:b}", "line", (json_int_t)stored->line, "desktop",
                        hd_json_text_or_null(trace->desktop_id.text), "has_picture",
                        hd_job_file_exists(api, stored->row->picture, NULL), "recording", recording,
                        "superseded", !stored->is_current));
    return json;
}

static json_t *list_rows(HdContext *context, GError **error) {
    HdRun run;
    g_auto(HdRowStore) store = {0};
    const char *state = hd_context_parameter(context, "state");
    int64_t cursor = 0;
    int limit;
    if (!open_rows(context, &run, &store, error) ||
        !hd_context_page_limit(context, &limit, error) ||
        !hd_context_read_cursor(context, &cursor, error)) {
        return NULL;
    }
    if (state && hd_row_state_named(state) == HD_ROW_STATES) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "\"state\" is pending, running, done, failed, held, skipped or rejected");
        return NULL;
    }
    g_autoptr(GArray) rows = hd_rows_read(&store, cursor, state, limit, error);
    g_autoptr(json_t) items = json_array();
    for (guint i = 0; rows && i < rows->len; i++) {
        const HdStoredRow *row = &g_array_index(rows, HdStoredRow, i);
        json_array_append_new(items, row_to_json(context->api, row));
        cursor = row->cursor;
    }
    g_autoptr(GArray) more = rows ? hd_rows_read(&store, cursor, state, 1, error) : NULL;
    return more ? hd_numbered_page(g_steal_pointer(&items), more->len > 0 ? cursor : 0) : NULL;
}

/* Gives an array with that one row. */
static GArray *find_row(const HdRowStore *store, int64_t number, GError **error) {
    g_autoptr(GArray) rows = hd_rows_read(store, number - 1, NULL, 1, error);
    if (rows && (rows->len == 0 || g_array_index(rows, HdStoredRow, 0).cursor != number)) {
        hd_error_set(error, HD_ERROR_NOT_FOUND, "the run has no row %lld", (long long)number);
        return NULL;
    }
    return g_steal_pointer(&rows);
}

static HD_WAITS json_t *show_picture(HdContext *context, GError **error) {
    HdRun run;
    g_auto(HdRowStore) store = {0};
    int64_t number = 0;
    if (!open_rows(context, &run, &store, error) ||
        !hd_context_read_number(context, "row", "a row's number", &number, error) ||
        !(number > 0 || hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"row\" is required"))) {
        return NULL;
    }
    g_autoptr(GArray) rows = find_row(&store, number, error);
    const char *id = rows ? g_array_index(rows, HdStoredRow, 0).row->picture : NULL;
    if (!rows ||
        !(hd_job_file_exists(context->api, id, NULL) ||
          hd_fail(error, HD_ERROR_NOT_FOUND, "the row has no picture: see its recording"))) {
        return NULL;
    }
    g_autoptr(GBytes) png = hd_job_file_read(context->api, id, error);
    return png ? hd_context_send(context, "image/png", png) : NULL;
}

static bool decide_row(const HdContext *context, const HdRowStore *store, const HdStoredRow *stored,
                       GError **error) {
    return hd_row_decide(stored->row, hd_context_text(context, "decision"),
                         !hd_context_boolean(context, "all_held"),
                         hd_context_boolean(context, "force"), error) &&
           hd_rows_update(store, stored->row, NULL, NULL, NULL, error);
}

static bool decide_named(const HdContext *context, const HdRowStore *store, GError **error) {
    size_t index;
    json_t *number;
    json_array_foreach (hd_json_get(context->body, "rows"), index, number) {
        g_autoptr(GArray) rows = find_row(store, json_integer_value(number), error);
        const HdStoredRow *stored = rows ? &g_array_index(rows, HdStoredRow, 0) : NULL;
        if (stored && !stored->is_current) {
            return hd_fail(error, HD_ERROR_CONFLICT,
                           "a later run has the row \"%s\" too: decide it there", stored->row->key);
        }
        if (!stored || !decide_row(context, store, stored, error)) {
            return false;
        }
    }
    return true;
}

static bool decide_all_held(const HdContext *context, const HdRowStore *store, GError **error) {
    for (int64_t after = 0;;) {
        g_autoptr(GArray) rows =
            hd_rows_read(store, after, hd_row_state_name(HD_ROW_HELD), HD_MESSAGE_ROWS, error);
        if (!rows || rows->len == 0) {
            return rows != NULL;
        }
        for (guint i = 0; i < rows->len; i++) {
            const HdStoredRow *stored = &g_array_index(rows, HdStoredRow, i);
            after = stored->cursor;
            if (stored->is_current && !decide_row(context, store, stored, error)) {
                return false;
            }
        }
    }
}

static bool check_decision(const json_t *body, const char *field, GError **error) {
    return hd_row_is_decision(json_string_value(json_object_get(body, field))) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"%s\" is done, retry or skip", field);
}

static bool check_rows(const json_t *body, const char *field, GError **error) {
    const json_t *numbers = hd_json_get(body, field);
    size_t count = json_array_size(numbers);
    if (!numbers != json_is_true(json_object_get(body, "all_held"))) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST, "give either \"rows\" or \"all_held\"");
    }
    bool is_list = !numbers || (count > 0 && count <= MAX_DECIDED_ROWS);
    for (size_t i = 0; is_list && i < count; i++) {
        is_list = json_integer_value(json_array_get(numbers, i)) > 0;
    }
    return is_list ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"%s\" must list the numbers of 1 to %d rows",
                   field, MAX_DECIDED_ROWS);
}

/* A run's process has its own copy of the rows, and would undo the decision. */
static HD_WAITS json_t *decide(HdContext *context, GError **error) {
    HdApi *api = context->api;
    HdRun run;
    g_auto(HdRowStore) store = {0};
    if (!open_rows(context, &run, &store, error)) {
        return NULL;
    }
    const HdRunner *runner = hd_runner_find(api->jobs, run.job_id);
    if (run.state == HD_RUN_RUNNING || (runner && !runner->is_planned)) {
        hd_error_set(error, HD_ERROR_CONFLICT,
                     run.state == HD_RUN_RUNNING
                         ? "the run is running: decide when it has ended, or cancel it"
                         : "another run of the job is checking its file: try again in a moment");
        return NULL;
    }
    hd_database_begin(api->database);
    bool ok = (hd_context_boolean(context, "all_held") ? decide_all_held
                                                       : decide_named)(context, &store, error) &&
              hd_run_recount(api->jobs, &run, error);
    return hd_database_end(api->database, ok, error) ? hd_context_changed_run(context, &run, error)
                                                     : NULL;
}

static HD_WAITS GPtrArray *read_all_rows(const HdRowStore *store, GError **error) {
    g_autoptr(GPtrArray) all = hd_rows_new();
    for (int64_t after = 0;; hd_task_sleep_ms(0)) {
        g_autoptr(GArray) rows = hd_rows_read(store, after, NULL, HD_MESSAGE_ROWS, error);
        if (!rows || rows->len == 0) {
            return rows ? g_steal_pointer(&all) : NULL;
        }
        for (guint i = 0; i < rows->len; i++) {
            HdStoredRow *stored = &g_array_index(rows, HdStoredRow, i);
            after = stored->cursor;
            stored->row->line = stored->line;
            g_ptr_array_add(all, g_steal_pointer(&stored->row));
        }
    }
}

typedef struct {
    HdResults results;
    bool is_workbook;
    GError **error;
    GBytes *content;
} Export;

static void make_results(void *data) {
    Export *export = data;
    export->content = hd_results_make(&export->results, export->is_workbook, export->error);
}

static HD_WAITS GBytes *export_results(HdApi *api, const HdRun *run, const HdRowStore *store,
                                       bool is_workbook, GError **error) {
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&api->jobs->heavy_work);
    g_autoptr(json_t) names = hd_fact_get(api, hd_run_subject(run), HD_FACT_NAMES, error);
    g_autoptr(json_t) read =
        names ? hd_fact_get(api, hd_run_subject(run), HD_FACT_READ, error) : NULL;
    g_autoptr(GPtrArray) rows = read ? read_all_rows(store, error) : NULL;
    Export export = {{rows, names, read}, is_workbook, error};
    if (rows) {
        hd_task_offload(make_results, &export);
    }
    return export.content;
}

static HD_WAITS json_t *send_file(HdContext *context, const char *media_type, const char *name,
                                  GBytes *content, GError **error) {
    if (content && hd_claim_add(&context->claim, g_bytes_get_size(content), error) &&
        hd_context_send_piece(context, media_type, name, g_bytes_get_data(content, NULL),
                              g_bytes_get_size(content), error)) {
        hd_request_end(context->request);
    }
    return NULL;
}

#define WORKBOOK_TYPE "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

static HD_WAITS json_t *get_results(HdContext *context, GError **error) {
    HdRun run;
    g_auto(HdRowStore) store = {0};
    bool is_workbook;
    if (!open_rows(context, &run, &store, error) ||
        !hd_context_read_choice(context, "format", "csv", "xlsx", &is_workbook, error)) {
        return NULL;
    }
    g_autoptr(GBytes) content = export_results(context->api, &run, &store, is_workbook, error);
    g_autofree char *name = g_strconcat(run.id.text, is_workbook ? ".xlsx" : ".csv", NULL);
    return send_file(context, is_workbook ? WORKBOOK_TYPE : "text/csv", name, content, error);
}

static json_t *list_files(HdContext *context, GError **error) {
    HdRun run;
    int64_t cursor = 0;
    int limit;
    return hd_context_find_run(context, &run, error) &&
                   hd_context_page_limit(context, &limit, error) &&
                   hd_context_read_cursor(context, &cursor, error)
               ? hd_job_files_list(context->api, run.id.text, cursor, limit, error)
               : NULL;
}

static HD_WAITS json_t *get_file(HdContext *context, GError **error) {
    HdRun run;
    const char *id = hd_context_parameter(context, "file");
    if (!hd_context_find_run(context, &run, error) ||
        !(id || hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"file\" is required")) ||
        !(hd_job_file_exists(context->api, id, run.id.text) ||
          hd_fail(error, HD_ERROR_NOT_FOUND, "the run has no file %.80s", id))) {
        return NULL;
    }
    g_autoptr(GBytes) content = hd_job_file_read(context->api, id, error);
    return send_file(context, "application/octet-stream", id, content, error);
}

#define RUN_READ HD_OPERATION("run.read", VIEW, ANYONE)

// clang-format off
const HdRoute hd_run_row_routes[] = {
    {"GET", HD_RUN_PATH "/rows", RUN_READ, list_rows,
        "listRunRows", "List a run's rows",
        .query = HD_PARAMETERS({"state", HD_TYPE_TEXT, .schema = HD_REF("RowState")}),
        .flags = HD_ROUTE_AUTHORIZES_ITSELF, .page = "RunRow",
        .audit = {.when = HD_RECORD_SPARINGLY}},
    {"GET", HD_RUN_PATH "/picture", RUN_READ, show_picture,
        "getRowPicture", "Get the screen as it was when a row went wrong",
        .query = HD_PARAMETERS({"row", HD_TYPE_INTEGER, HD_IS_REQUIRED, "Its `number`."}),
        .flags = HD_ROUTE_AUTHORIZES_ITSELF, .openapi = HD_MEDIA("The picture.", "image/png": {}),
        .audit = {.when = HD_RECORD_SPARINGLY}},
    {"POST", HD_RUN_PATH "/decisions", HD_OPERATION("run.decide", ACT, ANYONE), decide,
        "decideRows", "Say what is to become of held or failed rows",
        "After `retry`, resume the run to have the rows keyed.",
        .fields = HD_PARAMETERS(
            {"decision", HD_TYPE_TEXT, HD_IS_REQUIRED | HD_IS_AUDITED,
             .schema = HD_JSON({"enum": ["done", "retry", "skip"]}), .check = check_decision},
            {"all_held", HD_TYPE_BOOLEAN, HD_IS_AUDITED, "In place of `rows`."},
            {"rows", HD_TYPE_OTHER, HD_IS_AUDITED_LAST, "Their `number`s.",
             .schema = HD_JSON({"type": "array", "items": {"type": "integer", "minimum": 1},
                                "minItems": 1, "maxItems": 1000}),
             .check = check_rows},
            {"force", HD_TYPE_BOOLEAN, HD_IS_AUDITED, "Even rows that are done."}),
        .flags = HD_ROUTE_AUTHORIZES_ITSELF, .reply = HD_REF("Run"),
        .audit = {.answered = HD_STRINGS("counts")}},
    {"GET", HD_RUN_PATH "/results", HD_OPERATION("run.export", VIEW, ANYONE), get_results,
        "getRunResults", "Get the rows, their states and what was read, as a spreadsheet",
        .query = HD_PARAMETERS(
            {"format", HD_TYPE_TEXT, HD_IS_AUDITED, .fallback_text = "csv",
             .schema = HD_JSON({"enum": ["csv", "xlsx"]})}),
        .flags = HD_ROUTE_AUTHORIZES_ITSELF,
        .openapi = HD_MEDIA("The file.", "text/csv": {},
            "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": {}),
        .audit = {.when = HD_RECORD_ALWAYS}},
    {"GET", HD_RUN_PATH "/files", HD_OPERATION("run.file.list", FILES, ANYONE), list_files,
        "listRunFiles", "List the files that a run fetched, and the screens at which it stopped",
        .flags = HD_ROUTE_AUTHORIZES_ITSELF, .page = "RunFile"},
    {"GET", HD_RUN_PATH "/file", HD_OPERATION("run.file.read", FILES, ANYONE), get_file,
        "getRunFile", "Get one of a run's files",
        .query = HD_PARAMETERS({"file", HD_TYPE_TEXT, HD_IS_REQUIRED | HD_IS_AUDITED, "Its `id`."}),
        .flags = HD_ROUTE_AUTHORIZES_ITSELF,
        .openapi = HD_MEDIA("The file.", "application/octet-stream": {}),
        .audit = {.when = HD_RECORD_ALWAYS}},
    {NULL},
};
// clang-format on

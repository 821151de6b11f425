#include "service/jobs/rows.h"

#include "flows/message.h"
#include "identity/vault.h"

#include <sodium.h>

#define TRACE_COLUMNS "keyed_on, recording_id, first_step, last_step"
#define ROW_COLUMNS TRACE_COLUMNS ", tag, sealed, line, is_current"

enum {
    TAG_BYTES = 16,
};

/* A row as it goes into the table. */
typedef struct {
    char tag[2 * TAG_BYTES + 1]; /* stands for its key, and tells nothing of that */
    int64_t line;
    HdRowState state;
    bool is_open;
    GBytes *sealed;
} Sealed;

static void sealed_clear(void *data) {
    g_bytes_unref(((Sealed *)data)->sealed);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sealed, sealed_clear)

bool hd_row_store_open(HdRowStore *store, HdApi *api, const HdRun *run, GError **error) {
    *store = (HdRowStore){api, run->job_id, run->id};
    return hd_vault_load_data_key(api->identities, run->identity_id.text, &store->key, error);
}

void hd_row_store_clear(HdRowStore *store) {
    hd_cipher_key_wipe(&store->key);
}

/* How the tag and the context are made is part of the stored format. */
static char *context_of(const char *tag) {
    return g_strconcat("the row ", tag, NULL);
}

static Sealed seal(const HdRowStore *store, const HdRow *row) {
    bool is_to_be_keyed = row->line > 0 && row->state <= HD_ROW_RUNNING;
    Sealed sealed = {"", row->line, row->state, is_to_be_keyed || hd_row_is_open(row)};
    g_autofree char *name = g_strconcat(store->job_id.text, row->id, NULL);
    unsigned char hash[TAG_BYTES];
    crypto_generichash(hash, sizeof hash, (const unsigned char *)name, strlen(name),
                       store->key.bytes, sizeof store->key.bytes);
    sodium_bin2hex(sealed.tag, sizeof sealed.tag, hash, sizeof hash);
    g_autofree char *context = context_of(sealed.tag);
    g_autoptr(json_t) record = hd_row_to_record(row);
    sealed.sealed = hd_json_seal(&store->key, context, record);
    return sealed;
}

static HdRowTrace read_trace(HdQuery *query) {
    return (HdRowTrace){hd_id_from(hd_query_text(query, 0)), hd_id_from(hd_query_text(query, 1)),
                        hd_query_int(query, 2), hd_query_int(query, 3)};
}

static void stored_clear(void *data) {
    g_clear_pointer(&((HdStoredRow *)data)->row, hd_row_free);
}

/* Takes the query. */
static GArray *read_rows(const HdRowStore *store, HdQuery *taken, int limit, GError **error) {
    g_autoptr(HdQuery) query = taken;
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(HdStoredRow));
    g_array_set_clear_func(rows, stored_clear);
    for (size_t bytes = 0;
         bytes < HD_MESSAGE_ROW_BYTES && rows->len < (guint)limit && hd_query_next(query);) {
        g_autofree char *context = context_of(hd_query_text(query, 4));
        g_autoptr(GBytes) sealed = hd_query_bytes(query, 5);
        g_autoptr(json_t) record = hd_json_unseal(&store->key, context, sealed, error);
        if (!record) {
            return NULL;
        }
        HdStoredRow row = {hd_row_from_record(record), hd_query_int(query, 8),
                           hd_query_int(query, 6), hd_query_int(query, 7), read_trace(query)};
        g_array_append_val(rows, row);
        bytes += g_bytes_get_size(sealed);
    }
    return g_steal_pointer(&rows);
}

GArray *hd_rows_read_journal(const HdRowStore *store, int64_t after, GError **error) {
    HdQuery *query = hd_database_query(store->api->database,
                                       "SELECT " ROW_COLUMNS ", position FROM job_rows"
                                       " WHERE job_id = ? AND is_current AND position > ?"
                                       " ORDER BY position",
                                       "si", store->job_id.text, after);
    return read_rows(store, query, HD_MESSAGE_ROWS, error);
}

#define SELECT_OF_RUN "SELECT " ROW_COLUMNS ", number FROM job_rows WHERE run_id = ? AND number > ?"

GArray *hd_rows_read(const HdRowStore *store, int64_t after, const char *state, int limit,
                     GError **error) {
    HdDatabase *database = store->api->database;
    const char *id = store->run_id.text;
    HdQuery *query =
        state ? hd_database_query(database, SELECT_OF_RUN " AND state = ? ORDER BY number", "sis",
                                  id, after, state)
              : hd_database_query(database, SELECT_OF_RUN " ORDER BY number", "si", id, after);
    return read_rows(store, query, limit, error);
}

/* Gives HD_ROW_STATES if the journal has no such row. */
static HdRowState find_current(const HdRowStore *store, const Sealed *row, HdRowTrace *trace) {
    g_autoptr(HdQuery) query = hd_database_query(
        store->api->database,
        "SELECT " TRACE_COLUMNS ", state FROM job_rows WHERE job_id = ? AND tag = ? AND is_current",
        "ss", store->job_id.text, row->tag);
    if (!hd_query_next(query)) {
        *trace = (HdRowTrace){0};
        return HD_ROW_STATES;
    }
    *trace = read_trace(query);
    return hd_row_state_named(hd_query_text(query, 4));
}

static bool update(const HdRowStore *store, const Sealed *row, const HdRowTrace *trace,
                   GError **error) {
    return hd_database_run(store->api->database, error,
                           "UPDATE job_rows SET (state, is_open, sealed, " TRACE_COLUMNS
                           ") = (?, ?, ?, ?, ?, ?, ?)"
                           " WHERE job_id = ? AND tag = ? AND is_current",
                           "sibssiiss", hd_row_state_name(row->state), (int64_t)row->is_open,
                           g_bytes_get_data(row->sealed, NULL), g_bytes_get_size(row->sealed),
                           trace->desktop_id.text, trace->recording_id.text, trace->first_step,
                           trace->last_step, store->job_id.text, row->tag);
}

bool hd_rows_is_running(const HdRowStore *store, const HdRow *row) {
    g_auto(Sealed) sealed = seal(store, row);
    HdRowTrace trace;
    return find_current(store, &sealed, &trace) == HD_ROW_RUNNING;
}

bool hd_rows_update(const HdRowStore *store, const HdRow *row, const char *desktop_id,
                    const HdStepPosition *given, HdRowState *before, GError **error) {
    g_auto(Sealed) sealed = seal(store, row);
    HdRowTrace trace;
    HdRowState old = find_current(store, &sealed, &trace);
    if (old == HD_ROW_STATES) {
        return hd_fail(error, HD_ERROR_NOT_FOUND, "the job's journal is gone");
    }
    HdStepPosition next =
        given ? *given : hd_recorder_position(store->api->recorder, trace.desktop_id.text);
    if (row->state == HD_ROW_RUNNING && old != HD_ROW_RUNNING) {
        trace = (HdRowTrace){hd_id_from(desktop_id), next.recording_id, next.step, -1};
    } else if (row->state != HD_ROW_RUNNING && old == HD_ROW_RUNNING) {
        trace.recording_id = *trace.recording_id.text ? trace.recording_id : next.recording_id;
        trace.last_step = next.step > trace.first_step ? next.step - 1 : -1;
    }
    if (before) {
        *before = old;
    }
    return update(store, &sealed, &trace, error);
}

bool hd_rows_hold_interrupted(const HdRowStore *store, GError **error) {
    for (int64_t after = 0;;) {
        g_autoptr(GArray) rows =
            hd_rows_read(store, after, hd_row_state_name(HD_ROW_RUNNING), 1, error);
        if (!rows || rows->len == 0) {
            return rows != NULL;
        }
        const HdStoredRow *stored = &g_array_index(rows, HdStoredRow, 0);
        after = stored->cursor;
        hd_row_hold_interrupted(stored->row);
        if (!hd_rows_update(store, stored->row, NULL, NULL, NULL, error)) {
            return false;
        }
    }
}

void hd_row_plan_add(HdRowPlan *plan, const HdRowStore *store, const HdRow *row) {
    if (!plan->rows) {
        plan->rows = g_array_new(FALSE, FALSE, sizeof(Sealed));
        g_array_set_clear_func(plan->rows, sealed_clear);
    }
    Sealed sealed = seal(store, row);
    HdRowTrace trace;
    plan->new_keys += find_current(store, &sealed, &trace) == HD_ROW_STATES;
    plan->bytes += g_bytes_get_size(sealed.sealed);
    g_array_append_val(plan->rows, sealed);
}

/* A row that is not in the file stays with the run that had it. */
static bool store_planned(const HdRowStore *store, const Sealed *row, GError **error) {
    HdDatabase *database = store->api->database;
    HdRowTrace trace;
    bool is_known = find_current(store, row, &trace) != HD_ROW_STATES;
    if (row->line == 0) {
        return update(store, row, &trace, error);
    }
    return (!is_known || hd_database_run(database, error,
                                         "UPDATE job_rows SET is_current = 0, is_open = 0"
                                         " WHERE job_id = ? AND tag = ? AND is_current",
                                         "ss", store->job_id.text, row->tag)) &&
           hd_database_run(
               database, error,
               "INSERT INTO job_rows VALUES (NULL, ?1, ?2,"
               "  (SELECT ifnull(max(number), 0) + 1 FROM job_rows WHERE run_id = ?2),"
               "  ?3, 1, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) ON CONFLICT (run_id, tag) DO UPDATE"
               " SET (is_current, line, state, is_open, " TRACE_COLUMNS ", sealed) ="
               "  (1, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)",
               "sssisissiib", store->job_id.text, store->run_id.text, row->tag, row->line,
               hd_row_state_name(row->state), (int64_t)row->is_open, trace.desktop_id.text,
               trace.recording_id.text, trace.first_step, trace.last_step,
               g_bytes_get_data(row->sealed, NULL), g_bytes_get_size(row->sealed));
}

bool hd_row_plan_check_room(const HdRowPlan *plan, const HdRowStore *store, GError **error) {
    g_autoptr(HdQuery) query = hd_database_query(
        store->api->database, "SELECT count(*) FROM job_rows WHERE job_id = ? AND is_current", "s",
        store->job_id.text);
    return (hd_query_next(query) && hd_query_int(query, 0) + plan->new_keys <= HD_JOB_MAX_ROWS) ||
           hd_fail(error, HD_ERROR_QUOTA_EXCEEDED,
                   "a job remembers %d rows at most: shorten its \"keep_for\"", HD_JOB_MAX_ROWS);
}

bool hd_row_plan_is_stored(const HdRowPlan *plan) {
    return !plan->rows || plan->stored == plan->rows->len;
}

bool hd_row_plan_store_slice(HdRowPlan *plan, const HdRowStore *store, GError **error) {
    hd_database_begin(store->api->database);
    bool ok = true;
    for (size_t count = 0, bytes = 0; ok && !hd_row_plan_is_stored(plan) &&
                                      count < HD_MESSAGE_ROWS && bytes < HD_MESSAGE_ROW_BYTES;
         count++) {
        const Sealed *row = &g_array_index(plan->rows, Sealed, plan->stored++);
        bytes += g_bytes_get_size(row->sealed);
        ok = store_planned(store, row, error);
    }
    return hd_database_end(store->api->database, ok, error);
}

void hd_row_plan_clear(HdRowPlan *plan) {
    g_clear_pointer(&plan->rows, g_array_unref);
    *plan = (HdRowPlan){0};
}

void hd_rows_count(HdDatabase *database, HdRun *run) {
    g_autoptr(HdQuery) query = hd_database_query(
        database,
        "SELECT state, count(*), sum(is_open) FROM job_rows WHERE run_id = ? GROUP BY state", "s",
        run->id.text);
    memset(run->counts, 0, sizeof run->counts);
    run->open_rows = 0;
    while (hd_query_next(query)) {
        run->counts[hd_row_state_named(hd_query_text(query, 0))] = hd_query_int(query, 1);
        run->open_rows += hd_query_int(query, 2);
    }
}

bool hd_rows_any_was_keyed(HdDatabase *database, const char *run_id) {
    g_autoptr(HdQuery) query = hd_database_query(
        database,
        "SELECT 1 FROM job_rows WHERE run_id = ? AND state IN ('done', 'held') AND is_current", "s",
        run_id);
    return hd_query_next(query);
}

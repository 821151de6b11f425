#include "service/jobs/tables.h"

#include "identity/authorize.h"
#include "service/jobs/jobs.h"

/* Erasure deletes by `identity_id` and `desktop_id`. A row must outlast its desktop, or it would be
 * keyed again, so that column has another name. */
static const char *const migrations[] = {
    "CREATE TABLE jobs (position INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,"
    "  identity_id TEXT NOT NULL REFERENCES identities ON DELETE CASCADE, name TEXT NOT NULL,"
    "  flow TEXT NOT NULL, desktops TEXT NOT NULL, schedule TEXT NOT NULL, time_zone TEXT NOT NULL,"
    "  catch_up_s INTEGER NOT NULL, keep_s INTEGER NOT NULL, is_paused INTEGER NOT NULL,"
    "  has_rows INTEGER NOT NULL, key_id TEXT NOT NULL, permissions INTEGER NOT NULL,"
    "  expires_ms INTEGER NOT NULL, next_ms INTEGER NOT NULL, created_ms INTEGER NOT NULL,"
    "  updated_ms INTEGER NOT NULL, UNIQUE (identity_id, name)) STRICT;"

    "CREATE TABLE job_runs (position INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,"
    "  job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE, identity_id TEXT NOT NULL,"
    "  state TEXT NOT NULL, cause TEXT NOT NULL, flags INTEGER NOT NULL,"
    "  interruptions INTEGER NOT NULL, key_id TEXT NOT NULL, upload_id TEXT NOT NULL,"
    "  row_bytes INTEGER NOT NULL, counts TEXT NOT NULL, open_rows INTEGER NOT NULL,"
    "  created_ms INTEGER NOT NULL, queued_ms INTEGER NOT NULL, started_ms INTEGER NOT NULL,"
    "  ended_ms INTEGER NOT NULL) STRICT;"
    "CREATE INDEX job_runs_by_job ON job_runs (job_id, state);"
    "CREATE INDEX job_runs_by_state ON job_runs (state, open_rows);"

    "CREATE TABLE job_desktops (run_id TEXT NOT NULL REFERENCES job_runs (id) ON DELETE CASCADE,"
    "  desktop_id TEXT NOT NULL, PRIMARY KEY (run_id, desktop_id)) STRICT;"

    "CREATE TABLE job_rows (position INTEGER PRIMARY KEY, job_id TEXT NOT NULL,"
    "  run_id TEXT NOT NULL REFERENCES job_runs (id) ON DELETE CASCADE, number INTEGER NOT NULL,"
    "  tag TEXT NOT NULL, is_current INTEGER NOT NULL, line INTEGER NOT NULL, state TEXT NOT NULL,"
    "  is_open INTEGER NOT NULL, keyed_on TEXT NOT NULL, recording_id TEXT NOT NULL,"
    "  first_step INTEGER NOT NULL, last_step INTEGER NOT NULL, sealed BLOB NOT NULL,"
    "  UNIQUE (run_id, number), UNIQUE (run_id, tag)) STRICT;"
    "CREATE INDEX job_rows_by_state ON job_rows (run_id, state, number, is_open);"
    "CREATE UNIQUE INDEX job_rows_current ON job_rows (job_id, tag) WHERE is_current;"
    "CREATE INDEX job_rows_in_order ON job_rows (job_id) WHERE is_current;"

    "CREATE TABLE job_facts (job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,"
    "  subject TEXT NOT NULL, name TEXT NOT NULL,"
    "  run_id TEXT REFERENCES job_runs (id) ON DELETE CASCADE, desktop_id TEXT,"
    "  sealed BLOB NOT NULL, PRIMARY KEY (job_id, subject, name)) STRICT;"
    "CREATE INDEX job_facts_by_run ON job_facts (run_id);"

    "CREATE TABLE job_files (position INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,"
    "  identity_id TEXT NOT NULL REFERENCES identities ON DELETE CASCADE, desktop_id TEXT,"
    "  run_id TEXT REFERENCES job_runs (id) ON DELETE SET NULL, is_whole INTEGER NOT NULL,"
    "  bytes INTEGER NOT NULL, sealed_name BLOB) STRICT;"
    "CREATE INDEX job_files_by_run ON job_files (run_id)",
    NULL,
};

#define JOB_COLUMNS                                                                                \
    "id, identity_id, name, flow, desktops, schedule, time_zone, catch_up_s, keep_s, is_paused,"   \
    " has_rows, key_id, permissions, expires_ms, next_ms, created_ms, updated_ms"
#define RUN_COLUMNS                                                                                \
    "id, job_id, identity_id, state, cause, flags, interruptions, key_id, upload_id, row_bytes,"   \
    " counts, open_rows, created_ms, queued_ms, started_ms, ended_ms"
#define SEVENTEEN_VALUES                                                                           \
    "(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17)"
#define SIXTEEN_VALUES "(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16)"
#define SELECT_JOBS "SELECT position, " JOB_COLUMNS " FROM jobs "
#define SELECT_RUNS "SELECT position, " RUN_COLUMNS " FROM job_runs AS run "

/* True for a hold that covers `run`. */
#define COVERS_RUN                                                                                 \
    "(subject_id = run.identity_id OR"                                                             \
    " subject_id IN (SELECT desktop_id FROM job_desktops WHERE run_id = run.id))"

#define COPY_TEXT(to, query, column) g_strlcpy(to, hd_query_text(query, column), sizeof(to))

const char *hd_run_state_name(HdRunState state) {
    static const char *const names[HD_RUN_STATES] = {"waiting",   "queued",          "running",
                                                     "done",      "needs_attention", "failed",
                                                     "cancelled", "skipped"};
    return names[state];
}

HdRunState hd_run_state_named(const char *name) {
    HdRunState state = 0;
    while (state < HD_RUN_STATES && !g_str_equal(name, hd_run_state_name(state))) {
        state++;
    }
    return state;
}

bool hd_job_tables_migrate(HdDatabase *database, GError **error) {
    return hd_database_migrate(database, "jobs", migrations, error);
}

bool hd_jobs_outdate(HdDatabase *copy, GError **error) {
    return hd_job_tables_migrate(copy, error) &&
           hd_database_run(copy, error, "UPDATE job_runs SET flags = flags | ?", "i",
                           (int64_t)HD_RUN_IS_OUTDATED) &&
           hd_database_run(copy, error,
                           "UPDATE job_runs SET cause = 'restored'"
                           " WHERE state IN ('waiting', 'queued', 'running')",
                           "");
}

bool hd_job_put(HdDatabase *database, const HdStoredJob *job, GError **error) {
    return hd_database_run(database, error,
                           "INSERT INTO jobs (" JOB_COLUMNS ") VALUES " SEVENTEEN_VALUES
                           " ON CONFLICT (id) DO UPDATE SET (" JOB_COLUMNS ") = " SEVENTEEN_VALUES,
                           "sssssssiiiisiiiii", job->id.text, job->identity_id.text, job->name,
                           job->flow, job->desktops, job->schedule, job->time_zone, job->catch_up_s,
                           job->keep_s, (int64_t)job->is_paused, (int64_t)job->has_rows,
                           job->key_id.text, (int64_t)job->permissions, job->expires_ms,
                           job->next_ms, job->created_ms, job->updated_ms);
}

bool hd_run_put(HdDatabase *database, const HdRun *run, GError **error) {
    g_autoptr(json_t) by_state = hd_run_counts_to_json(run);
    g_autofree char *counts = hd_json_dump(by_state);
    return hd_database_run(database, error,
                           "INSERT INTO job_runs (" RUN_COLUMNS ") VALUES " SIXTEEN_VALUES
                           " ON CONFLICT (id) DO UPDATE SET (" RUN_COLUMNS ") = " SIXTEEN_VALUES,
                           "sssssiissisiiiii", run->id.text, run->job_id.text,
                           run->identity_id.text, hd_run_state_name(run->state), run->cause,
                           (int64_t)run->flags, run->interruptions, run->key_id.text,
                           run->upload_id.text, run->row_bytes, counts, run->open_rows,
                           run->created_ms, run->queued_ms, run->started_ms, run->ended_ms);
}

json_t *hd_run_counts_to_json(const HdRun *run) {
    json_t *counts = json_object();
    for (HdRowState state = 0; state < HD_ROW_STATES; state++) {
        json_object_set_new(counts, hd_row_state_name(state), json_integer(run->counts[state]));
    }
    return counts;
}

/* These two take the query. */
static GArray *read_jobs(HdQuery *taken) {
    g_autoptr(HdQuery) query = taken;
    GArray *jobs = g_array_new(FALSE, FALSE, sizeof(HdStoredJob));
    while (hd_query_next(query)) {
        HdStoredJob job = {
            .position = hd_query_int(query, 0),
            .id = hd_id_from(hd_query_text(query, 1)),
            .identity_id = hd_id_from(hd_query_text(query, 2)),
            .catch_up_s = hd_query_int(query, 8),
            .keep_s = hd_query_int(query, 9),
            .is_paused = hd_query_int(query, 10),
            .has_rows = hd_query_int(query, 11),
            .key_id = hd_id_from(hd_query_text(query, 12)),
            .permissions = (HdPermissions)hd_query_int(query, 13),
            .expires_ms = hd_query_int(query, 14),
            .next_ms = hd_query_int(query, 15),
            .created_ms = hd_query_int(query, 16),
            .updated_ms = hd_query_int(query, 17),
        };
        COPY_TEXT(job.name, query, 3);
        COPY_TEXT(job.flow, query, 4);
        COPY_TEXT(job.desktops, query, 5);
        COPY_TEXT(job.schedule, query, 6);
        COPY_TEXT(job.time_zone, query, 7);
        g_array_append_val(jobs, job);
    }
    return jobs;
}

static GArray *read_runs(HdQuery *taken) {
    g_autoptr(HdQuery) query = taken;
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(HdRun));
    while (hd_query_next(query)) {
        HdRun run = {
            .position = hd_query_int(query, 0),
            .id = hd_id_from(hd_query_text(query, 1)),
            .job_id = hd_id_from(hd_query_text(query, 2)),
            .identity_id = hd_id_from(hd_query_text(query, 3)),
            .state = hd_run_state_named(hd_query_text(query, 4)),
            .flags = (unsigned)hd_query_int(query, 6),
            .interruptions = hd_query_int(query, 7),
            .key_id = hd_id_from(hd_query_text(query, 8)),
            .upload_id = hd_id_from(hd_query_text(query, 9)),
            .row_bytes = hd_query_int(query, 10),
            .open_rows = hd_query_int(query, 12),
            .created_ms = hd_query_int(query, 13),
            .queued_ms = hd_query_int(query, 14),
            .started_ms = hd_query_int(query, 15),
            .ended_ms = hd_query_int(query, 16),
        };
        COPY_TEXT(run.cause, query, 5);
        g_autoptr(json_t) counts = json_loads(hd_query_text(query, 11), 0, NULL);
        for (HdRowState state = 0; state < HD_ROW_STATES; state++) {
            run.counts[state] =
                json_integer_value(json_object_get(counts, hd_row_state_name(state)));
        }
        g_array_append_val(runs, run);
    }
    return runs;
}

/* Takes the array. */
static bool take_first(GArray *taken, void *record) {
    g_autoptr(GArray) records = taken;
    if (records->len > 0) {
        memcpy(record, records->data, g_array_get_element_size(records));
    }
    return records->len > 0;
}

bool hd_job_get(HdDatabase *database, const char *id, HdStoredJob *job) {
    return take_first(read_jobs(hd_database_query(database, SELECT_JOBS "WHERE id = ?", "s", id)),
                      job);
}

bool hd_job_find(HdDatabase *database, const char *identity_id, const char *name,
                 HdStoredJob *job) {
    return take_first(
        read_jobs(hd_database_query(database, SELECT_JOBS "WHERE identity_id = ? AND name = ?",
                                    "ss", identity_id, name)),
        job);
}

bool hd_run_get(HdDatabase *database, const char *id, HdRun *run) {
    return take_first(read_runs(hd_database_query(database, SELECT_RUNS "WHERE id = ?", "s", id)),
                      run);
}

bool hd_job_tables_remove(HdDatabase *database, const char *id, GError **error) {
    return hd_database_run(database, error, "DELETE FROM jobs WHERE id = ?", "s", id) &&
           hd_database_run(database, error, "DELETE FROM job_runs WHERE id = ?", "s", id);
}

bool hd_job_tables_remove_erased(HdDatabase *database, GError **error) {
    return hd_database_script(
        database,
        "DELETE FROM jobs WHERE identity_id IN (SELECT id FROM destroyed_keys);"
        "UPDATE job_files SET run_id = NULL WHERE desktop_id IN (SELECT id FROM destroyed_keys)",
        error);
}

HdId hd_job_tables_find_hold(HdDatabase *database, const char *id) {
    g_autoptr(HdQuery) query = hd_database_query(
        database,
        "SELECT subject_id FROM legal_holds"
        " WHERE subject_id = (SELECT identity_id FROM jobs WHERE id = ?1) OR EXISTS"
        "  (SELECT 1 FROM job_runs AS run WHERE (id = ?1 OR job_id = ?1) AND " COVERS_RUN ")",
        "s", id);
    return hd_id_from(hd_query_next(query) ? hd_query_text(query, 0) : NULL);
}

bool hd_run_add_desktop(HdDatabase *database, const char *id, const char *desktop_id,
                        GError **error) {
    return hd_database_run(database, error, "INSERT OR IGNORE INTO job_desktops VALUES (?, ?)",
                           "ss", id, desktop_id);
}

GArray *hd_jobs_list(HdDatabase *database, HdJobFilter filter) {
    return read_jobs(hd_database_query(
        database,
        SELECT_JOBS "WHERE identity_id = ifnull(?1, identity_id) AND " HD_SQL_VISIBLE(
            "?2") " AND position > ?3 ORDER BY position LIMIT ?4",
        "ssii", filter.identity_id, filter.visible_ids, filter.cursor, (int64_t)filter.limit));
}

GArray *hd_jobs_list_due(HdDatabase *database, int64_t now_ms) {
    return read_jobs(hd_database_query(
        database, SELECT_JOBS "WHERE next_ms BETWEEN 1 AND ? ORDER BY next_ms", "i", now_ms));
}

GArray *hd_runs_list(HdDatabase *database, HdJobFilter filter) {
    return read_runs(hd_database_query(
        database,
        SELECT_RUNS "WHERE identity_id = ifnull(?1, identity_id) AND " HD_SQL_VISIBLE(
            "?2") " AND (?3 IS NULL OR job_id IN (SELECT id FROM jobs WHERE name = ?3))"
                  " AND state = ifnull(?4, state) AND position < ?5"
                  " ORDER BY position DESC LIMIT ?6",
        "ssssii", filter.identity_id, filter.visible_ids, filter.job_name, filter.state,
        filter.cursor ? filter.cursor : INT64_MAX, (int64_t)filter.limit));
}

GArray *hd_runs_list_in_state(HdDatabase *database, const char *job_id, HdRunState state) {
    return read_runs(hd_database_query(
        database,
        SELECT_RUNS "WHERE state = ? AND job_id = ifnull(?, job_id) ORDER BY queued_ms, position",
        "ss", hd_run_state_name(state), job_id));
}

GArray *hd_runs_list_spent(HdDatabase *database, int64_t now_ms, int kept) {
    return read_runs(hd_database_query(
        database,
        SELECT_RUNS
        "WHERE ended_ms > 0 AND open_rows = 0 AND (ended_ms + 1000 *"
        "   (SELECT nullif(keep_s, 0) FROM jobs WHERE id = run.job_id) <= ?"
        "  OR id IN (SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY job_id"
        "   ORDER BY position DESC) AS age FROM job_runs WHERE state = 'skipped') WHERE age > ?))"
        " AND NOT EXISTS (SELECT 1 FROM legal_holds WHERE " COVERS_RUN ") LIMIT 100",
        "ii", now_ms, (int64_t)kept));
}

int64_t hd_runs_count(HdDatabase *database, const char *job_id, int64_t runs[HD_RUN_STATES]) {
    g_autoptr(HdQuery) query =
        job_id ? hd_database_query(database,
                                   "SELECT state, count(*), sum(open_rows) FROM job_runs"
                                   " WHERE job_id = ? GROUP BY state",
                                   "s", job_id)
               : hd_database_query(
                     database,
                     "SELECT state, count(*), sum(open_rows) FROM job_runs GROUP BY state", "");
    int64_t open_rows = 0;
    while (hd_query_next(query)) {
        runs[hd_run_state_named(hd_query_text(query, 0))] += hd_query_int(query, 1);
        open_rows += hd_query_int(query, 2);
    }
    return open_rows;
}

int64_t hd_jobs_next_start(HdDatabase *database) {
    g_autoptr(HdQuery) query =
        hd_database_query(database, "SELECT min(next_ms) FROM jobs WHERE next_ms > 0", "");
    return hd_query_next(query) ? hd_query_int(query, 0) : 0;
}

int64_t hd_jobs_stored_bytes(HdDatabase *database, const char *identity_id) {
    g_autoptr(HdQuery) query =
        hd_database_query(database,
                          "SELECT (SELECT total(bytes) FROM job_files WHERE identity_id = ?1) +"
                          " (SELECT total(row_bytes) FROM job_runs WHERE identity_id = ?1)",
                          "s", identity_id);
    return hd_query_next(query) ? hd_query_int(query, 0) : 0;
}

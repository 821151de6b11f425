#include "service/worker/records/private.h"

#include "identity/shared.h"
#include "identity/tables.h"

enum {
    PAGE_ROWS = 1000,
    PUSH_DELAY_MS = 50, /* in which a busy desktop's changes gather */
    RETRY_MS = 500,
    FOLLOW_EVERY_MS = 1000,
    FOLLOWERS_PATIENCE_MS = 3000,
    FIRST_POLL_MS = 2,
    LONGEST_POLL_MS = 100,
};

#define CHANGE_COLUMNS "name, key, data, serial"

/* A run that began after the call serves it as well as its own would. */
static HD_WAITS bool share_run(HdRecords *records, HdSharedRun *shared,
                               bool (*run)(HdRecords *records, GError **error), GError **error) {
    uint64_t runs_before = shared->runs;
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&shared->lock);
    if (shared->runs == runs_before) {
        shared->runs++;
        GError *failure = NULL;
        run(records, &failure);
        g_clear_error(&shared->failure);
        shared->failure = failure;
    }
    if (shared->failure) {
        g_propagate_error(error, g_error_copy(shared->failure));
    }
    return !shared->failure;
}

static HD_WAITS bool push_pages(HdRecords *records, HdPostgres *postgres, const json_t *changes,
                                int64_t followed, GError **error) {
    for (size_t next = 0; next < json_array_size(changes);) {
        g_autoptr(json_t) page = json_array();
        while (next < json_array_size(changes) && json_array_size(page) < PAGE_ROWS) {
            json_array_append(page, json_array_get(changes, next++));
        }
        g_autoptr(json_t) rows = hd_postgres_query(
            postgres, error, "SELECT push_records($1, $2, $3, $4) AS announced", "ssij",
            records->writer.text, records->worker ? records->worker->name : "", followed, page);
        if (!rows) {
            return false;
        }
        records->announced =
            MAX(records->announced, hd_row_integer(json_array_get(rows, 0), "announced"));
    }
    return true;
}

/* The fleet gets all of the outbox or none, so its rows are as they once were here. A single page
 * needs no transaction, and so holds no lock while this worker is slow or cut off. */
static HD_WAITS bool push(HdRecords *records, GError **error) {
    int64_t followed = hd_shared_tables_followed(records->tables);
    records->has_changes = false;
    g_autoptr(json_t) changes = hd_outbox_read(records->tables, error);
    bool ok = changes != NULL;
    if (json_array_size(changes) > PAGE_ROWS) {
        HdPostgres *transaction = hd_postgres_begin(records->postgres, error);
        ok = transaction &&
             hd_postgres_end(transaction,
                             push_pages(records, transaction, changes, followed, error), error);
    } else if (ok) {
        ok = push_pages(records, records->postgres, changes, followed, error);
    }
    ok = ok && hd_outbox_confirm(records->tables, error);
    records->has_changes |= !ok;
    return ok;
}

HD_WAITS bool hd_records_flush(HdRecords *records, GError **error) {
    return (!records->has_changes && !records->push.lock.held) ||
           share_run(records, &records->push, push, error);
}

/* `sql` gives rows in the order of a column `position`, after $2 and at most $3. All pages are
 * gathered before any is applied, as a row's parent may be on a later one. */
static HD_WAITS json_t *fetch(HdRecords *records, const char *sql, const char *argument,
                              int64_t *position, GError **error) {
    g_autoptr(json_t) changes = json_array();
    for (size_t count = PAGE_ROWS; count == PAGE_ROWS;) {
        g_autoptr(json_t) page = hd_postgres_query(records->postgres, error, sql, "sii", argument,
                                                   *position, (int64_t)PAGE_ROWS);
        if (!page) {
            return NULL;
        }
        count = json_array_size(page);
        for (size_t i = 0; i < count; i++) {
            json_t *row = json_array_get(page, i);
            *position = hd_row_integer(row, "position");
            if (!json_is_true(json_object_get(row, "is_own"))) {
                json_array_append(changes, row);
            }
        }
    }
    return g_steal_pointer(&changes);
}

static HD_WAITS bool follow(HdRecords *records, GError **error) {
    int64_t before = hd_shared_tables_followed(records->tables), version = before;
    g_autoptr(json_t) changes =
        fetch(records,
              "SELECT " CHANGE_COLUMNS ", version AS position, writer = $1 AS is_own FROM records "
              "WHERE scope = '' AND version > $2 ORDER BY version LIMIT $3",
              records->writer.text, &version, error);
    if (!changes || version == before) {
        return changes != NULL;
    }
    HdWorker *worker = records->worker;
    hd_database_begin(records->database);
    bool ok = (!worker || hd_records_prepare_for(worker, changes, error)) &&
              hd_shared_tables_apply(records->tables, changes, error) &&
              hd_shared_tables_set_followed(records->tables, version, error);
    ok = hd_database_end(records->database, ok, error);
    if (ok && worker) {
        hd_records_enforce(worker, changes);
    }
    return ok;
}

HD_WAITS bool hd_records_catch_up(HdRecords *records, GError **error) {
    return share_run(records, &records->follow, follow, error);
}

HD_WAITS char *hd_records_await_workers(HdRecords *records, const char *column, int64_t version,
                                        int64_t patience_ms, GError **error) {
    g_autofree char *sql =
        g_strdup_printf("SELECT coalesce(string_agg(name, ', '), '') AS names FROM workers "
                        "WHERE name <> $1 AND " HD_SQL_IS_LIVE " AND %s < $2",
                        column);
    int64_t deadline_us = hd_deadline_after_ms(patience_ms);
    for (int64_t poll_ms = FIRST_POLL_MS;; poll_ms = MIN(2 * poll_ms, LONGEST_POLL_MS)) {
        hd_task_sleep_ms(poll_ms);
        g_autoptr(json_t) rows =
            hd_postgres_query(records->postgres, error, sql, "si", records->worker->name, version);
        const char *names = hd_row_text(json_array_get(rows, 0), "names");
        if (!names || !*names || g_get_monotonic_time() >= deadline_us) {
            return g_strdup(names);
        }
    }
}

/* A worker that lags is cut off, and its lease will end; the change itself is safe. */
HD_WAITS bool hd_records_publish(HdRecords *records, GError **error) {
    if (!hd_records_flush(records, error)) {
        return false;
    }
    int64_t version = records->announced;
    if (version > records->awaited) {
        g_free(hd_records_await_workers(records, "followed", version, FOLLOWERS_PATIENCE_MS, NULL));
        records->awaited = MAX(records->awaited, version);
    }
    return true;
}

/* Taking the lock waits for any push that the item's last owner began while it still owned it. */
HD_WAITS bool hd_records_load(HdRecords *records, const char *item_id, GError **error) {
    int64_t serial = 0;
    g_autoptr(json_t) rows =
        hd_postgres_run(records->postgres, error,
                        "SELECT pg_advisory_xact_lock(hashtext('hotdesk pushes'))", "")
            ? fetch(records,
                    "SELECT " CHANGE_COLUMNS ", serial AS position FROM records "
                    "WHERE scope = $1 AND scope <> '' AND serial > $2 ORDER BY serial LIMIT $3",
                    item_id, &serial, error)
            : NULL;
    if (!rows || !hd_records_catch_up(records, error)) {
        return false;
    }
    g_autoptr(json_t) changes = hd_shared_tables_list(records->tables, item_id);
    json_array_extend(changes, rows);
    return hd_shared_tables_apply(records->tables, changes, error);
}

bool hd_records_forget(HdRecords *records, const char *item_id, GError **error) {
    g_autoptr(json_t) changes = hd_shared_tables_list(records->tables, item_id);
    return hd_shared_tables_apply(records->tables, changes, error);
}

HD_WAITS HdPostgres *hd_records_lock(HdPostgres *postgres, GError **error) {
    HdPostgres *transaction = hd_postgres_begin(postgres, error);
    if (transaction &&
        !hd_postgres_run(transaction, error,
                         "SELECT pg_advisory_xact_lock(hashtext('hotdesk changes'))", "")) {
        hd_postgres_end(transaction, false, NULL);
        return NULL;
    }
    return transaction;
}

static void on_noted(void *data) {
    HdRecords *records = data;
    records->has_changes = true;
    hd_condition_notify(&records->changed);
}

static void on_notified(const char *payload, void *data) {
    HdRecords *records = data;
    records->is_notified = true;
    hd_condition_notify(&records->notified);
}

/* Tells once of each spell of failures. */
static HD_WAITS void pause_after(const char *what, const GError *failure, bool *was_failing) {
    if (failure && !*was_failing) {
        g_warning("cannot %s the fleet's records: %s", what, failure->message);
    }
    *was_failing = failure != NULL;
    if (failure) {
        hd_task_sleep_ms(RETRY_MS);
    }
}

static HD_WAITS void keep_pushing(void *data) {
    HdRecords *records = data;
    for (bool was_failing = false;;) {
        while (!records->has_changes) {
            hd_condition_wait(&records->changed, HD_NO_DEADLINE);
        }
        hd_task_sleep_ms(PUSH_DELAY_MS);
        g_autoptr(GError) failure = NULL;
        hd_records_flush(records, &failure);
        pause_after("add to", failure, &was_failing);
    }
}

/* Only a change that was announced has anyone waiting to hear that it has arrived. */
static HD_WAITS void keep_following(void *data) {
    HdRecords *records = data;
    for (bool was_failing = false;;) {
        if (!records->is_notified) {
            hd_condition_wait(&records->notified, hd_deadline_after_ms(FOLLOW_EVERY_MS));
        }
        bool must_answer = records->is_notified;
        records->is_notified = false;
        g_autoptr(GError) failure = NULL;
        if (hd_records_catch_up(records, &failure) && must_answer) {
            hd_postgres_run(records->postgres, &failure,
                            "UPDATE workers SET followed = $2 WHERE name = $1", "si",
                            records->worker->name, hd_shared_tables_followed(records->tables));
        }
        records->is_notified |= failure && must_answer;
        pause_after("follow", failure, &was_failing);
    }
}

HD_WAITS bool hd_records_start(HdRecords *records, HdWorker *worker, GError **error) {
    records->worker = worker;
    if (!hd_shared_tables_watch(records->tables, error) || !hd_records_catch_up(records, error)) {
        return false;
    }
    hd_postgres_listen(records->postgres, "records", on_notified, records);
    hd_task_start(keep_following, records);
    hd_task_start(keep_pushing, records);
    return true;
}

/* The change that adds the fleet's admin, if it has one yet, in an array. */
static HD_WAITS json_t *fetch_admin(HdFleet *fleet, HdDatabase *database, const char *home,
                                    GError **error) {
    g_autoptr(json_t) admins =
        hd_postgres_query(fleet->postgres, error,
                          "SELECT " CHANGE_COLUMNS ", (SELECT last_value FROM record_versions) "
                          "FROM records WHERE name = 'identities' AND data ->> 'name' = $1",
                          "s", HD_ADMIN_NAME);
    if (!admins || !hd_identity_tables_migrate(database, error)) {
        return NULL;
    }
    const char *id = hd_row_text(json_object_get(json_array_get(admins, 0), "data"), "id");
    HdIdentity own;
    if (id && hd_identity_tables_find_identity(database, HD_ADMIN_NAME, &own) &&
        !g_str_equal(own.id.text, id)) {
        hd_error_set(error, HD_ERROR_CONFLICT,
                     "the home %s has identities that are not this fleet's: give an empty home, or "
                     "found a new fleet on this one with `hotdesk fleet init --home`",
                     home);
        return NULL;
    }
    return g_steal_pointer(&admins);
}

HD_WAITS bool hd_records_check_home(HdFleet *fleet, HdDatabase *database, const char *home,
                                    GError **error) {
    return hd_postgres_drop_rows(fetch_admin(fleet, database, home, error));
}

HD_WAITS HdRecords *hd_records_open(HdFleet *fleet, HdDatabase *database, const char *home,
                                    GError **error) {
    g_autoptr(json_t) admins = fetch_admin(fleet, database, home, error);
    if (!admins) {
        return NULL;
    }
    g_autoptr(HdRecords) records = g_new(HdRecords, 1);
    *records =
        (HdRecords){fleet->postgres, database, .writer = hd_id_new("wrt"), .has_changes = true};
    records->tables = hd_shared_tables_open(database, home, on_noted, records, error);
    if (!records->tables) {
        return NULL;
    }
    if (hd_shared_tables_followed(records->tables) >
        hd_row_integer(json_array_get(admins, 0), "last_value")) {
        hd_error_set(error, HD_ERROR_DAMAGED,
                     "the fleet's database is older than the home %s, as after a restore: put back "
                     "the right database, or start this worker with an empty home",
                     home);
        return NULL;
    }
    return hd_shared_tables_apply(records->tables, admins, error) ? g_steal_pointer(&records)
                                                                  : NULL;
}

void hd_records_free(HdRecords *records) {
    g_clear_pointer(&records->tables, hd_shared_tables_free);
    g_clear_error(&records->push.failure);
    g_clear_error(&records->follow.failure);
    g_free(records);
}

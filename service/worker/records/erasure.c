/* Erasure in a fleet. The destroyed keys are fleet-wide rows, and a worker that follows one erases
 * what it has of that id, however long it was away. */
#include "service/worker/records/private.h"

#include "identity/vault.h"
#include "provisioner/store/lineage.h"
#include "service/erasure/erasure.h"
#include "service/worker/replicas/replicas.h"

enum {
    WORKERS_PATIENCE_MS = 60000,
    RETRY_MS = 5000,
};

/* What the fleet's database has of the ids in $1, which may be a lost worker's. */
#define ERASED_RECORDS                                                                             \
    "WITH erased (id) AS (SELECT jsonb_array_elements_text($1)), found AS ("                       \
    "  SELECT records.* FROM records JOIN erased ON scope = erased.id AND scope <> ''"             \
    "  UNION SELECT records.* FROM records JOIN erased ON data ->> 'identity_id' = erased.id"      \
    "  UNION SELECT records.* FROM records JOIN erased ON data ->> 'desktop_id' = erased.id) "

/* A job outlives a desktop that it used, and loses only the rows about that. A deleted secret's
 * record would keep its name. */
static HD_WAITS bool sweep_fleet(HdRecords *records, const json_t *ids, GError **error) {
    return hd_postgres_run(records->postgres, error,
                           ERASED_RECORDS
                           ", scopes AS (SELECT scope FROM found"
                           "    WHERE name IN ('desktops', 'snapshots', 'recordings', 'jobs')),"
                           "  unlisted AS (DELETE FROM items WHERE id IN (TABLE scopes)"
                           "    OR id IN (TABLE erased) OR identity_id IN (TABLE erased)),"
                           "  unmetered AS (DELETE FROM usage WHERE identity_id IN (TABLE erased)) "
                           "DELETE FROM records WHERE scope IN (TABLE scopes)"
                           "  OR scope <> '' AND (name, key) IN (SELECT name, key FROM found)"
                           "  OR name = 'secrets' AND key::jsonb ->> 0 IN (TABLE erased)",
                           "j", ids);
}

/* It runs while the ids are still pending, so a worker that is killed does it again. */
static HD_WAITS bool erase_elsewhere(const GArray *ids, void *data, GError **error) {
    HdRecords *records = data;
    g_autoptr(json_t) json = hd_erasure_ids_to_json(ids);
    return hd_records_flush(records, error) && sweep_fleet(records, json, error) &&
           hd_replicas_erase(records->worker, json, error);
}

static HD_WAITS bool finish(HdRecords *records, GError **error) {
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&records->erasing);
    int64_t version = hd_shared_tables_followed(records->tables);
    return hd_erasure_finish(records->worker->api->eraser, error) &&
           hd_records_flush(records, error) &&
           hd_postgres_run(records->postgres, error,
                           "UPDATE workers SET erased = $2 WHERE name = $1", "si",
                           records->worker->name, version);
}

static HD_WAITS void keep_finishing(void *data) {
    HdRecords *records = data;
    for (;;) {
        while (!records->must_erase) {
            hd_condition_wait(&records->erasure_followed, HD_NO_DEADLINE);
        }
        records->must_erase = false;
        g_autoptr(GError) failure = NULL;
        if (!finish(records, &failure)) {
            g_warning("an erasure is unfinished, and will be tried again: %s", failure->message);
            records->must_erase = true;
            hd_task_sleep_ms(RETRY_MS);
        }
    }
}

void hd_records_finish_erasures(HdRecords *records) {
    records->must_erase = true;
    hd_condition_notify(&records->erasure_followed);
}

/* What all workers hold of it. This comes before the erasure, which deletes these records. */
static HD_WAITS json_t *list_elsewhere(HdRecords *records, const char *id, GError **error) {
    g_autoptr(GArray) ids = hd_lineage_descendants(records->database, id);
    g_autoptr(json_t) json = hd_erasure_ids_to_json(ids);
    return hd_postgres_query(records->postgres, error,
                             ERASED_RECORDS "SELECT name AS list, scope AS id, data ->> 'name' AS "
                                            "name FROM found WHERE name IN ('desktops', "
                                            "'snapshots', 'recordings') ORDER BY serial",
                             "j", json);
}

static void add_to_report(json_t *report, const json_t *elsewhere) {
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    size_t i;
    json_t *item;
    for (const char *const *list = HD_STRINGS("desktops", "snapshots", "recordings"); *list;
         list++) {
        json_array_foreach (json_object_get(report, *list), i, item) {
            const json_t *id = json_is_object(item) ? json_object_get(item, "id") : item;
            g_hash_table_insert(listed, (char *)json_string_value(id), item);
        }
    }
    json_array_foreach (elsewhere, i, item) {
        json_t *known = g_hash_table_lookup(listed, hd_row_text(item, "id"));
        const char *list = hd_row_text(item, "list");
        if (json_is_object(known)) {
            json_object_set(known, "name", json_object_get(item, "name"));
            json_object_set_new(known, "deleted", json_false());
        } else if (!known && !g_str_equal(list, "desktops")) {
            json_array_append(json_object_get(report, list), json_object_get(item, "id"));
        }
    }
}

static HD_WAITS bool await_workers(HdRecords *records, const char *id, GError **error) {
    g_autoptr(json_t) rows =
        hd_postgres_query(records->postgres, error,
                          "SELECT version FROM records WHERE name = 'destroyed_keys' AND key = "
                          "format('[\"%s\"]', $1::text)",
                          "s", id);
    int64_t version = hd_row_integer(json_array_get(rows, 0), "version");
    g_autofree char *late =
        rows ? hd_records_await_workers(records, "erased", version, WORKERS_PATIENCE_MS, error)
             : NULL;
    return late && (!*late || hd_fail(error, HD_ERROR_UNAVAILABLE,
                                      "these workers have not finished yet: %.500s", late));
}

static HD_WAITS json_t *erase_here(HdStep step, const char *id, GError **error) {
    HdRecords *records = step.worker->records;
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&records->erasing);
    g_autoptr(json_t) elsewhere =
        hd_records_catch_up(records, error) ? list_elsewhere(records, id, error) : NULL;
    json_t *report = elsewhere ? hd_records_change_fleet(step, error) : NULL;
    if (report) {
        add_to_report(report, elsewhere);
    }
    return report;
}

HD_WAITS json_t *hd_records_erase(HdStep step, GError **error) {
    HdRecords *records = step.worker->records;
    const char *id = step.context->id ? step.context->id : step.context->identity.id.text;
    g_autoptr(json_t) report = erase_here(step, id, error);
    if (hd_vault_is_destroyed(step.context->api->identities, id)) {
        /* The task finishes what may have failed, and says that this worker is done. */
        hd_records_catch_up(records, NULL);
        hd_records_finish_erasures(records);
    }
    if (report && !json_is_true(json_object_get(report, "dry_run")) &&
        !await_workers(records, id, error)) {
        g_prefix_error(error, "the erasure has begun, and goes on by itself: ");
        return NULL;
    }
    return g_steal_pointer(&report);
}

void hd_records_start_erasing(HdRecords *records) {
    hd_eraser_extend(records->worker->api->eraser, erase_elsewhere, records);
    records->must_erase = true;
    hd_task_start(keep_finishing, records);
}

#include "provisioner/store/tables.h"

#include "identity/authorize.h"
#include "identity/legal_hold.h"
#include "provisioner/store/disposal.h"
#include "provisioner/store/lineage.h"
#include "snapshots/state.h"

static const char *const migrations[] = {
    /* Every desktop is held in memory, so its row needs no columns to search by. */
    "CREATE TABLE desktops ("
    "  id TEXT PRIMARY KEY, identity_id TEXT NOT NULL, name TEXT NOT NULL,"
    "  created_ms INTEGER NOT NULL, record TEXT NOT NULL, UNIQUE (identity_id, name)) STRICT;"
    "CREATE TABLE snapshots ("
    "  position INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,"
    "  identity_id TEXT NOT NULL, desktop_id TEXT NOT NULL, parent_id TEXT NOT NULL,"
    "  label TEXT NOT NULL, image TEXT NOT NULL, bytes INTEGER NOT NULL, pause_us INTEGER NOT NULL,"
    "  method INTEGER NOT NULL, created_ms INTEGER NOT NULL, expires_ms INTEGER NOT NULL"
    ") STRICT;"
    "CREATE INDEX snapshots_by_identity ON snapshots (identity_id, position, bytes);"
    "CREATE INDEX snapshots_by_desktop ON snapshots (desktop_id);"
    "CREATE INDEX snapshots_by_parent ON snapshots (parent_id);"
    "CREATE INDEX snapshots_by_expiry ON snapshots (expires_ms) WHERE expires_ms > 0;"
    "CREATE TABLE quotas ("
    "  identity_id TEXT PRIMARY KEY, desktops INTEGER NOT NULL, snapshots INTEGER NOT NULL,"
    "  snapshot_bytes INTEGER NOT NULL) STRICT",
    /* Version 1 stored only a state's reason, in these words. */
    "UPDATE desktops SET record = json_set(record, '$.booting', record ->> 'state' = 'starting',"
    "  '$.cause', (SELECT CASE"
    "    WHEN reason = '' THEN ''"
    "    WHEN reason = 'the guest is booting' THEN 'booting'"
    "    WHEN reason = 'it was idle' THEN 'idle'"
    "    WHEN reason = 'its identity is frozen' THEN 'frozen'"
    "    WHEN reason = 'its identity''s running time is spent' THEN 'budget_spent'"
    "    WHEN reason = 'the guest shut down' THEN 'shut_down'"
    "    WHEN reason = 'it was powered off' THEN 'powered_off'"
    "    WHEN reason LIKE 'the host''s disk is full%' THEN 'disk_full'"
    "    WHEN reason LIKE 'it was lost while%' THEN 'lost'"
    "    WHEN reason LIKE 'the guest''s desktop was not ready%' THEN 'boot_failed'"
    "    WHEN reason LIKE 'it was % when its home was backed up' THEN 'backup'"
    "    WHEN record ->> 'state' = 'suspended' THEN 'resume_failed'"
    "    ELSE 'crashed' END FROM (SELECT record ->> 'reason' AS reason)));"
    "ALTER TABLE quotas ADD COLUMN disk_bytes INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE quotas ADD COLUMN memory_bytes INTEGER NOT NULL DEFAULT 0",
    NULL,
};

bool hd_tables_migrate(HdDatabase *database, GError **error) {
    return hd_database_migrate(database, "provisioner", migrations, error) &&
           hd_lineage_migrate(database, error) && hd_disposable_migrate(database, error);
}

bool hd_tables_put_desktop(HdDatabase *database, const HdDesktopRecord *record,
                           const GArray *layers, GError **error) {
    g_autoptr(json_t) json = hd_desktop_record_to_json(record);
    json_object_set_new(json, "layers", hd_layers_to_json(layers));
    g_autofree char *text = hd_json_dump(json);
    return hd_database_run(database, error,
                           "INSERT INTO desktops VALUES (?, ?, ?, ?, ?) "
                           "ON CONFLICT (id) DO UPDATE SET record = excluded.record",
                           "sssis", record->id.text, record->identity_id.text, record->name,
                           record->created_ms, text);
}

bool hd_tables_remove_desktop(HdDatabase *database, const char *id, GError **error) {
    return hd_database_run(database, error, "DELETE FROM desktops WHERE id = ?", "s", id) &&
           hd_disposable_add(database, id, error);
}

json_t *hd_tables_get_desktop(HdDatabase *database, const char *id) {
    g_autoptr(HdQuery) query =
        hd_database_query(database, "SELECT record FROM desktops WHERE id = ?", "s", id);
    const char *text = hd_query_next(query) ? hd_query_text(query, 0) : "";
    return hd_json_parse(text, strlen(text), NULL);
}

HdId hd_tables_owner(HdDatabase *database, const char *id) {
    g_autoptr(HdQuery) query =
        hd_database_query(database,
                          "SELECT identity_id FROM desktops WHERE id = ?1 UNION ALL "
                          "SELECT identity_id FROM snapshots WHERE id = ?1 UNION ALL "
                          "SELECT identity_id FROM committed_images WHERE state_id = ?1",
                          "s", id);
    return hd_id_from(hd_query_next(query) ? hd_query_text(query, 0) : NULL);
}

bool hd_tables_each_desktop(HdDatabase *database, HdDesktopRow row, void *data, GError **error) {
    g_autoptr(HdQuery) query =
        hd_database_query(database, "SELECT id, record FROM desktops ORDER BY created_ms, id", "");
    while (hd_query_next(query)) {
        const char *text = hd_query_text(query, 1);
        g_autoptr(json_t) json = hd_json_parse(text, strlen(text), error);
        g_autoptr(GArray) layers =
            json ? hd_layers_from_json(json_object_get(json, "layers"), error) : NULL;
        HdDesktopRecord record;
        if (!layers || !hd_desktop_record_from_json(json, &record, error) ||
            !row(&record, layers, data, error)) {
            g_prefix_error(error, "cannot read the record of %s: ", hd_query_text(query, 0));
            return false;
        }
    }
    return true;
}

#define SNAPSHOT_COLUMNS                                                                           \
    "id, identity_id, desktop_id, parent_id, label, image, bytes, pause_us, method, "              \
    "created_ms, expires_ms"
#define SELECT_SNAPSHOTS "SELECT " SNAPSHOT_COLUMNS ", position FROM snapshots "

static HdSnapshot read_snapshot(HdQuery *query) {
    HdSnapshot snapshot = {
        .id = hd_id_from(hd_query_text(query, 0)),
        .identity_id = hd_id_from(hd_query_text(query, 1)),
        .desktop_id = hd_id_from(hd_query_text(query, 2)),
        .parent_id = hd_id_from(hd_query_text(query, 3)),
        .bytes = hd_query_int(query, 6),
        .pause_us = hd_query_int(query, 7),
        .method = (HdMethod)hd_query_int(query, 8),
        .created_ms = hd_query_int(query, 9),
        .expires_ms = hd_query_int(query, 10),
    };
    g_strlcpy(snapshot.label, hd_query_text(query, 4), sizeof snapshot.label);
    g_strlcpy(snapshot.image, hd_query_text(query, 5), sizeof snapshot.image);
    return snapshot;
}

/* Takes `query`. */
static GArray *read_snapshots(HdQuery *query, int64_t *last) {
    GArray *snapshots = g_array_new(FALSE, FALSE, sizeof(HdSnapshot));
    while (hd_query_next(query)) {
        HdSnapshot snapshot = read_snapshot(query);
        g_array_append_val(snapshots, snapshot);
        if (last) {
            *last = hd_query_int(query, 11);
        }
    }
    hd_query_free(query);
    return snapshots;
}

bool hd_tables_add_snapshot(HdDatabase *database, const HdSnapshot *snapshot, GError **error) {
    return hd_database_run(database, error,
                           "INSERT INTO snapshots (" SNAPSHOT_COLUMNS
                           ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                           "ssssssiiiii", snapshot->id.text, snapshot->identity_id.text,
                           snapshot->desktop_id.text, snapshot->parent_id.text, snapshot->label,
                           snapshot->image, snapshot->bytes, snapshot->pause_us,
                           (int64_t)snapshot->method, snapshot->created_ms, snapshot->expires_ms) &&
           hd_disposable_remove(database, snapshot->id.text, error);
}

bool hd_tables_get_snapshot(HdDatabase *database, const char *id, HdSnapshot *snapshot) {
    g_autoptr(HdQuery) query =
        hd_database_query(database, SELECT_SNAPSHOTS "WHERE id = ?", "s", id);
    if (!hd_query_next(query)) {
        return false;
    }
    *snapshot = read_snapshot(query);
    return true;
}

bool hd_tables_remove_snapshot(HdDatabase *database, const HdSnapshot *snapshot, GError **error) {
    hd_database_begin(database);
    bool ok =
        hd_database_run(database, error, "UPDATE snapshots SET parent_id = ? WHERE parent_id = ?",
                        "ss", snapshot->parent_id.text, snapshot->id.text) &&
        hd_database_run(database, error, "DELETE FROM snapshots WHERE id = ?", "s",
                        snapshot->id.text) &&
        hd_database_run(database, error,
                        "UPDATE desktops SET record = json_set(record, '$.snapshot', ?1) "
                        "WHERE instr(record, ?2) AND record ->> 'snapshot' = ?2",
                        "ss", snapshot->parent_id.text, snapshot->id.text) &&
        hd_disposable_add(database, snapshot->id.text, error);
    return hd_database_end(database, ok, error);
}

GArray *hd_tables_list_snapshots(HdDatabase *database, const HdSnapshotFilter *filter,
                                 int64_t *last) {
    return read_snapshots(
        hd_database_query(
            database,
            SELECT_SNAPSHOTS
            "WHERE (?1 IS NULL OR identity_id = ?1) AND (?6 IS NULL OR label = ?6) AND "
            "(?2 IS NULL OR desktop_id = ?2) AND position > ?3 AND " HD_SQL_VISIBLE(
                "?5") " ORDER BY position LIMIT ?4",
            "ssiiss", filter->identity_id, filter->desktop_id, filter->after,
            (int64_t)filter->limit, filter->visible_ids, filter->label),
        last);
}

GArray *hd_tables_expired_snapshots(HdDatabase *database, int64_t now_ms) {
    return read_snapshots(
        hd_database_query(database,
                          SELECT_SNAPSHOTS
                          "WHERE expires_ms > 0 AND expires_ms <= ? AND " HD_SQL_NOT_HELD
                          " LIMIT 1000",
                          "i", now_ms),
        NULL);
}

GArray *hd_tables_surplus_snapshots(HdDatabase *database, const char *desktop_id, int64_t keep) {
    return read_snapshots(hd_database_query(database,
                                            SELECT_SNAPSHOTS
                                            "WHERE desktop_id = ? AND label = '' "
                                            "ORDER BY position DESC LIMIT 1000 OFFSET ?",
                                            "si", desktop_id, keep),
                          NULL);
}

void hd_tables_get_quota(HdDatabase *database, const char *identity_id, HdQuota *quota) {
    g_autoptr(HdQuery) query =
        hd_database_query(database,
                          "SELECT desktops, snapshots, snapshot_bytes, disk_bytes, memory_bytes "
                          "FROM quotas WHERE identity_id = ?",
                          "s", identity_id);
    if (hd_query_next(query)) {
        *quota = (HdQuota){hd_query_int(query, 0), hd_query_int(query, 1), hd_query_int(query, 2),
                           hd_query_int(query, 3), hd_query_int(query, 4)};
    }
}

bool hd_tables_put_quota(HdDatabase *database, const char *identity_id, const HdQuota *quota,
                         GError **error) {
    return hd_database_run(database, error, "REPLACE INTO quotas VALUES (?, ?, ?, ?, ?, ?)",
                           "siiiii", identity_id, quota->desktops, quota->snapshots,
                           quota->snapshot_bytes, quota->disk_bytes, quota->memory_bytes);
}

void hd_tables_count_snapshots(HdDatabase *database, const char *identity_id, HdQuota *used) {
    g_autoptr(HdQuery) query = hd_database_query(
        database, "SELECT count(*), sum(bytes) FROM snapshots WHERE identity_id = ?", "s",
        identity_id);
    hd_query_next(query);
    used->snapshots = hd_query_int(query, 0);
    used->snapshot_bytes = hd_query_int(query, 1);
}

void hd_tables_count_all_snapshots(HdDatabase *database, HdQuota *used) {
    g_autoptr(HdQuery) query =
        hd_database_query(database, "SELECT count(*), sum(bytes) FROM snapshots", "");
    hd_query_next(query);
    *used =
        (HdQuota){.snapshots = hd_query_int(query, 0), .snapshot_bytes = hd_query_int(query, 1)};
}

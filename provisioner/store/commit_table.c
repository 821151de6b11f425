#include "provisioner/store/commit_table.h"

static const char *const migrations[] = {
    "CREATE TABLE committed_images ("
    "  name TEXT PRIMARY KEY, version TEXT NOT NULL, identity_id TEXT NOT NULL,"
    "  desktop_id TEXT NOT NULL, state_id TEXT NOT NULL UNIQUE, base_image TEXT NOT NULL,"
    "  base_version TEXT NOT NULL, keyboard TEXT NOT NULL, screen_width INTEGER NOT NULL,"
    "  screen_height INTEGER NOT NULL, hardware TEXT NOT NULL, bytes INTEGER NOT NULL,"
    "  created_ms INTEGER NOT NULL) STRICT;"
    "CREATE INDEX committed_images_by_identity ON committed_images (identity_id, bytes);"
    "CREATE TABLE image_grants ("
    "  image TEXT NOT NULL REFERENCES committed_images ON DELETE CASCADE,"
    "  identity_id TEXT NOT NULL, PRIMARY KEY (image, identity_id)) STRICT",
    NULL,
};

bool hd_commit_table_migrate(HdDatabase *database, GError **error) {
    return hd_database_migrate(database, "images", migrations, error);
}

#define CHANGING_COLUMNS                                                                           \
    "version, identity_id, desktop_id, state_id, base_image, base_version, keyboard, "             \
    "screen_width, screen_height, hardware, bytes, created_ms"
#define CHANGING_VALUES "?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13"
#define SELECT_COMMITS "SELECT name, " CHANGING_COLUMNS " FROM committed_images "

bool hd_commit_table_put(HdDatabase *database, const HdCommit *commit, GError **error) {
    g_autoptr(json_t) description = hd_hardware_to_json(&commit->hardware);
    g_autofree char *hardware = hd_json_dump(description);
    return hd_database_run(
        database, error,
        "INSERT INTO committed_images (name, " CHANGING_COLUMNS ") VALUES (?1, " CHANGING_VALUES
        ") ON CONFLICT (name) DO UPDATE SET (" CHANGING_COLUMNS ") = (" CHANGING_VALUES ")",
        "ssssssssiisii", commit->label.name, commit->label.version, commit->identity_id.text,
        commit->desktop_id.text, commit->state_id.text, commit->base_image, commit->base_version,
        commit->settings.keyboard, (int64_t)commit->settings.screen_width,
        (int64_t)commit->settings.screen_height, hardware, commit->bytes, commit->created_ms);
}

static HdCommit read_commit(HdQuery *query) {
    HdCommit commit = {
        .identity_id = hd_id_from(hd_query_text(query, 2)),
        .desktop_id = hd_id_from(hd_query_text(query, 3)),
        .state_id = hd_id_from(hd_query_text(query, 4)),
        .settings.screen_width = (int)hd_query_int(query, 8),
        .settings.screen_height = (int)hd_query_int(query, 9),
        .bytes = hd_query_int(query, 11),
        .created_ms = hd_query_int(query, 12),
    };
    g_strlcpy(commit.label.name, hd_query_text(query, 0), sizeof commit.label.name);
    g_strlcpy(commit.label.version, hd_query_text(query, 1), sizeof commit.label.version);
    g_strlcpy(commit.base_image, hd_query_text(query, 5), sizeof commit.base_image);
    g_strlcpy(commit.base_version, hd_query_text(query, 6), sizeof commit.base_version);
    g_strlcpy(commit.settings.keyboard, hd_query_text(query, 7), sizeof commit.settings.keyboard);
    const char *text = hd_query_text(query, 10);
    g_autoptr(json_t) hardware = hd_json_parse(text, strlen(text), NULL);
    hd_hardware_from_json(hardware, &commit.hardware, NULL);
    return commit;
}

bool hd_commit_table_get(HdDatabase *database, const char *name, HdCommit *commit) {
    g_autoptr(HdQuery) query =
        hd_database_query(database, SELECT_COMMITS "WHERE name = ?", "s", name);
    if (!hd_query_next(query)) {
        return false;
    }
    *commit = read_commit(query);
    return true;
}

bool hd_commit_table_remove(HdDatabase *database, const char *name, GError **error) {
    return hd_database_run(database, error, "DELETE FROM committed_images WHERE name = ?", "s",
                           name);
}

GArray *hd_commit_table_list(HdDatabase *database, const char *id) {
    g_autoptr(HdQuery) query = hd_database_query(
        database,
        SELECT_COMMITS "WHERE ?1 IS NULL OR ?1 IN (identity_id, desktop_id) ORDER BY name", "s",
        id);
    GArray *commits = g_array_new(FALSE, FALSE, sizeof(HdCommit));
    while (hd_query_next(query)) {
        HdCommit commit = read_commit(query);
        g_array_append_val(commits, commit);
    }
    return commits;
}

bool hd_commit_table_has_state(HdDatabase *database, const char *state_id) {
    g_autoptr(HdQuery) query = hd_database_query(
        database, "SELECT 1 FROM committed_images WHERE state_id = ?", "s", state_id);
    return hd_query_next(query);
}

void hd_commit_table_count(HdDatabase *database, const char *identity_id, HdQuota *used) {
    g_autoptr(HdQuery) query = hd_database_query(
        database, "SELECT count(*), sum(bytes) FROM committed_images WHERE identity_id = ?", "s",
        identity_id);
    hd_query_next(query);
    used->snapshots += hd_query_int(query, 0);
    used->snapshot_bytes += hd_query_int(query, 1);
}

bool hd_commit_table_set_grant(HdDatabase *database, const char *name, const char *identity_id,
                               bool granted, GError **error) {
    return hd_database_run(database, error,
                           granted ? "INSERT OR IGNORE INTO image_grants VALUES (?, ?)"
                                   : "DELETE FROM image_grants WHERE image = ? AND identity_id = ?",
                           "ss", name, identity_id);
}

bool hd_commit_table_has_grant(HdDatabase *database, const char *name, const char *identity_id) {
    g_autoptr(HdQuery) query = hd_database_query(
        database, "SELECT 1 FROM image_grants WHERE image = ? AND identity_id = ?", "ss", name,
        identity_id);
    return hd_query_next(query);
}

GArray *hd_commit_table_grants(HdDatabase *database, const char *name) {
    g_autoptr(HdQuery) query = hd_database_query(
        database, "SELECT identity_id FROM image_grants WHERE image = ? ORDER BY rowid", "s", name);
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(HdId));
    while (hd_query_next(query)) {
        HdId id = hd_id_from(hd_query_text(query, 0));
        g_array_append_val(ids, id);
    }
    return ids;
}

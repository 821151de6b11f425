#include "provisioner/store/lineage.h"

#include "identity/vault.h"
#include "provisioner/store/record.h"

static const char *const migrations[] = {
    "CREATE TABLE lineage ("
    "  id TEXT NOT NULL, parent_id TEXT NOT NULL, PRIMARY KEY (id, parent_id)"
    ") STRICT, WITHOUT ROWID;"
    "CREATE INDEX lineage_by_parent ON lineage (parent_id)",
    NULL,
};

bool hd_lineage_migrate(HdDatabase *database, GError **error) {
    return hd_database_migrate(database, "lineage", migrations, error);
}

bool hd_lineage_add(HdDatabase *database, HdIdentityStore *identities, const char *id,
                    const char *parent_id, GError **error) {
    if (hd_vault_is_destroyed(identities, parent_id)) {
        return hd_fail(error, HD_ERROR_NOT_FOUND, "%s was erased", parent_id);
    }
    return !*parent_id || g_str_equal(id, parent_id) ||
           hd_database_run(database, error, "INSERT OR IGNORE INTO lineage VALUES (?, ?)", "ss", id,
                           parent_id);
}

GArray *hd_query_ids(HdQuery *query) {
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(HdId));
    while (hd_query_next(query)) {
        HdId id = hd_id_from(hd_query_text(query, 0));
        g_array_append_val(ids, id);
    }
    hd_query_free(query);
    return ids;
}

HdId hd_lineage_owner(HdDatabase *database, const char *id) {
    g_autoptr(HdQuery) query = hd_database_query(
        database, "SELECT parent_id FROM lineage WHERE id = ? AND parent_id GLOB 'idn_*'", "s", id);
    return hd_id_from(hd_query_next(query) ? hd_query_text(query, 0) : NULL);
}

GArray *hd_lineage_parents(HdDatabase *database, const char *id) {
    return hd_query_ids(
        hd_database_query(database, "SELECT parent_id FROM lineage WHERE id = ?", "s", id));
}

bool hd_lineage_forget_owner(HdDatabase *database, const char *id, GError **error) {
    return hd_database_run(database, error,
                           "DELETE FROM lineage WHERE id = ? AND parent_id GLOB 'idn_*'", "s", id);
}

/* Restores can make circles, which UNION ends. */
GArray *hd_lineage_descendants(HdDatabase *database, const char *id) {
    return hd_query_ids(hd_database_query(
        database,
        "WITH RECURSIVE found (id) AS (SELECT ? UNION "
        "  SELECT lineage.id FROM lineage JOIN found ON parent_id = found.id) SELECT id FROM found",
        "s", id));
}

bool hd_lineage_descends(HdDatabase *database, const char *id, const char *ancestor_id) {
    g_autoptr(HdQuery) query = hd_database_query(
        database,
        "WITH RECURSIVE found (id) AS (SELECT ? UNION "
        "  SELECT parent_id FROM lineage JOIN found USING (id)) SELECT 1 FROM found WHERE id = ?",
        "ss", id, ancestor_id);
    return hd_query_next(query);
}

HdId hd_lineage_of_state(HdDatabase *database, const HdState *state) {
    HdNotes notes = {0};
    hd_notes_from_json(state->notes, &notes, NULL);
    return *hd_lineage_owner(database, state->id.text).text ? state->id : notes.desktop_id;
}

bool hd_lineage_add_import(HdDatabase *database, HdIdentityStore *identities, const char *id,
                           const char *owner_id, const char *desktop_id, GError **error) {
    bool has_source =
        hd_id_is_valid(desktop_id, "dsk") && !hd_vault_is_destroyed(identities, desktop_id);
    return hd_lineage_add(database, identities, id, owner_id, error) &&
           (!has_source || hd_lineage_add(database, identities, id, desktop_id, error));
}

bool hd_lineage_forget(HdDatabase *database, const char *id, GError **error) {
    return hd_database_run(database, error, "DELETE FROM lineage WHERE id = ?", "s", id);
}

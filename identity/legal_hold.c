#include "identity/legal_hold.h"

#include "identity/store_private.h"

static const char *const migrations[] = {
    "CREATE TABLE legal_holds ("
    "  subject_id TEXT PRIMARY KEY, owner_id TEXT NOT NULL, reason TEXT NOT NULL,"
    "  placed_ms INTEGER NOT NULL) STRICT",
    NULL,
};

#define SELECT_HOLDS                                                                               \
    "SELECT subject_id, name, nullif(subject_id, owner_id), reason, placed_ms "                    \
    "FROM legal_holds LEFT JOIN identities ON id = owner_id "

bool hd_legal_hold_migrate(HdDatabase *database, GError **error) {
    return hd_database_migrate(database, "legal_holds", migrations, error);
}

static json_t *next_hold(HdQuery *query) {
    if (!hd_query_next(query)) {
        return NULL;
    }
    return json_pack("{s:s, s:s?, s:s?, s:o, s:o}", "id", hd_query_text(query, 0), "identity",
                     hd_query_text(query, 1), "desktop", hd_query_text(query, 2), "reason",
                     hd_json_text_or_null(hd_query_text(query, 3)), "placed_at",
                     hd_json_time(hd_query_int(query, 4)));
}

json_t *hd_legal_hold_show(HdIdentityStore *store, const char *id) {
    g_autoptr(HdQuery) query =
        hd_database_query(store->database, SELECT_HOLDS "WHERE subject_id = ?", "s", id);
    return next_hold(query);
}

json_t *hd_legal_hold_list(HdIdentityStore *store, int limit, const char *cursor) {
    g_autoptr(HdQuery) query = hd_database_query(
        store->database, SELECT_HOLDS "WHERE subject_id > ? ORDER BY subject_id LIMIT ?", "si",
        cursor ? cursor : "", (int64_t)limit + 1);
    json_t *items = json_array();
    for (json_t *hold; (hold = next_hold(query));) {
        json_array_append_new(items, hold);
    }
    return hd_page_new(items, limit, "id");
}

json_t *hd_legal_hold_place(HdIdentityStore *store, HdTarget target, const char *reason,
                            int64_t now_ms, GError **error) {
    const char *id = target.desktop_id ? target.desktop_id : target.owner_id;
    if (hd_vault_is_destroyed(store, id)) {
        hd_error_set(error, HD_ERROR_CONFLICT, "%s is being erased, and that cannot be undone", id);
        return NULL;
    }
    return hd_database_run(store->database, error,
                           "INSERT INTO legal_holds VALUES (?, ?, ?, ?) "
                           "ON CONFLICT DO UPDATE SET reason = excluded.reason",
                           "sssi", id, target.owner_id, reason, now_ms)
               ? hd_legal_hold_show(store, id)
               : NULL;
}

bool hd_legal_hold_release(HdIdentityStore *store, const char *id, GError **error) {
    return hd_database_run(store->database, error, "DELETE FROM legal_holds WHERE subject_id = ?",
                           "s", id) &&
           (hd_database_changes(store->database) > 0 ||
            hd_fail(error, HD_ERROR_NOT_FOUND,
                    "it has no legal hold of its own: `hotdesk hold list` shows those there are"));
}

/* The reason is the admin's, and is not told to the agent. */
bool hd_legal_hold_check(HdIdentityStore *store, HdTarget target, GError **error) {
    g_autoptr(HdQuery) query = hd_database_query(
        store->database, "SELECT subject_id FROM legal_holds WHERE subject_id IN (?, ?)", "ss",
        target.owner_id, target.desktop_id);
    if (!hd_query_next(query)) {
        return true;
    }
    bool is_owners = g_str_equal(hd_query_text(query, 0), target.owner_id);
    return hd_fail(error, HD_ERROR_LEGAL_HOLD,
                   "%s %s is under a legal hold, so nothing of it is destroyed until the admin "
                   "releases that",
                   is_owners ? "the identity" : "the desktop", hd_query_text(query, 0));
}

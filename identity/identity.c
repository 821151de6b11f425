#include "identity/identity.h"

#include "common/file.h"
#include "common/home.h"
#include "identity/store_private.h"
#include "identity/tables.h"

const char *hd_identity_kind_name(HdIdentityKind kind) {
    static const char *const names[] = {
        [HD_IDENTITY_AGENT] = "agent",
        [HD_IDENTITY_OPERATOR] = "operator",
        [HD_IDENTITY_ADMIN] = "admin",
    };
    return names[kind];
}

char *hd_identity_directory(HdIdentityStore *store, const char *id) {
    g_assert(hd_id_is_valid(id, "idn"));
    return hd_home_path(store->home, HD_HOME_IDENTITIES, id);
}

bool hd_identity_create(HdIdentityStore *store, HdIdentityKind kind, const char *name,
                        int64_t now_ms, HdIdentity *identity, GError **error) {
    HdIdentity other;
    if (!hd_name_check(name, kind == HD_IDENTITY_OPERATOR ? "operator name" : "identity name",
                       error)) {
        return false;
    }
    if (hd_identity_tables_find_identity(store->database, name, &other)) {
        return hd_fail(
            error, HD_ERROR_CONFLICT,
            "the name \"%s\" is taken by an %s: choose another, or add a key to that one", name,
            hd_identity_kind_name(other.kind));
    }
    *identity = (HdIdentity){.id = hd_id_new("idn"), .kind = kind, .created_ms = now_ms};
    g_strlcpy(identity->name, name, sizeof identity->name);

    /* The row comes last, so that there is never an identity without its data key. */
    g_autofree char *directory = hd_identity_directory(store, identity->id.text);
    g_autofree char *parent = g_path_get_dirname(directory);
    bool ok = hd_directory_make(directory, error) &&
              hd_vault_create_data_key(store, identity->id.text, error) &&
              hd_file_sync(parent, error) &&
              hd_identity_tables_add_identity(store->database, identity, error);
    if (!ok) {
        hd_file_remove(directory, NULL);
    }
    return ok;
}

bool hd_identity_find(HdIdentityStore *store, HdIdentityKind kind, const char *name,
                      HdIdentity *identity, GError **error) {
    return (hd_identity_tables_find_identity(store->database, name, identity) &&
            identity->kind == kind) ||
           hd_fail(error, HD_ERROR_NOT_FOUND, "there is no %s named \"%.80s\"",
                   kind == HD_IDENTITY_OPERATOR ? "operator" : "identity", name);
}

bool hd_identity_get(HdIdentityStore *store, const char *id, HdIdentity *identity, GError **error) {
    return hd_identity_tables_get_identity(store->database, id, identity) ||
           hd_fail(error, HD_ERROR_NOT_FOUND, "there is no identity %.80s", id);
}

bool hd_identity_remove(HdIdentityStore *store, const HdIdentity *identity, GError **error) {
    if (identity->kind == HD_IDENTITY_ADMIN) {
        return hd_fail(error, HD_ERROR_FORBIDDEN, "the admin cannot be removed");
    }
    g_autofree char *directory = hd_identity_directory(store, identity->id.text);
    g_autofree char *parent = g_path_get_dirname(directory);
    return hd_vault_destroy_data_key(store, identity->id.text, error) &&
           hd_file_remove(directory, error) && hd_file_sync(parent, error) &&
           hd_identity_tables_remove_identity(store->database, identity->id.text, error);
}

json_t *hd_identity_to_json(const HdIdentity *identity) {
    return json_pack("{s:s, s:s, s:s, s:o}", "id", identity->id.text, "kind",
                     hd_identity_kind_name(identity->kind), "name", identity->name, "created_at",
                     hd_json_time(identity->created_ms));
}

json_t *hd_identity_list(HdIdentityStore *store, HdIdentityKind kind, int limit,
                         const char *cursor) {
    limit = CLAMP(limit, 1, HD_PAGE_MAX_ITEMS);
    g_autoptr(GArray) identities =
        hd_identity_tables_list_identities(store->database, kind, cursor, limit + 1);
    json_t *items = json_array();
    for (unsigned i = 0; i < identities->len; i++) {
        json_array_append_new(items,
                              hd_identity_to_json(&g_array_index(identities, HdIdentity, i)));
    }
    return hd_page_new(items, limit, "name");
}

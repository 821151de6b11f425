#include "identity/url_list.h"

#include "identity/store_private.h"

#include <inttypes.h>

/* A URL ends with its key. The rows that begin with sig_ are of URLs that were signed offline. */
#define SELECT_URLS                                                                                \
    "SELECT urls.rowid, urls.id, desktop_id, scope, holder, kind, name, key_id, urls.created_ms, " \
    "  min(urls.expires_ms, coalesce(nullif(keys.expires_ms, 0), urls.expires_ms)) AS ends_ms, "   \
    "  port "                                                                                      \
    "FROM urls JOIN keys ON keys.id = key_id JOIN identities ON identities.id = identity_id "      \
    "WHERE desktop_id IN (SELECT value FROM json_each(?)) AND urls.rowid < ? "                     \
    "  AND urls.id GLOB 'url_*' AND NOT revoked AND keys.revoked_ms = 0 "                          \
    "  AND (ends_ms > ? OR urls.id IN (SELECT key FROM json_each(?))) "                            \
    "ORDER BY urls.rowid DESC LIMIT ?"

static json_t *url_to_json(HdQuery *query, const json_t *connections) {
    const char *id = hd_query_text(query, 1);
    int64_t port = hd_query_int(query, 10);
    return json_pack(
        "{s:s, s:s, s:s?, s:o, s:{s:s, s:s, s:s}, s:o, s:o, s:I, s:o}", "id", id, "desktop",
        hd_query_text(query, 2), "scope", hd_scope_name((HdScope)hd_query_int(query, 3)), "holder",
        hd_json_text_or_null(hd_query_text(query, 4)), "signed_by", "kind",
        hd_identity_kind_name((HdIdentityKind)hd_query_int(query, 5)), "name",
        hd_query_text(query, 6), "key_id", hd_query_text(query, 7), "created_at",
        hd_json_time(hd_query_int(query, 8)), "expires_at", hd_json_time(hd_query_int(query, 9)),
        "connections", json_integer_value(json_object_get(connections, id)), "port",
        port ? json_integer(port) : json_null());
}

json_t *hd_url_list(HdIdentityStore *store, HdUrlFilter filter, int64_t now_ms) {
    g_autofree char *desktops = hd_json_dump(filter.desktop_ids);
    g_autofree char *connected = hd_json_dump(filter.connections);
    g_autoptr(HdQuery) query = hd_database_query(store->database, SELECT_URLS, "siisi", desktops,
                                                 filter.cursor ? filter.cursor : G_MAXINT64, now_ms,
                                                 connected, (int64_t)filter.limit + 1);
    json_t *items = json_array();
    int64_t last = 0;
    bool has_more = hd_query_next(query);
    for (int i = 0; has_more && i < filter.limit; i++) {
        last = hd_query_int(query, 0);
        json_array_append_new(items, url_to_json(query, filter.connections));
        has_more = hd_query_next(query);
    }
    return json_pack("{s:o, s:o}", "items", items, "next",
                     has_more ? json_sprintf("%" PRId64, last) : json_null());
}

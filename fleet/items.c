#include "fleet/items.h"

#include "common/clock.h"

enum {
    RETRY_MS = 1000
};

HD_WAITS bool hd_items_find(HdPostgres *postgres, const char *id, HdItem *item, GError **error) {
    g_autoptr(json_t) rows = hd_postgres_query(
        postgres, error, "SELECT identity_id, worker, epoch, is_moving FROM items WHERE id = $1",
        "s", id);
    const char *identity_id, *worker;
    json_int_t epoch;
    int is_moving;
    if (json_unpack(rows, "[{s:s, s:s, s:I, s:b}]", "identity_id", &identity_id, "worker", &worker,
                    "epoch", &epoch, "is_moving", &is_moving) != 0) {
        return rows && hd_fail(error, HD_ERROR_NOT_FOUND, "no worker has %.80s", id);
    }
    *item = (HdItem){hd_id_from(id), hd_id_from(identity_id), .epoch = epoch, is_moving};
    g_strlcpy(item->worker, worker, sizeof item->worker);
    return true;
}

HD_WAITS char *hd_items_place(HdPostgres *postgres, HdPlacement placement, GError **error) {
    g_autoptr(json_t) excluded = json_array();
    for (const char *const *name = placement.excluded; name && *name; name++) {
        json_array_append_new(excluded, json_string(*name));
    }
    g_autoptr(json_t) rows =
        hd_postgres_query(postgres, error, "SELECT place_desktop($1, $2, $3, $4) AS name", "ssji",
                          placement.image || placement.snapshot_id ? placement.image : "desktop",
                          placement.snapshot_id, excluded, (int64_t)placement.needs_room);
    const char *name = hd_row_text(json_array_get(rows, 0), "name");
    if (rows && !name) {
        hd_error_set(error, HD_ERROR_UNAVAILABLE,
                     "no worker is ready for this desktop: try again shortly");
        hd_error_set_retry_ms(error, RETRY_MS);
    }
    return g_strdup(name);
}

#define LIST(comparison, order)                                                                    \
    "SELECT position, identity_id, worker, document FROM items WHERE kind = $1"                    \
    "  AND ($2::text IS NULL OR identity_id = $2) AND ($3::jsonb IS NULL OR $3 ? identity_id)"     \
    "  AND ($4::jsonb IS NULL OR tags @> $4) AND ($5::bigint = 0 OR position " comparison " $5)"   \
    "  AND listed_until_ms > $6 ORDER BY position " order " LIMIT $7"

HD_WAITS json_t *hd_items_list(HdPostgres *postgres, HdItemFilter filter, GError **error) {
    return hd_postgres_query(postgres, error,
                             filter.newest_first ? LIST("<", "DESC") : LIST(">", "ASC"), "sssjiii",
                             filter.kind, filter.identity_id, filter.visible_ids,
                             json_array_size(filter.tags) ? filter.tags : NULL, filter.cursor,
                             hd_clock_now_ms(), (int64_t)filter.limit);
}

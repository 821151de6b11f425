/* The table `items`: which worker has each thing that is reached by its id, and what lists show of
 * it (docs/internals/fleet/items.md). Nothing here authorises. */
#pragma once

#include "common/id.h"
#include "fleet/postgres.h"

/* A plain value. */
typedef struct {
    HdId id;
    HdId identity_id;
    char worker[HD_NAME_MAX_BYTES + 1];
    int64_t epoch;
    bool is_moving;
} HdItem;

/* Fails with HD_ERROR_NOT_FOUND if no worker has it. `id` may be any text. */
HD_WAITS bool hd_items_find(HdPostgres *postgres, const char *id, HdItem *item, GError **error);

/* What a new desktop asks of a worker. Any of it may be NULL. */
typedef struct {
    const char *image;
    const char *snapshot_id;     /* whose worker comes first, while it has room */
    const char *const *excluded; /* names of workers */
    bool needs_room;             /* else a full worker is better than none */
} HdPlacement;

/* The name of a ready worker, which the caller frees. HD_ERROR_UNAVAILABLE if none will do. */
HD_WAITS char *hd_items_place(HdPostgres *postgres, HdPlacement placement, GError **error);

/* A text that is NULL narrows nothing. */
typedef struct {
    const char *kind;
    const char *identity_id;
    const char *visible_ids; /* from hd_actor_visible_ids */
    const json_t *tags;      /* an array of texts, all of which an item must have */
    int64_t cursor;          /* the position of the last item that is not wanted, or 0 */
    bool newest_first;
    int limit;
} HdItemFilter;

/* Rows of {position, identity_id, worker, document}. */
HD_WAITS json_t *hd_items_list(HdPostgres *postgres, HdItemFilter filter, GError **error);

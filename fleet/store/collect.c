/* Removing copies, and then the files that no copy has. PostgreSQL decides, by its foreign keys,
 * and the objects follow. */
#include "fleet/store/private.h"

#define BATCH "256"

HD_WAITS bool hd_store_drop(HdStore *store, const char *id, GError **error) {
    return hd_postgres_run(store->fleet->postgres, error, "DELETE FROM store_copies WHERE id = $1",
                           "s", id);
}

HD_WAITS bool hd_store_remove(HdStore *store, const json_t *ids, GError **error) {
    return hd_postgres_run(store->fleet->postgres, error,
                           "DELETE FROM store_copies USING jsonb_array_elements_text($1) "
                           "WHERE value IN (id, identity_id, desktop_id)",
                           "j", ids);
}

/* The minute lets an item's row follow its copy, and the hour lets a copy follow its build. */
HD_WAITS bool hd_store_expire(HdStore *store, GError **error) {
    return hd_postgres_run(
        store->fleet->postgres, error,
        "WITH turn AS (UPDATE store_expiry SET last = now()"
        "  WHERE last < now() - interval '1 minute' RETURNING last) "
        "DELETE FROM store_copies c WHERE EXISTS (SELECT FROM turn) AND CASE"
        "  WHEN NOT is_whole THEN touched < now() - interval '1 hour'"
        "  WHEN kind = $1 THEN touched < now() - interval '1 minute' AND"
        "    NOT EXISTS (SELECT FROM items WHERE id = c.id)"
        "  WHEN kind = $2 THEN touched < now() - interval '1 hour' AND"
        "    NOT EXISTS (SELECT FROM store_copies WHERE base = c.id) AND"
        "    NOT EXISTS (SELECT FROM store_images WHERE template_id = c.id AND NOT is_deleted)"
        "  WHEN kind = $3 THEN touched < now() - interval '1 minute' AND id NOT IN ("
        "    SELECT data ->> 'state_id' FROM records"
        "    WHERE name = 'committed_images' AND data IS NOT NULL)"
        "  END",
        "iii", (int64_t)HD_COPY_ITEM, (int64_t)HD_COPY_BUILD, (int64_t)HD_COPY_COMMIT);
}

/* Rows are locked in the order in which an upload locks them. If an upload has just listed one of
 * the files, the foreign key refuses, and the next round sees that upload. A chunk of an unfinished
 * file may still be on its way, so that file's objects are deleted again an hour later. */
static HD_WAITS bool forget_files(HdStore *store, GError **error) {
    for (;;) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(json_t) released = hd_postgres_query(
            store->fleet->postgres, &failure,
            "WITH released AS (DELETE FROM store_released WHERE serial IN ("
            "  SELECT serial FROM store_released ORDER BY serial LIMIT " BATCH " FOR UPDATE)"
            "  RETURNING file),"
            "gone AS (DELETE FROM store_files WHERE id IN ("
            "  SELECT id FROM store_files f WHERE id IN (SELECT file FROM released) AND"
            "    NOT EXISTS (SELECT FROM store_entries WHERE file = f.id)"
            "  ORDER BY name FOR UPDATE) RETURNING *),"
            "garbage AS (INSERT INTO store_garbage (file, bytes, due)"
            "  SELECT id, bytes, now() FROM gone UNION ALL"
            "  SELECT id, bytes, now() + interval '1 hour' FROM gone WHERE NOT is_whole) "
            "SELECT FROM released LIMIT 1",
            "");
        if (failure && !hd_error_is(failure, HD_ERROR_CONFLICT)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        if (released && json_array_size(released) == 0) {
            return true;
        }
    }
}

/* Two workers may delete the same objects, which does no harm. A random order makes it rare. */
static HD_WAITS bool delete_objects(HdStore *store, GError **error) {
    HdPostgres *postgres = store->fleet->postgres;
    for (;;) {
        g_autoptr(json_t) rows = hd_postgres_query(
            postgres, error,
            "SELECT * FROM store_garbage WHERE due <= now() ORDER BY random() LIMIT " BATCH, "");
        if (json_array_size(rows) == 0) {
            return rows != NULL;
        }
        for (size_t i = 0; i < json_array_size(rows); i++) {
            const json_t *row = json_array_get(rows, i);
            HdStoreFile file = {hd_row_text(row, "file"), .bytes = hd_row_integer(row, "bytes")};
            if (!hd_chunks_run(store, &file, hd_chunk_delete, NULL, error) ||
                !hd_postgres_run(postgres, error, "DELETE FROM store_garbage WHERE serial = $1",
                                 "i", hd_row_integer(row, "serial"))) {
                return false;
            }
        }
    }
}

HD_WAITS bool hd_store_collect(HdStore *store, GError **error) {
    return forget_files(store, error) && delete_objects(store, error);
}

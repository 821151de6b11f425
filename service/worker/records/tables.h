/* The home's side of the records: which tables are shared, the outbox that triggers fill, and rows
 * as JSON. Nothing here waits.
 *
 * A change is an object with the table's `name`, the row's `key` (a JSON array, as text), and its
 * `scope` and `data`, which are null if it is deleted. */
#pragma once

#include "common/database.h"
#include "fleet/postgres.h"

typedef struct HdSharedTables HdSharedTables;

/* `noted(data)` is called in the middle of each statement that adds to the outbox. */
HdSharedTables *hd_shared_tables_open(HdDatabase *database, const char *home,
                                      void (*noted)(void *data), void *data, GError **error);
void hd_shared_tables_free(HdSharedTables *tables);

/* Watches those that exist, as they now are. All rows of one that is new to this go in the outbox.
 */
bool hd_shared_tables_watch(HdSharedTables *tables, GError **error);

/* An array with a change for each row in the outbox, oldest first. hd_outbox_confirm removes those
 * that have not changed again since. */
json_t *hd_outbox_read(HdSharedTables *tables, GError **error);
bool hd_outbox_confirm(HdSharedTables *tables, GError **error);

/* Changes that would delete each row of this scope. */
json_t *hd_shared_tables_list(HdSharedTables *tables, const char *scope);

/* Makes the changes in one transaction, and takes their rows out of the outbox. Of two for one row
 * the later counts. New rows are added in the order of their `serial`. */
bool hd_shared_tables_apply(HdSharedTables *tables, const json_t *changes, GError **error);

/* The version up to which this home has the fleet-wide rows. */
int64_t hd_shared_tables_followed(HdSharedTables *tables);
bool hd_shared_tables_set_followed(HdSharedTables *tables, int64_t version, GError **error);

static inline bool hd_change_is_to(const json_t *change, const char *table) {
    return g_str_equal(hd_row_text(change, "name"), table);
}

/* The first column of its key. The caller frees it. */
char *hd_change_subject(const json_t *change);

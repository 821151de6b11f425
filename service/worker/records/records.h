/* Copies of a worker's rows in the fleet's database (docs/internals/fleet/records.md). A task
 * pushes each change to a shared table, and another follows the fleet-wide rows, so most code knows
 * nothing of this. Rows that belong to an item travel only when they are loaded. Loop thread only.
 */
#pragma once

#include "common/database.h"
#include "fleet/fleet.h"

typedef struct HdRecords HdRecords;

/* Fails if the home has identities that are not this fleet's, and so may not join it. */
HD_WAITS bool hd_records_check_home(HdFleet *fleet, HdDatabase *database, const char *home,
                                    GError **error);

/* Returns once all local changes so far are in the fleet's database. A change to an item that the
 * directory gives to another worker is dropped. */
HD_WAITS bool hd_records_flush(HdRecords *records, GError **error);

/* The same, and then waits a short while for the live workers to follow. */
HD_WAITS bool hd_records_publish(HdRecords *records, GError **error);

/* Returns once every fleet-wide row that was pushed before the call is here. */
HD_WAITS bool hd_records_catch_up(HdRecords *records, GError **error);

/* Catches up, and replaces the local rows of a desktop, snapshot, recording or job with the
 * fleet's. */
HD_WAITS bool hd_records_load(HdRecords *records, const char *item_id, GError **error);

/* Drops an item's local rows, and leaves the fleet's as they are. */
bool hd_records_forget(HdRecords *records, const char *item_id, GError **error);

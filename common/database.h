/* The home's SQLite database. Loop thread only, and a task must not wait inside a transaction or
 * while it holds a query.
 *
 * A commit survives the death of the process at once, and a power cut after hd_database_sync.
 *
 * Values are always bound, never pasted into SQL. `types` has a letter for each one:
 *   s  const char *, where NULL is SQL's NULL
 *   i  int64_t (cast narrower values)
 *   b  const void * and then size_t */
#pragma once

#include "common/error.h"
#include "common/task.h"

#include <sqlite3.h>
#include <stdint.h>

typedef struct HdDatabase HdDatabase;

/* `path` may be ":memory:". */
HdDatabase *hd_database_open(const char *path, GError **error);
void hd_database_free(HdDatabase *database);

/* Leaves all commits in the one file. For the end of a process whose workers may still refer to the
 * database, so it frees nothing. */
void hd_database_close(HdDatabase *database);

/* Brings one folder's tables up to date. `steps` ends with NULL; step N takes them from version N
 * to N + 1. Never edit a released step: add one. Tables from a later release are refused. */
bool hd_database_migrate(HdDatabase *database, const char *component, const char *const *steps,
                         GError **error);

/* Runs a statement that gives no rows. A broken constraint is HD_ERROR_CONFLICT. */
bool hd_database_run(HdDatabase *database, GError **error, const char *sql, const char *types, ...);

/* Runs statements that have no values, and need not be constant. */
bool hd_database_script(HdDatabase *database, const char *sql, GError **error);

/* How many rows the last statement changed. */
int hd_database_changes(HdDatabase *database);

/* Starts a query; `sql` must be a constant. If the database cannot be read the process aborts,
 * because "no rows" would be taken for "nothing is stored". */
typedef sqlite3_stmt HdQuery;
HdQuery *hd_database_query(HdDatabase *database, const char *sql, const char *types, ...);
bool hd_query_next(HdQuery *query);
const char *hd_query_text(HdQuery *query, int column);
int64_t hd_query_int(HdQuery *query, int column);
GBytes *hd_query_bytes(HdQuery *query, int column); /* a copy */
void hd_query_free(HdQuery *query);

/* Transactions nest. `hd_database_end` commits if `ok`, else rolls back, and says whether it
 * committed:  hd_database_begin(db); return hd_database_end(db, one(...) && two(...), error); */
void hd_database_begin(HdDatabase *database);
bool hd_database_end(HdDatabase *database, bool ok, GError **error);

/* Waits, off the loop, until all commits so far would survive a power cut. */
HD_WAITS bool hd_database_sync(HdDatabase *database, GError **error);

/* For generation.h. Each later sync raises the generation, and writes it to `fd`, which is taken.
 */
#define HD_GENERATION_HEADER "hotdesk generation 1\n"
void hd_database_count_syncs(HdDatabase *database, int fd);

/* Moves the log into the file and cuts it to nothing. HD_ERROR_UNAVAILABLE while another reads. */
bool hd_database_empty_log(HdDatabase *database, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdDatabase, hd_database_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdQuery, hd_query_free)

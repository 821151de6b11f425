/* Removing what deleted rows leave in the database's files. */
#pragma once

#include "common/database.h"

/* Afterwards no byte of a row that was deleted is left in the file or its log, except of the tables
 * in `spared`, which ends with NULL. Rows may get other implicit rowids. */
HD_WAITS bool hd_database_scrub(HdDatabase *database, const char *const *spared, GError **error);

/* The tables that have a column of this name, or all for NULL. */
GStrv hd_database_tables(HdDatabase *database, const char *column);

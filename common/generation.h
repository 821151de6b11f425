/* Telling a home's database from an older copy of it.
 *
 * The database counts its syncs, and that count is its generation. After each sync the count is
 * also written to a file in the home. The file is never ahead of the right database, even after a
 * power cut, so a database that is behind the file has lost commits. */
#pragma once

#include "common/database.h"

/* Fails with HD_ERROR_DAMAGED, and writes nothing, if the home has been used and its database is
 * missing, empty or behind. `*is_verified` is false where there is no telling: in a new or restored
 * home, after an upgrade, and after hd_generation_accept. */
bool hd_generation_check(const char *home, bool *is_verified, GError **error);

/* Opens the home's database if it passes that check. */
HdDatabase *hd_generation_open(const char *home, bool *is_verified, GError **error);

/* Makes the next hd_generation_open take whatever database is there, or start an empty one. */
bool hd_generation_accept(const char *home, GError **error);

/* For the few that need what SQLite has beyond SQL, such as functions of their own. */
#pragma once

#include "common/database.h"

sqlite3 *hd_database_handle(HdDatabase *database);

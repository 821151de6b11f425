/* Private to this folder: one connection to PostgreSQL, used without blocking the loop. */
#pragma once

#include "common/json.h"
#include "common/task.h"

#include <libpq-fe.h>

#define HD_POSTGRES_PATIENCE_MS 5000

HD_WAITS PGconn *hd_postgres_connect(const char *url, GError **error);

/* Gives the rows of the last statement. `sql` may have several only if `values`, which are texts or
 * NULL, is itself NULL. */
HD_WAITS json_t *hd_postgres_exchange(PGconn *connection, const char *sql, const GPtrArray *values,
                                      GError **error);

/* Sets HD_ERROR_UNAVAILABLE, with the first line of `cause`. */
void hd_postgres_set_unavailable(GError **error, const char *cause);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGconn, PQfinish)

/* The fleet's PostgreSQL database, through a pool of connections. Loop thread only. A server that
 * is down, or takes more than 5 s, gives HD_ERROR_UNAVAILABLE; the statement may then have been
 * committed or not.
 *
 * Values are always bound, as $1, $2... `types` has a letter for each one:
 *   s  const char *, where NULL is SQL's NULL
 *   i  int64_t (cast narrower values)
 *   j  const json_t *, for jsonb, where NULL is SQL's NULL */
#pragma once

#include "common/json.h"
#include "common/task.h"

typedef struct HdPostgres HdPostgres;

/* Connects only when it is used. `url` is a URL or a string of settings, as libpq takes them. */
HdPostgres *hd_postgres_new(const char *url, GError **error);

/* Only once nothing uses it or listens through it. */
void hd_postgres_free(HdPostgres *postgres);

/* An array with an object for each row, by the columns' names. Integers, booleans and JSON keep
 * their types, and all else is text. A broken constraint is HD_ERROR_CONFLICT. */
HD_WAITS json_t *hd_postgres_query(HdPostgres *postgres, GError **error, const char *sql,
                                   const char *types, ...);

/* The same, where the rows do not matter. */
#define hd_postgres_run(...) hd_postgres_drop_rows(hd_postgres_query(__VA_ARGS__))
static inline bool hd_postgres_drop_rows(json_t *rows) {
    json_decref(rows);
    return rows != NULL;
}

/* Borrowed; NULL for SQL's NULL, and if there is no such row or column. */
static inline const char *hd_row_text(const json_t *row, const char *column) {
    return json_string_value(json_object_get(row, column));
}

static inline int64_t hd_row_integer(const json_t *row, const char *column) {
    return json_integer_value(json_object_get(row, column));
}

/* Gives a handle whose queries form one transaction, or NULL. The server ends a transaction that
 * is idle for 10 s, so that a worker that is cut off keeps no lock. */
HD_WAITS HdPostgres *hd_postgres_begin(HdPostgres *postgres, GError **error);

/* Commits if `ok`, else rolls back, frees the handle, and says whether it committed. */
HD_WAITS bool hd_postgres_end(HdPostgres *transaction, bool ok, GError **error);

/* Brings one component's tables up to date, as hd_database_migrate does. */
HD_WAITS bool hd_postgres_migrate(HdPostgres *postgres, const char *component,
                                  const char *const *steps, GError **error);

/* `payload` is NULL each time that listening has begun, as anything may have been missed. It must
 * not wait. */
typedef void (*HdNotified)(const char *payload, void *data);

/* Listens until the process exits. `channel` is a constant, and a plain SQL name. */
void hd_postgres_listen(HdPostgres *postgres, const char *channel, HdNotified notified, void *data);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdPostgres, hd_postgres_free)

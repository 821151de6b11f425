#include "fleet/postgres.h"

#include "fleet/postgres_connection.h"

#include <inttypes.h>
#include <poll.h>

enum {
    MAX_CONNECTIONS = 8,
    MAX_IDLE_CONNECTIONS = 4,
    RECONNECT_MS = 250,
    PROBE_AFTER_MS = 2000,
};

typedef struct {
    const char *channel;
    HdNotified notified;
    void *data;
} Listener;

/* A pool, or a transaction that has one of a pool's connections. */
struct HdPostgres {
    HdPostgres *pool;
    PGconn *connection;

    char *url;
    GQueue idle; /* of PGconn */
    unsigned lent;
    HdCondition returned;
    GArray *listeners;
};

HdPostgres *hd_postgres_new(const char *url, GError **error) {
    PQconninfoOption *settings = PQconninfoParse(url, NULL);
    if (!settings) { /* libpq's own message may quote the password */
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "the database's URL must look like postgresql://USER:PASSWORD@HOST:PORT/NAME");
        return NULL;
    }
    PQconninfoFree(settings);
    HdPostgres *pool = g_new(HdPostgres, 1);
    *pool = (HdPostgres){.url = g_strdup(url),
                         .listeners = g_array_new(FALSE, FALSE, sizeof(Listener))};
    return pool;
}

void hd_postgres_free(HdPostgres *postgres) {
    g_queue_clear_full(&postgres->idle, (GDestroyNotify)PQfinish);
    g_array_unref(postgres->listeners);
    g_free(postgres->url);
    g_free(postgres);
}

/* A connection that timed out is still busy, and so is closed. */
static void give_back(HdPostgres *pool, PGconn *connection) {
    if (PQtransactionStatus(connection) == PQTRANS_IDLE &&
        pool->idle.length < MAX_IDLE_CONNECTIONS) {
        g_queue_push_head(&pool->idle, connection);
    } else {
        PQfinish(connection);
    }
    pool->lent--;
    hd_condition_notify(&pool->returned);
}

static HD_WAITS PGconn *borrow(HdPostgres *pool, GError **error) {
    int64_t deadline_us = g_get_monotonic_time() + HD_POSTGRES_PATIENCE_MS * INT64_C(1000);
    while (pool->lent >= MAX_CONNECTIONS) {
        if (!hd_condition_wait(&pool->returned, deadline_us)) {
            hd_postgres_set_unavailable(error, "all connections to it are busy");
            return NULL;
        }
    }
    pool->lent++;
    PGconn *connection;
    /* A server speaks unasked only to say that it hangs up. */
    while ((connection = g_queue_pop_head(&pool->idle)) &&
           poll(&(struct pollfd){PQsocket(connection), POLLIN}, 1, 0) != 0) {
        PQfinish(connection);
    }
    if (!connection && !(connection = hd_postgres_connect(pool->url, error))) {
        give_back(pool, NULL);
    }
    return connection;
}

static HD_WAITS json_t *exchange(HdPostgres *postgres, const char *sql, const GPtrArray *values,
                                 GError **error) {
    PGconn *connection = postgres->pool ? postgres->connection : borrow(postgres, error);
    json_t *rows = connection ? hd_postgres_exchange(connection, sql, values, error) : NULL;
    if (connection && !postgres->pool) {
        give_back(postgres, connection);
    }
    return rows;
}

static HD_WAITS bool run_script(HdPostgres *postgres, const char *sql, GError **error) {
    return hd_postgres_drop_rows(exchange(postgres, sql, NULL, error));
}

HD_WAITS json_t *hd_postgres_query(HdPostgres *postgres, GError **error, const char *sql,
                                   const char *types, ...) {
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    va_list arguments;
    va_start(arguments, types);
    for (; *types; types++) {
        if (*types == 'i') {
            g_ptr_array_add(values, g_strdup_printf("%" PRId64, va_arg(arguments, int64_t)));
        } else if (*types == 'j') {
            const json_t *json = va_arg(arguments, const json_t *);
            g_ptr_array_add(values, json ? hd_json_dump(json) : NULL);
        } else {
            const char *text = va_arg(arguments, const char *);
            g_ptr_array_add(values, text ? g_utf8_make_valid(text, -1) : NULL);
        }
    }
    va_end(arguments);
    return exchange(postgres, sql, values, error);
}

HD_WAITS HdPostgres *hd_postgres_begin(HdPostgres *postgres, GError **error) {
    PGconn *connection = borrow(postgres, error);
    if (!connection) {
        return NULL;
    }
    HdPostgres *transaction = g_new(HdPostgres, 1);
    *transaction = (HdPostgres){postgres, connection};
    if (!run_script(transaction, "BEGIN", error)) {
        hd_postgres_end(transaction, false, NULL);
        return NULL;
    }
    return transaction;
}

HD_WAITS bool hd_postgres_end(HdPostgres *transaction, bool ok, GError **error) {
    /* After a failed statement, COMMIT would roll back and report success. */
    if (ok && PQtransactionStatus(transaction->connection) != PQTRANS_INTRANS) {
        hd_postgres_set_unavailable(error, "a transaction was broken off");
        ok = false;
    }
    ok = run_script(transaction, ok ? "COMMIT" : "ROLLBACK", ok ? error : NULL) && ok;
    give_back(transaction->pool, transaction->connection);
    g_free(transaction);
    return ok;
}

static HD_WAITS bool run_steps(HdPostgres *transaction, const char *component,
                               const char *const *steps, GError **error) {
    g_autoptr(json_t) rows =
        run_script(transaction,
                   "SELECT pg_advisory_xact_lock(hashtext('hotdesk migrations'));"
                   "CREATE TABLE IF NOT EXISTS versions ("
                   "  component text PRIMARY KEY, version integer NOT NULL)",
                   error)
            ? hd_postgres_query(transaction, error,
                                "SELECT version FROM versions WHERE component = $1", "s", component)
            : NULL;
    int64_t version = json_integer_value(json_object_get(json_array_get(rows, 0), "version"));
    int64_t latest = g_strv_length((char **)steps);
    /* Later steps only add, so a worker that is not yet upgraded can still start. */
    for (; rows && version < latest; version++) {
        if (!run_script(transaction, steps[version], error)) {
            return false;
        }
    }
    return rows && hd_postgres_run(transaction, error,
                                   "INSERT INTO versions VALUES ($1, $2) "
                                   "ON CONFLICT (component) DO UPDATE SET version = $2",
                                   "si", component, version);
}

HD_WAITS bool hd_postgres_migrate(HdPostgres *postgres, const char *component,
                                  const char *const *steps, GError **error) {
    HdPostgres *transaction = hd_postgres_begin(postgres, error);
    return transaction &&
           hd_postgres_end(transaction, run_steps(transaction, component, steps, error), error);
}

static void deliver(HdPostgres *pool, PGconn *connection) {
    for (PGnotify *note; (note = PQnotifies(connection)); PQfreemem(note)) {
        for (guint i = 0; i < pool->listeners->len; i++) {
            Listener listener = g_array_index(pool->listeners, Listener, i);
            if (g_str_equal(listener.channel, note->relname)) {
                listener.notified(note->extra, listener.data);
            }
        }
    }
}

/* Returns when the connection has failed. It asks a silent server whether it is still there. */
static HD_WAITS void listen_on(HdPostgres *pool, PGconn *connection) {
    guint subscribed = 0;
    for (int64_t probe_us = 0;;) {
        int64_t now_us = g_get_monotonic_time();
        if (subscribed < pool->listeners->len) {
            Listener listener = g_array_index(pool->listeners, Listener, subscribed++);
            g_autofree char *sql = g_strconcat("LISTEN ", listener.channel, NULL);
            if (!hd_postgres_drop_rows(hd_postgres_exchange(connection, sql, NULL, NULL))) {
                return;
            }
            listener.notified(NULL, listener.data);
        } else if (now_us >= probe_us) {
            probe_us = now_us + PROBE_AFTER_MS * INT64_C(1000);
            if (!hd_postgres_drop_rows(hd_postgres_exchange(connection, "SELECT", NULL, NULL))) {
                return;
            }
        } else if (hd_task_wait_fd(PQsocket(connection), G_IO_IN,
                                   now_us + RECONNECT_MS * INT64_C(1000)) &&
                   !PQconsumeInput(connection)) {
            return;
        }
        deliver(pool, connection);
    }
}

static HD_WAITS void keep_listening(void *data) {
    HdPostgres *pool = data;
    for (;; hd_task_sleep_ms(RECONNECT_MS)) {
        g_autoptr(PGconn) connection = hd_postgres_connect(pool->url, NULL);
        if (connection) {
            listen_on(pool, connection);
        }
    }
}

void hd_postgres_listen(HdPostgres *postgres, const char *channel, HdNotified notified,
                        void *data) {
    g_array_append_val(postgres->listeners, ((Listener){channel, notified, data}));
    if (postgres->listeners->len == 1) {
        hd_task_start(keep_listening, postgres);
    }
}

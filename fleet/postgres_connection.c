#include "fleet/postgres_connection.h"

/* The server's numbers for its types, which never change. */
enum {
    TYPE_BOOLEAN = 16,
    TYPE_INT8 = 20,
    TYPE_INT2 = 21,
    TYPE_INT4 = 23,
    TYPE_JSON = 114,
    TYPE_JSONB = 3802,
};

enum {
    RETRY_MS = 1000
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

void hd_postgres_set_unavailable(GError **error, const char *cause) {
    hd_error_set(error, HD_ERROR_UNAVAILABLE,
                 "the fleet's database is out of reach (%.*s): try again shortly",
                 (int)strcspn(cause, "\n"), cause);
    hd_error_set_retry_ms(error, RETRY_MS);
}

typedef struct {
    const char *url;
    PGconn *connection;
} Dial;

/* On a thread, since libpq blocks while it looks a name up. */
static void dial(void *data) {
    Dial *call = data;
    call->connection = PQconnectdbParams(
        HD_STRINGS("connect_timeout", "fallback_application_name", "dbname", "client_encoding"),
        HD_STRINGS("3", "hotdesk", call->url, "UTF8"), true);
}

/* libpq would print the words with which a server hangs up. The next query tells of that. */
static void ignore_notice(void *unused, const char *message) {
}

HD_WAITS PGconn *hd_postgres_connect(const char *url, GError **error) {
    Dial call = {url};
    hd_task_offload(dial, &call);
    g_autoptr(PGconn) connection = call.connection;
    if (PQstatus(connection) != CONNECTION_OK || PQsetnonblocking(connection, true) < 0) {
        hd_postgres_set_unavailable(error, PQerrorMessage(connection));
        return NULL;
    }
    PQsetNoticeProcessor(connection, ignore_notice, NULL);
    g_autoptr(json_t) rows = hd_postgres_exchange(
        connection,
        "SET statement_timeout = " G_STRINGIFY(
            HD_POSTGRES_PATIENCE_MS) ";"
                                     "SET idle_in_transaction_session_timeout = '10s'; SET "
                                     "client_min_messages = error",
        NULL, error);
    return rows ? g_steal_pointer(&connection) : NULL;
}

static json_t *read_value(const PGresult *result, int row, int column) {
    const char *text = PQgetvalue(result, row, column);
    size_t size = (size_t)PQgetlength(result, row, column);
    if (PQgetisnull(result, row, column)) {
        return json_null();
    }
    switch (PQftype(result, column)) {
    case TYPE_BOOLEAN:
        return json_boolean(*text == 't');
    case TYPE_INT2:
    case TYPE_INT4:
    case TYPE_INT8:
    case TYPE_JSON:
    case TYPE_JSONB:
        return json_loadb(text, size, JSON_DECODE_ANY, NULL);
    default:
        return json_stringn(text, size);
    }
}

static json_t *read_rows(const PGresult *result) {
    json_t *rows = json_array();
    for (int row = 0; row < PQntuples(result); row++) {
        json_t *object = json_object();
        for (int column = 0; column < PQnfields(result); column++) {
            json_object_set_new(object, PQfname(result, column), read_value(result, row, column));
        }
        json_array_append_new(rows, object);
    }
    return rows;
}

/* By the class of the SQLSTATE. Those that pass are a lost connection, a read-only standby, a
 * deadlock, exhausted resources, and a time-out or shutdown. */
static void set_failure(const PGresult *result, GError **error) {
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    g_autofree char *class = g_strndup(state && message ? state : "08", 2);
    if (g_strv_contains(HD_STRINGS("08", "25", "40", "53", "57"), class)) {
        hd_postgres_set_unavailable(error, message ? message : PQresultErrorMessage(result));
    } else {
        hd_error_set(error, g_str_equal(class, "23") ? HD_ERROR_CONFLICT : HD_ERROR_INTERNAL,
                     "the fleet's database says: %s", message);
    }
}

static HD_WAITS bool await_result(PGconn *connection, int64_t deadline_us, GError **error) {
    for (int unsent; (unsent = PQflush(connection)) != 0 || PQisBusy(connection);) {
        bool is_late =
            unsent >= 0 &&
            !hd_task_wait_fd(PQsocket(connection), G_IO_IN | (unsent ? G_IO_OUT : 0), deadline_us);
        if (is_late || unsent < 0 || !PQconsumeInput(connection)) {
            hd_postgres_set_unavailable(error, is_late ? "it does not answer"
                                                       : PQerrorMessage(connection));
            return false;
        }
    }
    return true;
}

HD_WAITS json_t *hd_postgres_exchange(PGconn *connection, const char *sql, const GPtrArray *values,
                                      GError **error) {
    int64_t deadline_us = g_get_monotonic_time() + HD_POSTGRES_PATIENCE_MS * INT64_C(1000);
    if (!(values ? PQsendQueryParams(connection, sql, (int)values->len, NULL,
                                     (const char *const *)values->pdata, NULL, NULL, 0)
                 : PQsendQuery(connection, sql))) {
        hd_postgres_set_unavailable(error, PQerrorMessage(connection));
        return NULL;
    }
    g_autoptr(PGresult) last = NULL;
    for (;;) {
        if (!await_result(connection, deadline_us, error)) {
            return NULL;
        }
        PGresult *next = PQgetResult(connection);
        if (!next) {
            break;
        }
        PQclear(last);
        last = next;
    }
    if (PQresultStatus(last) != PGRES_TUPLES_OK && PQresultStatus(last) != PGRES_COMMAND_OK) {
        set_failure(last, error);
        return NULL;
    }
    return read_rows(last);
}

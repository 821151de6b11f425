/* A server that shows each feature of the transport under a path of its own.
 * Usage: transport_server LISTEN SILENCE_MS MAX_CONNECTIONS MAX_FOR_ONE [CERTIFICATE KEY]
 * The variable TRUSTED_PROXIES may list some. */
#include "api/transport/server.h"
#include "api/transport/proxy.h"
#include "common/json.h"
#include "common/task.h"

#include <glib-unix.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    int handlers, lost_peers, accepted, opened, closed, drained;
    int64_t streamed_bytes;
    HdSocket *latest;
    bool stopping;
} State;

typedef struct {
    State *state;
    HdSocket *socket;
    json_t *greeting;
} Client;

static int64_t number(const HdRequest *request, const char *name) {
    const char *text = hd_request_parameter(request, name);
    return text ? g_ascii_strtoll(text, NULL, 10) : 0;
}

/* `?owner=` stands for signing in. */
static bool claim(const HdRequest *request, GError **error) {
    const char *owner = hd_request_parameter(request, "owner");
    HdClaimant claimant = {owner ? owner : "", {number(request, "rank")}, number(request, "more")};
    g_strlcpy(claimant.party.name, claimant.owner, sizeof claimant.party.name);
    return hd_request_claim(request, &claimant, error);
}

static GBytes *encode(const json_t *value) {
    char *text = hd_json_dump(value);
    return g_bytes_new_take(text, strlen(text));
}

static HD_WAITS bool respond(HdRequest *request, json_t *value) {
    g_autoptr(GBytes) body = encode(value);
    json_decref(value);
    hd_request_respond(request, 200, HD_FIELDS({"Content-Type", "application/json"}), body);
    return true;
}

static json_t *describe(const HdRequest *request) {
    json_t *query = json_array();
    for (const HdField *field = hd_request_query(request); field->name; field++) {
        json_array_append_new(query, json_pack("[ss]", field->name, field->value));
    }
    return json_pack("{s:s, s:s, s:o, s:s, s:s?, s:s?}", "method", hd_request_method(request),
                     "path", hd_request_path(request), "query", query, "peer",
                     hd_request_peer(request), "authorization",
                     hd_request_header(request, "authorization"), "extra",
                     hd_request_header(request, "x-extra"));
}

static HD_WAITS bool show(State *state, HdRequest *request, GError **error) {
    hd_task_sleep_ms(number(request, "sleep_ms"));
    return respond(request, describe(request));
}

static HD_WAITS bool echo(State *state, HdRequest *request, GError **error) {
    g_autoptr(GBytes) body = hd_request_read_all(request, 1 << 20, error);
    if (body) {
        const char *note = hd_request_header(request, "x-extra") ? "a\r\nInjected: b" : "";
        hd_request_respond(request, 200, HD_FIELDS({"Note", note}), body);
    }
    return body != NULL;
}

static HD_WAITS bool digest(State *state, HdRequest *request, GError **error) {
    hd_task_sleep_ms(number(request, "sleep_ms"));
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
    size_t largest = 0;
    for (size_t size = 1; size > 0; largest = MAX(largest, size)) {
        g_autoptr(GBytes) piece = hd_request_read(request, error);
        if (!piece) {
            return false;
        }
        const guchar *data = g_bytes_get_data(piece, &size);
        g_checksum_update(sum, data, (gssize)size);
    }
    return respond(request, json_pack("{s:s, s:I}", "md5", g_checksum_get_string(sum), "largest",
                                      (json_int_t)largest));
}

/* Piece N is 64 KiB of the byte N. */
static HD_WAITS bool stream(State *state, HdRequest *request, GError **error) {
    bool known = hd_request_parameter(request, "length");
    if (!hd_request_begin(request, 200, NULL, known ? number(request, "length") : HD_UNKNOWN_LENGTH,
                          error)) {
        return false;
    }
    char piece[64 * 1024];
    for (int64_t i = 0; i < number(request, "pieces"); i++) {
        memset(piece, (int)(i & 0xff), sizeof piece);
        if (!hd_request_write(request, piece, sizeof piece, error)) {
            return false;
        }
        state->streamed_bytes += sizeof piece;
    }
    (number(request, "abort") ? hd_request_abort : hd_request_end)(request);
    return true;
}

static bool forget(State *state, HdRequest *request, GError **error) {
    return true;
}

static HD_WAITS bool show_state(State *state, HdRequest *request, GError **error) {
    json_int_t queued = state->latest ? (json_int_t)hd_socket_queued_bytes(state->latest) : 0;
    return respond(request,
                   json_pack("{s:i, s:i, s:i, s:i, s:i, s:i, s:I, s:I}", "handlers",
                             state->handlers - 1, "lost_peers", state->lost_peers, "accepted",
                             state->accepted, "opened", state->opened, "closed", state->closed,
                             "drained", state->drained, "streamed_bytes",
                             (json_int_t)state->streamed_bytes, "queued_bytes", queued));
}

/* Works the newest socket from outside its own handlers. Message N is filled with the byte N. */
static HD_WAITS bool drive(State *state, HdRequest *request, GError **error) {
    if (!state->latest) {
        return hd_fail(error, HD_ERROR_NOT_FOUND, "no socket is open");
    }
    for (int64_t i = 0; i < number(request, "send"); i++) {
        size_t size = number(request, "bytes");
        g_autoptr(GBytes) message = g_bytes_new_take(g_strnfill(size, (char)i), size);
        hd_socket_send(state->latest, HD_MESSAGE_BINARY, message);
    }
    if (hd_request_parameter(request, "pause")) {
        hd_socket_pause_reading(state->latest, number(request, "pause"));
    }
    if (number(request, "close")) {
        hd_socket_close(state->latest, (int)number(request, "close"),
                        hd_request_parameter(request, "reason"));
    }
    return show_state(state, request, error);
}

static const struct {
    const char *prefix;
    bool (*run)(State *state, HdRequest *request, GError **error);
} routes[] = {
    {"/show", show},     {"/echo", echo},        {"/digest", digest}, {"/stream", stream},
    {"/forget", forget}, {"/state", show_state}, {"/drive", drive},
};

static HD_WAITS bool route(State *state, HdRequest *request, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
        if (g_str_has_prefix(hd_request_path(request), routes[i].prefix)) {
            return routes[i].run(state, request, error);
        }
    }
    return hd_fail(error, HD_ERROR_NOT_FOUND, "no such path");
}

static HD_WAITS void handle(HdRequest *request, void *data) {
    State *state = data;
    g_autoptr(GError) error = NULL;
    state->handlers++;
    if ((hd_request_parameter(request, "owner") && !claim(request, &error)) ||
        !route(state, request, &error)) {
        state->lost_peers += hd_error_is(error, HD_ERROR_CANCELLED);
        hd_request_fail(request, error);
    }
    state->handlers--;
}

static void on_opened(HdSocket *socket, void *context) {
    Client *client = context;
    client->socket = client->state->latest = socket;
    client->state->opened++;
    g_autoptr(GBytes) greeting = encode(client->greeting);
    hd_socket_send(socket, HD_MESSAGE_TEXT, greeting);
}

static void on_message(HdSocket *socket, HdMessageKind kind, GBytes *message, void *context) {
    hd_socket_send(socket, kind, message);
    if (strcmp(g_bytes_get_data(message, NULL), "pause") == 0) {
        hd_socket_pause_reading(socket, true);
    }
}

static void on_drained(HdSocket *socket, void *context) {
    Client *client = context;
    client->state->drained++;
}

static void on_closed(void *context) {
    Client *client = context;
    client->state->closed++;
    if (client->state->latest == client->socket) {
        client->state->latest = NULL;
    }
    json_decref(client->greeting);
    g_free(client);
}

static bool accept_socket(const HdRequest *request, HdUpgrade *upgrade, void *data,
                          GError **error) {
    static const HdSocketHandlers handlers = {on_opened, on_message, on_drained, on_closed};
    if (strcmp(hd_request_path(request), "/socket") != 0) {
        return hd_fail(error, HD_ERROR_URL_EXPIRED, "this URL has expired");
    }
    if (!claim(request, error)) {
        return false;
    }
    Client *client = g_new(Client, 1);
    *client = (Client){.state = data, .greeting = describe(request)};
    client->state->accepted++;
    *upgrade = (HdUpgrade){&handlers,
                           client,
                           {number(request, "message_bytes"), number(request, "queue_bytes"),
                            number(request, "ping_ms"), number(request, "silence_ms")}};
    return true;
}

static gboolean stop(void *data) {
    State *state = data;
    state->stopping = true;
    return G_SOURCE_REMOVE;
}

int main(int argc, char **argv) {
    if (argc != 5 && argc != 7) {
        return 2;
    }
    json_set_alloc_funcs(g_malloc, g_free);
    State state = {0};
    g_autoptr(GError) error = NULL;
    const char *listed = g_getenv("TRUSTED_PROXIES");
    g_autoptr(GPtrArray) proxies = hd_proxy_parse_list(listed ? listed : "", NULL);
    HdServer *server = hd_server_new(
        &(HdServerOptions){
            .listen = argv[1],
            .handle = handle,
            .accept = accept_socket,
            .data = &state,
            .silence_ms = g_ascii_strtoll(argv[2], NULL, 10),
            .max_connections = g_ascii_strtoll(argv[3], NULL, 10),
            .max_for_peer = g_ascii_strtoll(argv[4], NULL, 10),
            .trusted_proxies = proxies,
            .tls_certificate = argv[5],
            .tls_key = argv[5] ? argv[6] : NULL,
        },
        &error);
    if (!server) {
        fprintf(stderr, "%s\n", error->message);
        return 1;
    }
    g_unix_signal_add(SIGTERM, stop, &state);
    printf("%s\n", hd_server_url(server));
    fflush(stdout);
    while (!state.stopping) {
        g_main_context_iteration(NULL, TRUE);
    }
    hd_server_free(server);
    while (state.handlers > 0) {
        g_main_context_iteration(NULL, TRUE);
    }
    return state.accepted == state.closed ? 0 : 1;
}

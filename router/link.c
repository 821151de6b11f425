#include "router/link.h"

#include "api/payload.h"

#include <fcntl.h>
#include <gio/gio.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

enum {
    CONNECT_PATIENCE_MS = 5000,
    RETRY_MS = 1000,
    PROBE_S = 5,
    MAX_REPLY_BYTES = 64 * 1024 * 1024,
};

typedef struct {
    GAsyncResult *result;
    HdCondition done;
} Attempt;

HdCipherKey hd_link_key(const HdFleet *fleet) {
    return hd_fleet_derive(fleet, "peer-tls");
}

void hd_link_set_unavailable(GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    hd_error_set(error, HD_ERROR_UNAVAILABLE, "%s: try again", cause);
    hd_error_set_retry_ms(error, RETRY_MS);
}

static void on_connected(GObject *client, GAsyncResult *result, void *data) {
    Attempt *attempt = data;
    attempt->result = g_object_ref(result);
    hd_condition_notify(&attempt->done);
}

static HD_WAITS int connect_to(const char *url, int64_t deadline_us, GError **error) {
    g_autoptr(GSocketClient) client = g_socket_client_new();
    g_autoptr(GCancellable) cancellable = g_cancellable_new();
    Attempt attempt = {0};
    g_socket_client_set_enable_proxy(client, FALSE);
    g_socket_client_connect_to_uri_async(client, url, 443, cancellable, on_connected, &attempt);
    while (!attempt.result) {
        if (!hd_condition_wait(&attempt.done, deadline_us)) {
            g_cancellable_cancel(cancellable);
            deadline_us = HD_NO_DEADLINE;
        }
    }
    g_autoptr(GAsyncResult) result = attempt.result;
    g_autoptr(GSocketConnection) connection =
        g_socket_client_connect_to_uri_finish(client, result, error);
    if (!connection) {
        return -1;
    }
    GSocket *socket = g_socket_connection_get_socket(connection);
    g_socket_set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1, NULL);
    g_socket_set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, PROBE_S, NULL);
    g_socket_set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, PROBE_S, NULL);
    g_socket_set_keepalive(socket, TRUE);
    int fd = fcntl(g_socket_get_fd(socket), F_DUPFD_CLOEXEC, 0);
    if (fd < 0) {
        hd_error_set_errno(error, "cannot keep the connection");
    }
    return fd;
}

HD_WAITS HdLink *hd_link_open(HdTls *tls, const char *worker, const char *url, GError **error) {
    int64_t deadline_us = hd_deadline_after_ms(CONNECT_PATIENCE_MS);
    g_autoptr(GError) failure = NULL;
    int tcp_fd = connect_to(url, deadline_us, &failure), fd = tcp_fd;
    HdTlsTunnel *tunnel = fd >= 0 ? hd_tls_tunnel_dial(tls, &fd, deadline_us) : NULL;
    if (tunnel) {
        return g_memdup2(&(HdLink){g_strdup(worker), hd_upstream_new(NULL, fd), tunnel, tcp_fd},
                         sizeof(HdLink));
    }
    if (fd >= 0) {
        close(fd);
    }
    hd_link_set_unavailable(error, "the worker %s cannot be reached (%s)", worker,
                            !failure ? "it has not shown the fleet key"
                            : g_error_matches(failure, G_IO_ERROR, G_IO_ERROR_CANCELLED)
                                ? "it does not answer"
                                : failure->message);
    return NULL;
}

void hd_link_free(HdLink *link) {
    hd_upstream_free(link->upstream);
    hd_tls_tunnel_free(link->tunnel);
    g_free(link->worker);
    g_free(link);
}

void hd_link_cut(const HdLink *link) {
    shutdown(link->tcp_fd, SHUT_RDWR);
}

static void explain(const HdLink *link, const char *method, GError *failure, GError **error) {
    if (!hd_error_is(failure, HD_ERROR_PORT_UNREACHABLE)) {
        g_propagate_error(error, g_error_copy(failure));
    } else if (g_strv_contains(HD_STRINGS("GET", "HEAD", "OPTIONS"), method)) {
        hd_link_set_unavailable(error, "the worker %s went away before it replied", link->worker);
    } else {
        hd_error_set(error, HD_ERROR_OUTCOME_UNKNOWN,
                     "the worker %s went away before it replied: look whether the request took "
                     "effect, or send it again with the same idempotency key",
                     link->worker);
    }
}

HD_WAITS const HdUpstreamHead *hd_link_send(HdLink *link, HdUpstreamMessage message,
                                            GError **error) {
    g_autoptr(GError) failure = NULL;
    message.is_own = true;
    const HdUpstreamHead *head = hd_upstream_send(link->upstream, &message, &failure);
    if (!head) {
        explain(link, message.method, failure, error);
    }
    return head;
}

HD_WAITS GBytes *hd_link_read_all(HdLink *link, const char *method, GError **error) {
    g_autoptr(GError) failure = NULL;
    GBytes *body = hd_upstream_read_all(link->upstream, MAX_REPLY_BYTES, &failure);
    if (!body) {
        explain(link, method, failure, error);
    }
    return body;
}

HD_WAITS GBytes *hd_link_read_reply(HdLink *link, const char *method, const HdUpstreamHead *head,
                                    GError **error) {
    g_autoptr(GBytes) body = hd_link_read_all(link, method, error);
    if (body && head->status >= 400) {
        g_autoptr(json_t) refusal = hd_payload_parse_reply(body, NULL);
        hd_json_to_error(json_object_get(refusal, "error"), error);
        return NULL;
    }
    return g_steal_pointer(&body);
}

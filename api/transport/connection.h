/* Private to this folder: one connection, which carries requests in turn and then perhaps one
 * WebSocket. libwebsockets gets it only for that: its HTTP server hangs for good on a body that was
 * sent before the previous reply. */
#pragma once

#include "api/transport/admission.h"
#include "api/transport/tls.h"

#include <libwebsockets.h>
#include <netinet/in.h>

/* The most that is read, or given to libwebsockets to write, at a time. */
enum {
    HD_PIECE_BYTES = 256 * 1024
};

struct HdConnection {
    HdServer *server;
    HdAdmission *admission;
    const HdServerOptions *options;
    struct lws *wsi; /* once it carries a WebSocket; libwebsockets then closes `fd` */
    int fd;          /* of the plain text */
    int tcp_fd;      /* the same, unless there is a tunnel */
    HdTlsTunnel *tunnel;
    char peer[INET6_ADDRSTRLEN];
    char *network; /* of the peer */
    HdSeat *seat;  /* while it is claimed */
    GList unclaimed_link;
    GString *input; /* read, and not yet part of a request */
    bool spent;     /* it takes no more requests */
    GSource *deadline;
    guint reader;       /* waits for a head or for its request, or discards input at the end */
    HdRequest *request; /* until its reply has ended */
    HdSocket *socket;
};

/* Takes a TCP socket. One that we have opened carries only a WebSocket, and has no `server`. */
HdConnection *hd_connection_new(int fd);
void hd_connection_free(HdConnection *connection);

/* Reads a head, and starts its request or its WebSocket. */
void hd_connection_await_request(HdConnection *connection);

/* How long its peer may take over a head. */
int64_t hd_head_patience_ms(const HdConnection *connection);

/* Ends traffic both ways. The connection is freed on a later turn of the loop. */
void hd_connection_cut(HdConnection *connection);

/* Replaces the time at which it is cut. HD_NO_DEADLINE means never. */
void hd_connection_cut_at(HdConnection *connection, int64_t deadline_us);

/* After a reply: waits for the next request, or else winds the connection down. */
void hd_connection_finish_reply(HdConnection *connection, bool keep_alive);

/* Hands the connection to libwebsockets, which may free it at once; or fails with the refusal. */
bool hd_server_upgrade(HdConnection *connection, const HdRequest *request, GError **error);

/* Frees a connection that the server accepted. */
void hd_server_forget(HdConnection *connection);

/* An attached source that calls `func` once each time its ready time is set and comes. The timers
 * of libwebsockets fire late on a GLib loop. */
GSource *hd_alarm_new(GSourceFunc func, void *data);
void hd_alarm_free(GSource *alarm);

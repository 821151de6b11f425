/* Private to this folder: one connection, which carries requests in turn and then perhaps one
 * WebSocket. libwebsockets gets it only for that: its HTTP server hangs for good on a body that was
 * sent before the previous reply. */
#pragma once

#include "api/transport/server.h"
#include "api/transport/tls.h"

#include <libwebsockets.h>
#include <netinet/in.h>

/* The most that is read, or given to libwebsockets to write, at a time. */
enum {
    HD_PIECE_BYTES = 256 * 1024
};

typedef struct HdAdmission HdAdmission;
typedef struct HdConnection HdConnection;
typedef struct HdSeat HdSeat;
typedef struct HdUpgrader HdUpgrader;

struct HdConnection {
    /* Of a connection that a server accepted. */
    HdServer *server;
    HdAdmission *admission;
    HdUpgrader *upgrader;
    const HdServerOptions *options;
    void (*forget)(HdConnection *connection); /* frees it, with its request or socket */
    void (*finish_reply)(HdConnection *connection, bool keep_alive);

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

/* Its request and its socket must be gone. */
void hd_connection_free(HdConnection *connection);

/* Ends traffic both ways. The connection is freed on a later turn of the loop. */
void hd_connection_cut(HdConnection *connection);

/* Replaces the time at which it is cut. HD_NO_DEADLINE means never. */
void hd_connection_cut_at(HdConnection *connection, int64_t deadline_us);

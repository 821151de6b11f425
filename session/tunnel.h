/* A tunnel: one connection to a guest's port, for whoever holds a `port` URL. It is a client of the
 * session, so what ends other clients ends it, and so do a take-over and a restore. Loop thread
 * only. */
#pragma once

#include "session/session.h"

#define HD_OPERATION_PORT_CONNECT HD_URL_OPERATION("connect", EXEC, ANYONE, PORT)

#define HD_TUNNEL_DESCRIPTORS 4 /* the most that serving one takes */

typedef struct HdTunnel HdTunnel;

/* As HdTcpLink's `failed`. It must not close the tunnel. */
typedef void (*HdTunnelFailed)(const GError *failure, void *data);

/* The actor has passed HD_OPERATION_PORT_CONNECT and hd_session_permit. It connects in the
 * background, resuming a suspended desktop. `*fd` is the caller's: a non-blocking socket that
 * carries the connection's bytes. Their end is the guest's own doing unless `failed` was called
 * first. */
HdTunnel *hd_tunnel_open(HdSession *session, const HdActor *actor, HdTunnelFailed failed,
                         void *data, int *fd, GError **error);

/* No callback follows. Close the descriptor too: what was written to it still goes to the guest. */
void hd_tunnel_close(HdTunnel *tunnel);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdTunnel, hd_tunnel_close)

/* A `port` URL's WebSocket, which carries the bytes of one TCP connection. */
#pragma once

#include "api/transport/server.h"
#include "session/session.h"

bool hd_port_socket_accept(HdSession *session, const HdActor *actor, bool resumes,
                           HdUpgrade *upgrade, GError **error);

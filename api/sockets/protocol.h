/* Hotdesk's own protocol on a WebSocket (docs/reference/protocol.md). */
#pragma once

#include "api/transport/server.h"
#include "session/session.h"

bool hd_protocol_accept(HdSession *session, const HdActor *actor, bool resumes, HdUpgrade *upgrade,
                        GError **error);

/* RFB on a WebSocket (docs/guides/vnc.md). */
#pragma once

#include "api/transport/server.h"
#include "session/session.h"

/* For a viewer's process: two sockets, its pixels, its log and its pidfd. */
#define HD_VNC_DESCRIPTORS 5

bool hd_vnc_accept(HdSession *session, const HdActor *actor, bool resumes, HdUpgrade *upgrade,
                   GError **error);

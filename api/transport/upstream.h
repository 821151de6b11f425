/* Passing a request on to another HTTP server, and reading that server's reply. This frames the
 * messages; which headers pass is the caller's choice. The server's faults are
 * HD_ERROR_PORT_UNREACHABLE. Loop thread only. */
#pragma once

#include "api/transport/upstream_head.h"

typedef struct HdUpstream HdUpstream;

/* Takes `fd`, a non-blocking socket, for this one request. */
HdUpstream *hd_upstream_new(HdRequest *request, int fd);
void hd_upstream_free(HdUpstream *upstream);

/* Sends the request's method and body with this target and these headers, and offers a WebSocket
 * if the request does. Gives the reply's head, borrowed. */
HD_WAITS const HdUpstreamHead *hd_upstream_ask(HdUpstream *upstream, const char *target,
                                               const HdField *headers, GError **error);

/* The next piece of the reply's body; an empty one at its end; NULL on failure. It waits for as
 * long as the request's peer does. */
HD_WAITS GBytes *hd_upstream_read(HdUpstream *upstream, GError **error);

/* After a status of 101: replies likewise, and carries bytes both ways until either side ends. */
HD_WAITS void hd_upstream_splice(HdUpstream *upstream, const HdField *headers);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdUpstream, hd_upstream_free)

/* Passing a request on to another HTTP server, and reading that server's reply. This frames the
 * messages; which headers pass is the caller's choice. The server's faults are
 * HD_ERROR_PORT_UNREACHABLE. Loop thread only. */
#pragma once

#include "api/transport/upstream_head.h"

typedef struct HdUpstream HdUpstream;

typedef struct {
    const char *method;
    const char *target;
    const HdField *headers;
    bool offers_websocket;

    int64_t body_bytes;                          /* or HD_UNKNOWN_LENGTH */
    GBytes *(*read)(void *data, GError **error); /* as hd_request_read */
    void *data;

    /* The server is one of ours: its connection is kept, and it may take any time. */
    bool is_own;
    bool awaits_continue; /* the body is sent only once the server asks for it */
} HdUpstreamMessage;

/* An array of HdField, which borrows their texts: `added`, and those of `offered` that may pass. */
GArray *hd_upstream_choose_headers(const HdField *offered, bool (*may_pass)(const char *name),
                                   const HdField *added);

/* Takes `fd`, a non-blocking socket. Waits end when the peer of `request`, if given, has gone. */
HdUpstream *hd_upstream_new(HdRequest *request, int fd);
void hd_upstream_free(HdUpstream *upstream);

/* Whether the last reply has been read to its end, and the connection can take another request. */
bool hd_upstream_is_idle(const HdUpstream *upstream);

/* Replaces the request that hd_upstream_new was given. */
void hd_upstream_reuse(HdUpstream *upstream, HdRequest *request);

/* Gives the reply's head, borrowed. */
HD_WAITS const HdUpstreamHead *hd_upstream_send(HdUpstream *upstream,
                                                const HdUpstreamMessage *message, GError **error);

/* The same with the request's own method and body, and its offer of a WebSocket. */
HD_WAITS const HdUpstreamHead *hd_upstream_ask(HdUpstream *upstream, const char *target,
                                               const HdField *headers, GError **error);

/* The next piece of the reply's body; an empty one at its end; NULL on failure. It waits for as
 * long as the request's peer does. */
HD_WAITS GBytes *hd_upstream_read(HdUpstream *upstream, GError **error);

/* The rest of the body; HD_ERROR_TOO_LARGE if that is over `max_bytes`. */
HD_WAITS GBytes *hd_upstream_read_all(HdUpstream *upstream, size_t max_bytes, GError **error);

/* Begins a reply to the request with the server's status, and writes the body to it. The caller
 * ends the reply. */
HD_WAITS bool hd_upstream_pass_body(HdUpstream *upstream, const HdField *headers, GError **error);

/* After a status of 101: replies likewise, and carries bytes both ways until either side ends. */
HD_WAITS void hd_upstream_splice(HdUpstream *upstream, const HdField *headers);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdUpstream, hd_upstream_free)

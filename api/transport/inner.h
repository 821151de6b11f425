/* A request that a handler makes to its own server, on behalf of its caller. It has the outer
 * request's headers and peer, and goes through the server's `handle` as any other does. */
#pragma once

#include "api/transport/request.h"

typedef struct {
    const char *method;
    const char *path;       /* decoded */
    const HdField *query;   /* decoded, or NULL; one whose value is NULL is left out */
    GBytes *body;           /* or NULL */
    size_t max_reply_bytes; /* or 0; a longer reply becomes HD_ERROR_TOO_LARGE */

    /* Unless NULL, these stand in for the server's `handle` and `data`. */
    void (*handle)(HdRequest *request, void *data);
    void *data;
} HdInnerRequest;

/* Gives the body of the reply, which is kept in memory: ask only for what is bounded, or give
 * `max_reply_bytes`. A failure half-way through a reply takes that reply's place. It runs to its
 * end even if the outer request's peer goes. */
HD_WAITS GBytes *hd_request_send_inner(const HdRequest *outer, const HdInnerRequest *inner,
                                       int *status);

/* False once the peer has closed the connection, or its own half of it. */
bool hd_request_has_peer(const HdRequest *request);

/* A request's body, which is kept while it is passed on so that another worker can be sent it too.
 * Loop thread only. */
#pragma once

#include "api/transport/upstream.h"

enum {
    HD_SMALL_BODY_BYTES = 64 * 1024 /* which are read before it is known who sends them */
};

typedef struct {
    HdRequest *request;     /* NULL once `kept` is all of it */
    size_t *all_kept_bytes; /* of all a router's large bodies */
    int64_t length_bytes;
    GString *kept; /* its start; NULL once that has become too much */
    size_t counted_bytes;
} HdBody;

/* One that is all in memory. `text` may be NULL. */
HdBody hd_body_from(const char *text);

/* Reads a small body now, and leaves a larger one until a worker asks for it. Clear it either way.
 */
HD_WAITS bool hd_body_open(HdBody *body, HdRequest *request, size_t *all_kept_bytes,
                           GError **error);
void hd_body_clear(HdBody *body);

/* One sending of a body. Several may be under way only if the body is all in memory. */
typedef struct {
    HdBody *body;
    size_t offset;
} HdBodyReader;

/* Gives the message the reader's body, which must still have `kept`. */
void hd_body_attach(HdBodyReader *reader, HdUpstreamMessage *message);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdBody, hd_body_clear)

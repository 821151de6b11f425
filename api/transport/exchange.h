/* Private to this folder: a request's state. */
#pragma once

#include "api/transport/chunked.h"
#include "api/transport/connection.h"
#include "common/task.h"

enum {
    HD_HEAD_MAX_BYTES = 32 * 1024
};

struct HdRequest {
    HdConnection *connection; /* NULL once the peer has gone or the reply has ended */
    void (*handle)(HdRequest *request, void *data);
    void *handle_data;
    int64_t silence_ms;

    GStringChunk *strings;
    const char *method;
    const char *path;
    const char *proxied_target;
    const char *peer;
    GArray *query;   /* of HdField */
    GArray *headers; /* of HdField */
    GError *fault;   /* why no handler may see it, or the rest of its body */
    bool is_secure;
    bool is_from_router;
    bool is_http_1_1;
    bool keep_alive;

    HdCondition ready; /* the connection is, or it has gone */

    /* Both are HD_UNKNOWN_LENGTH until a chunked body's end has come. */
    int64_t body_bytes;
    int64_t awaited_bytes;  /* of the body, and not yet read from the connection */
    int64_t received_bytes; /* of the body */
    HdChunked chunks;
    bool owes_continue;
    GByteArray *arrived;

    int status;
    const char *shared_with; /* an origin, or NULL */
    const char *methods;     /* for the Allow header, or NULL */
    int64_t retry_after_s;
    bool bodiless;
    bool chunked;
    int64_t unwritten_bytes; /* or HD_UNKNOWN_LENGTH */
    GByteArray *kept_reply;  /* of an inner request, which has no connection */
    size_t max_kept_bytes;
    bool has_kept_too_much;
};

/* How much of the input is a head, or is to be refused as one; 0 if more must come first. */
size_t hd_head_measure(const char *input, size_t size);

/* Never fails: a bad head gives a request with a `fault`. It has no connection yet. */
HdRequest *hd_request_parse(const char *head, size_t size);
bool hd_request_parse_target(HdRequest *request, const char *target, GError **error);
void hd_request_free(HdRequest *request);

/* Starts the handler's task, which frees the request. */
void hd_request_start(HdRequest *request);

/* Waits until the connection is ready; false if the peer has stalled. */
HD_WAITS bool hd_request_await(HdRequest *request, GIOCondition events);

/* Adds to `arrived` what has come of the awaited body, and gives what recv does. Broken framing
 * becomes the request's `fault`. */
ssize_t hd_request_receive(HdRequest *request);

/* Parts the request from its connection. */
void hd_request_detach(HdRequest *request);

/* Aborts the request, and fails with the reason. */
bool hd_request_lose_peer(HdRequest *request, GError **error);

HD_WAITS bool hd_request_send_continue(HdRequest *request, GError **error);

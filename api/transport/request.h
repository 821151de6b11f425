/* One HTTP request, and the reply to it. Loop thread only.
 *
 * A request lives until its handler returns, whatever the peer does. Once the peer has gone, or
 * has neither sent nor taken a byte for the server's `silence_ms`, every call that would wait for
 * it fails with HD_ERROR_CANCELLED. The handler itself may take any time. */
#pragma once

#include "common/error.h"
#include "common/reserve.h"
#include "common/task.h"

#include <stdint.h>
#include <sys/types.h>

#define HD_URL_MAX_BYTES 8192
#define HD_PROXY_PATH "/v1/ports/"
#define HD_UNKNOWN_LENGTH (-1)

typedef struct HdRequest HdRequest;

/* A header or a query parameter. Lists of them end with a NULL name. */
typedef struct {
    const char *name;
    const char *value;
} HdField;

/* HD_FIELDS({"Content-Type", "image/png"}, {"Cache-Control", "no-store"}) */
#define HD_FIELDS(...) ((const HdField[]){__VA_ARGS__, {NULL, NULL}})

/* In capitals. The reply to HEAD loses its body by itself. */
const char *hd_request_method(const HdRequest *request);

/* Decoded, without the query, and with "//", "." and ".." resolved. Valid UTF-8. As in the
 * query, a bare "+" is a space. One with an encoded slash is refused before any handler runs. */
const char *hd_request_path(const HdRequest *request);

/* NULL unless the URL goes HD_PROXY_PATH + TOKEN + TARGET. Then the path ends after the token, with
 * a slash, and this is the target as it was sent, from its first slash on and with its query. Such
 * a request goes to the server's `handle` even if it offers a WebSocket. */
const char *hd_request_proxied_target(const HdRequest *request);

/* The decoded parameters in the order sent, repeats included; one without "=" has the value "".
 * All are valid UTF-8. A bare "+" is a space, and a bare ";" parts parameters as "&" does.
 * A URL that holds an encoded line break or NUL is refused before any handler runs. */
const HdField *hd_request_query(const HdRequest *request);

/* The first parameter of exactly this name, or NULL. */
const char *hd_request_parameter(const HdRequest *request, const char *name);

/* `name` is in lower case. NULL if absent or empty. The values of one that is repeated are joined
 * with commas. The value may not be UTF-8. */
const char *hd_request_header(const HdRequest *request, const char *name);

/* All of them, empty ones too. */
const HdField *hd_request_headers(const HdRequest *request);

/* Any other offer, such as of HTTP/2, is passed over. */
bool hd_request_offers_websocket(const HdRequest *request);

/* The client's IP address, without its port: the peer's, or the one that a trusted proxy gives. */
const char *hd_request_peer(const HdRequest *request);

/* Whether it came over this server's own TLS. */
bool hd_request_is_secure(const HdRequest *request);

/* Whether it came from a router or a worker of this fleet, whose headers about the client hold. */
bool hd_request_is_from_router(const HdRequest *request);

/* Who a request is counted against. */
typedef struct {
    const char *owner; /* the identity */
    HdParty party;
    unsigned more_descriptors; /* that serving it takes, beyond the connection's own */
} HdClaimant;

/* Counts the request until its reply ends, or the socket that it opens until that closes, against
 * the server's limits. Until then its connection may be closed to make room for another. */
bool hd_request_claim(const HdRequest *request, const HdClaimant *claimant, GError **error);

/* Lets pages of this origin, or with "*" of any, read the reply (CORS). */
void hd_request_share_with(HdRequest *request, const char *origin);

/* Names in the reply the methods that its path takes, as "GET, POST". */
void hd_request_allow(HdRequest *request, const char *methods);

/* The size of the body, or 0. For a chunked one it is HD_UNKNOWN_LENGTH until its end has come. */
int64_t hd_request_body_bytes(const HdRequest *request);

/* The whole body, followed by a NUL; HD_ERROR_TOO_LARGE if it is over `max_bytes`. */
HD_WAITS GBytes *hd_request_read_all(HdRequest *request, size_t max_bytes, GError **error);

/* One step of that: appends the next piece to `body`, and gives its size; 0 at the end, and -1 on
 * failure. */
HD_WAITS ssize_t hd_request_read_into(HdRequest *request, GString *body, size_t max_bytes,
                                      GError **error);

/* The next piece of the body, under 512 KiB; an empty one at its end; NULL on failure. The peer is
 * held back until it is asked for, and the first read sends "100 Continue". */
HD_WAITS GBytes *hd_request_read(HdRequest *request, GError **error);

/* Replies, and returns when the kernel has it all or the peer has gone. `headers` and `body` may be
 * NULL, and are borrowed. Content-Length and Connection are added; control characters in a value
 * become spaces. The request's body need not have been read. A handler that returns without
 * replying gives a 500. */
HD_WAITS void hd_request_respond(HdRequest *request, int status, const HdField *headers,
                                 GBytes *body);

/* Replies with the error's status and {"error":{"code":...,"message":...}}. If a reply has begun,
 * aborts it instead. */
HD_WAITS void hd_request_fail(HdRequest *request, const GError *failure);

/* A reply in pieces: begin, write any number of times, end. `length_bytes` may be
 * HD_UNKNOWN_LENGTH. A reply that is not ended, or is shorter than it declared, is aborted. A write
 * returns once the kernel has the piece, so the peer sets the pace. */
HD_WAITS bool hd_request_begin(HdRequest *request, int status, const HdField *headers,
                               int64_t length_bytes, GError **error);
HD_WAITS bool hd_request_write(HdRequest *request, const void *data, size_t size, GError **error);
HD_WAITS void hd_request_end(HdRequest *request);

/* Cuts the connection, so that the peer cannot take a part of a reply for the whole. */
void hd_request_abort(HdRequest *request);

/* The status that was sent, or 0 if no reply has begun. */
int hd_request_status(const HdRequest *request);

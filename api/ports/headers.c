#include "api/ports/headers.h"

#include "api/address.h"

/* Names are in lower case, and * stands for any text. */
// clang-format off
static const char *const kept_from_guest[] = {
    /* Of one hop. */
    "connection", "content-length", "expect", "host", "http2-settings", "keep-alive", "te",
    "trailer", "transfer-encoding", "upgrade", HD_ADDRESS_HEADER,
    /* Credentials: ours, the URL itself, and those of proxies in front of this service. */
    "authorization", "cookie", "origin", "referer", "cf-*", "forwarded", "proxy-*", "x-amz*",
    "x-auth-request-*", "x-forwarded-*", "x-goog-*", "x-ms-*", "x-original-*", "x-real-ip",
    NULL,
};

/* Browsers keep gaining headers that act on a whole origin, so only known ones pass. */
static const char *const taken_from_guest[] = {
    "accept-ranges", "allow", "content-disposition", "content-encoding", "content-language",
    "content-range", "content-type", "date", "etag", "last-modified", "location", "mcp-*",
    "retry-after", "sec-websocket-*", "vary", "x-*",
    NULL,
};

/* Those that give orders to a proxy in front of this service. */
static const char *const for_proxies[] = {"x-accel-*", "x-reproxy-*", "x-*send*file*", NULL};
// clang-format on

/* A sandbox without allow-same-origin gives a page an origin of its own, that equals no other. The
 * page's requests to its own server are then cross-origin, and the URL is all that admits them. */
const HdField hd_guest_reply_headers[] = {
    {"Content-Security-Policy",
     "sandbox allow-downloads allow-forms allow-modals allow-popups allow-scripts"},
    {"Cache-Control", "no-store"},
    {"Referrer-Policy", "no-referrer"},
    {NULL, NULL},
};

static bool is_among(const char *const *patterns, const char *name) {
    while (*patterns && !g_pattern_match_simple(*patterns, name)) {
        patterns++;
    }
    return *patterns != NULL;
}

bool hd_header_may_reach_guest(const char *name) {
    return !is_among(kept_from_guest, name);
}

bool hd_header_may_leave_guest(const char *name) {
    return is_among(taken_from_guest, name) && !is_among(for_proxies, name);
}

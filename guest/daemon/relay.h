/* Passes a request to hotdesk-elements, and its reply back unread. Never blocks. */
#pragma once

#include "guest/daemon/request.h"

#include <sys/socket.h>
#include <sys/un.h>

typedef struct {
    int fd; /* readable when there is more of the reply; -1 if none is awaited */
    json_int_t id;
    GString *reply;
} HdRelay;

/* Where hotdesk-elements listens: an abstract name, one for each display. */
static inline struct sockaddr_un hd_relay_address(void) {
    struct sockaddr_un address = {AF_UNIX};
    const char *display = g_getenv("DISPLAY");
    g_snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "hotdesk-elements%s",
               display ? display : "");
    return address;
}

/* A request that is still unanswered is dropped. */
bool hd_relay_send(HdRelay *relay, const json_t *request, GError **error);

/* The reply's line once it is whole, or NULL. The caller frees it. */
char *hd_relay_receive(HdRelay *relay);

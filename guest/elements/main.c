/* hotdesk-elements: does, as the desktop's user, what hotdesk-guest must not wait for. Each
 * connection brings one request and takes its reply. See docs/internals/guest-protocol.md. */
#include "guest/daemon/relay.h"
#include "guest/elements/operations.h"
#include "guest/elements/wine.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_TIMEOUT_MS 60000
#define TRANSFER_TIMEOUT_S 30

static bool perform(HdBus *bus, xcb_connection_t *x, const json_t *request, json_t *reply,
                    GError **error) {
    const char *name = json_string_value(json_object_get(request, "op"));
    if (g_strcmp0(name, "open") == 0) {
        return hd_open(request, reply, error);
    }
    int64_t timeout_ms;
    if (!hd_request_integer(request, "timeout_ms", 1, MAX_TIMEOUT_MS, &timeout_ms, error) ||
        !hd_bus_begin(bus, timeout_ms, error)) {
        return false;
    }
    hd_wine_begin(timeout_ms);
    g_auto(HdStack) stack = hd_stack_read(x);
    return (g_strcmp0(name, "elements") == 0 ? hd_elements_read : hd_element_check)(
        bus, &stack, request, reply, error);
}

static size_t receive(void *buffer, size_t size, void *fd) {
    return read(*(int *)fd, buffer, size);
}

static void answer(HdBus *bus, xcb_connection_t *x, int fd) {
    const struct timeval patience = {TRANSFER_TIMEOUT_S};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    g_autoptr(json_t) request = json_load_callback(receive, &fd, 0, NULL);
    g_autoptr(json_t) reply = json_pack("{sO}", "id", json_object_get(request, "id"));
    g_autoptr(GError) error = NULL;
    if (reply && !perform(bus, x, request, reply, &error)) {
        g_autofree char *words = g_utf8_make_valid(error->message, -1);
        json_object_set_new(reply, "error", json_string(words));
    }
    g_autofree char *text = reply ? json_dumps(reply, JSON_COMPACT) : NULL;
    if (text) {
        send(fd, text, strlen(text), MSG_NOSIGNAL);
    }
    close(fd);
}

int main(void) {
    xcb_connection_t *x = xcb_connect(NULL, NULL);
    struct sockaddr_un address = hd_relay_address();
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, 4) != 0) {
        g_printerr("hotdesk-elements: cannot listen: %s\n", g_strerror(errno));
        return EXIT_FAILURE;
    }
    HdBus *bus = hd_bus_new();
    while (!xcb_connection_has_error(x)) {
        struct pollfd awaited[] = {{listener, POLLIN}, {xcb_get_file_descriptor(x), POLLIN}};
        poll(awaited, G_N_ELEMENTS(awaited), -1);
        if (awaited[0].revents) {
            answer(bus, x, accept4(listener, NULL, NULL, SOCK_CLOEXEC));
            hd_bus_end(bus);
            malloc_trim(0); /* what it holds would be part of every later snapshot */
        }
        for (xcb_generic_event_t *event; (event = xcb_poll_for_event(x));) {
            free(event);
        }
    }
    g_printerr("hotdesk-elements: the X server is not running\n");
    return EXIT_FAILURE;
}

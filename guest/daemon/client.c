#include "guest/daemon/client.h"

#include "guest/daemon/process.h"

#include <X11/extensions/XRes.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#define MAX_DEPTH 64
#define MAX_CLASS_BYTES 512
#define PING_TURNS 3
#define MAX_PROBE_INTERVAL_MS 32
#define PING_PROBE_INTERVAL_MS 200
#define GRACE_MS 3000

pid_t hd_client_pid(HdDisplay *display, Window window) {
    XResClientIdSpec wanted = {window, XRES_CLIENT_ID_PID_MASK};
    XResClientIdValue *ids = NULL;
    long count = 0;
    if (XResQueryClientIds(display->x, 1, &wanted, &count, &ids) != Success) {
        return 0;
    }
    pid_t pid = count > 0 ? XResGetClientPid(ids) : 0;
    XResClientIdsDestroy(count, ids);
    return MAX(pid, 0);
}

/* None for the root, and for a window that has gone. */
static Window parent_of(HdDisplay *display, Window window) {
    Window root = None;
    Window parent = None;
    Window *children = NULL;
    unsigned count = 0;
    XQueryTree(display->x, window, &root, &parent, &children, &count);
    XFree(children);
    return parent;
}

static bool is_managed(HdDisplay *display, Window window) {
    return hd_property_number(display, window, "WM_STATE") != 0;
}

static Window top_level_of(HdDisplay *display, Window window) {
    for (int depth = 0; depth < MAX_DEPTH && window != None; depth++) {
        if (is_managed(display, window)) {
            return window;
        }
        Window parent = parent_of(display, window);
        if (parent == display->root) {
            return window;
        }
        window = parent;
    }
    return None;
}

Window hd_client_under_pointer(HdDisplay *display) {
    Window window = display->root;
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        Window root = None;
        Window child = None;
        int unused = 0;
        unsigned state = 0;
        XQueryPointer(display->x, window, &root, &child, &unused, &unused, &unused, &unused,
                      &state);
        if (child == None) {
            break;
        }
        window = child;
    }
    return top_level_of(display, window);
}

Window hd_client_focused(HdDisplay *display) {
    Window focus = None;
    int revert = 0;
    XGetInputFocus(display->x, &focus, &revert);
    return focus == PointerRoot || focus == display->root ? hd_client_under_pointer(display)
                                                          : top_level_of(display, focus);
}

HdToolkit hd_client_focused_toolkit(HdDisplay *display) {
    Window focus = None;
    int revert = 0;
    XGetInputFocus(display->x, &focus, &revert);
    g_auto(HdProperty) class = hd_property_get(display, focus, "WM_CLASS", MAX_CLASS_BYTES);
    const char *instance = class.format == 8 ? (const char *)class.data : "";
    if (strcmp(instance, "Focus-Proxy-Window") == 0) {
        return HD_TOOLKIT_JAVA;
    }
    return g_str_has_suffix(instance, ".exe") ? HD_TOOLKIT_WINE : HD_TOOLKIT_OTHER;
}

static bool is_pong(const XEvent *event, const void *data) {
    const XClientMessageEvent *ping = data;
    return event->type == ClientMessage && event->xclient.message_type == ping->message_type &&
           event->xclient.data.l[0] == ping->data.l[0] &&
           event->xclient.data.l[1] == ping->data.l[1];
}

static bool ping(HdDisplay *display, Window window, int64_t deadline_us) {
    XEvent message = {.xclient = {
                          .type = ClientMessage,
                          .window = window,
                          .message_type = hd_display_atom(display, "WM_PROTOCOLS"),
                          .format = 32,
                      }};
    message.xclient.data.l[0] = (long)hd_display_atom(display, "_NET_WM_PING");
    /* The number only comes back to us, so it need not be a time, and a serial is never reused. */
    message.xclient.data.l[1] = (long)(NextRequest(display->x) & INT32_MAX);
    message.xclient.data.l[2] = (long)window;
    XSelectInput(display->x, display->root, SubstructureNotifyMask);
    XSendEvent(display->x, window, False, NoEventMask, &message);
    bool answered = false;
    while (!answered && g_get_monotonic_time() < deadline_us) {
        XEvent pong;
        answered = hd_display_wait(display, is_pong, &message.xclient,
                                   hd_deadline_us(PING_PROBE_INTERVAL_MS), &pong) ||
                   parent_of(display, window) == None;
    }
    XSelectInput(display->x, display->root, NoEventMask);
    return answered;
}

static bool is_x_connection(int fd) {
    struct sockaddr_un peer = {0};
    socklen_t size = sizeof peer;
    const char *directory = "/.X11-unix/";
    return getpeername(fd, (struct sockaddr *)&peer, &size) == 0 && peer.sun_family == AF_UNIX &&
           memmem(peer.sun_path, sizeof peer.sun_path, directory, strlen(directory));
}

/* A client that sleeps on its connection has run out of events, or is waiting for a reply from the
 * server or from us. Only in the first case does it sleep on while both run out of work. A round
 * trip would not show that: the server may serve us many times before it turns to another. */
static bool is_idle(HdDisplay *display, pid_t pid) {
    g_autofree char *before = hd_process_find_sleep(pid, is_x_connection);
    if (!before || !hd_process_rests_in_epoll(display->server_pid)) {
        return false;
    }
    hd_display_dispatch(display);
    if (!hd_process_rests_in_epoll(display->server_pid)) {
        return false;
    }
    g_autofree char *after = hd_process_find_sleep(pid, is_x_connection);
    return g_strcmp0(before, after) == 0;
}

static bool has_unread_events(pid_t pid) {
    g_autoptr(GArray) connections = hd_process_borrow_all(pid, is_x_connection, NULL);
    return connections && poll((struct pollfd *)connections->data, connections->len, 0) > 0;
}

static void send_marker(HdDisplay *display, Window window) {
    XEvent marker = {.xclient = {
                         .type = ClientMessage,
                         .window = window,
                         .message_type = hd_display_atom(display, "_HOTDESK_MARKER"),
                         .format = 32,
                     }};
    XSendEvent(display->x, window, False, NoEventMask, &marker);
}

/* For clients that answer no ping, such as xterm and Java. Some never sleep on their connection:
 * those get a period of grace, and must then come back for one more event. */
static bool wait_until_idle(HdDisplay *display, Window window, int64_t deadline_us) {
    pid_t pid = hd_client_pid(display, window);
    int64_t grace_end_us = hd_deadline_us(GRACE_MS);
    bool marked = false;
    for (int interval_ms = 1;; interval_ms = MIN(2 * interval_ms, MAX_PROBE_INTERVAL_MS)) {
        if (parent_of(display, window) == None) {
            return true;
        }
        hd_display_pause(display, interval_ms);
        if (is_idle(display, pid) || (marked && !has_unread_events(pid))) {
            return true;
        }
        if (g_get_monotonic_time() > deadline_us) {
            return false;
        }
        if (!marked && g_get_monotonic_time() > grace_end_us) {
            send_marker(display, window);
            marked = true;
        }
    }
}

bool hd_client_catch_up(HdDisplay *display, Window window, int64_t deadline_us) {
    if (window == None) {
        return true;
    }
    if (!hd_property_lists(display, window, "WM_PROTOCOLS", "_NET_WM_PING")) {
        return wait_until_idle(display, window, deadline_us);
    }
    /* Toolkits answer as they read events, and may act on them later. Further answers come from
     * later turns of their loop. */
    for (int turn = 0; turn < PING_TURNS; turn++) {
        if (!ping(display, window, deadline_us)) {
            return false;
        }
    }
    return true;
}

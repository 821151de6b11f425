#include "guest/daemon/display.h"

#include <X11/Xatom.h>
#include <X11/extensions/XTest.h>
#include <poll.h>
#include <sys/socket.h>

#define MAX_ATOM_LIST_BYTES 1024
#define SERVER_TIMEOUT_MS 5000

/* Other clients' windows vanish at any moment. Calls that matter are judged by their results. */
static int ignore_error(Display *x, XErrorEvent *error) {
    return 0;
}

static int ignore_io_error(Display *x) {
    return 0;
}

static void note_loss(Display *x, void *data) {
    HdDisplay *display = data;
    display->lost = true;
}

HdDisplay *hd_display_open(HdEventHandler handler, void *data) {
    XSetErrorHandler(ignore_error);
    XSetIOErrorHandler(ignore_io_error);
    Display *x = XOpenDisplay(NULL);
    if (!x) {
        return NULL;
    }
    HdDisplay *display = g_new(HdDisplay, 1);
    *display = (HdDisplay){x, DefaultRootWindow(x), .handler = handler, .handler_data = data};
    struct ucred server = {0};
    socklen_t size = sizeof server;
    getsockopt(ConnectionNumber(x), SOL_SOCKET, SO_PEERCRED, &server, &size);
    display->server_pid = server.pid;
    XSetIOErrorExitHandler(x, note_loss, display);
    /* A client that has grabbed the server must not stall the host's input. */
    XTestGrabControl(x, True);
    display->window = XCreateSimpleWindow(x, display->root, 0, 0, 1, 1, 0, 0, 0);
    XSelectInput(x, display->window, PropertyChangeMask | StructureNotifyMask);
    return display;
}

void hd_display_free(HdDisplay *display) {
    XCloseDisplay(display->x);
    g_free(display);
}

Atom hd_display_atom(HdDisplay *display, const char *name) {
    return XInternAtom(display->x, name, False);
}

static bool handle_next(HdDisplay *display, XEvent *event) {
    if (display->lost || XPending(display->x) == 0) {
        return false;
    }
    XNextEvent(display->x, event);
    display->handler(event, display->handler_data);
    return true;
}

void hd_display_dispatch(HdDisplay *display) {
    XEvent event;
    while (handle_next(display, &event)) {
    }
}

bool hd_display_wait(HdDisplay *display, HdEventMatch match, const void *data, int64_t deadline_us,
                     XEvent *event) {
    for (;;) {
        bool handled = handle_next(display, event);
        if (handled && match && match(event, data)) {
            return true;
        }
        int64_t left_us = deadline_us - g_get_monotonic_time();
        if (left_us <= 0 || display->lost) {
            return false;
        }
        if (!handled) {
            struct pollfd connection = {ConnectionNumber(display->x), POLLIN};
            poll(&connection, 1, (int)((left_us + 999) / 1000));
        }
    }
}

void hd_display_pause(HdDisplay *display, int64_t duration_ms) {
    XEvent event;
    hd_display_wait(display, NULL, NULL, hd_deadline_us(duration_ms), &event);
}

static bool is_change_of(const XEvent *event, const void *atom) {
    return event->type == PropertyNotify && event->xproperty.atom == *(const Atom *)atom;
}

Time hd_display_time(HdDisplay *display) {
    Atom atom = hd_display_atom(display, "_HOTDESK_TIME");
    XChangeProperty(display->x, display->window, atom, XA_STRING, 8, PropModeReplace, NULL, 0);
    XEvent event;
    return hd_display_wait(display, is_change_of, &atom, hd_deadline_us(SERVER_TIMEOUT_MS), &event)
               ? event.xproperty.time
               : CurrentTime;
}

HdProperty hd_property_get(HdDisplay *display, Window window, const char *name, long max_bytes) {
    HdProperty property = {0};
    unsigned long left_bytes = 0;
    if (XGetWindowProperty(display->x, window, hd_display_atom(display, name), 0, max_bytes / 4,
                           False, AnyPropertyType, &property.type, &property.format,
                           &property.count, &left_bytes, &property.data) != Success) {
        return (HdProperty){0};
    }
    property.cut = left_bytes > 0;
    return property;
}

void hd_property_clear(HdProperty *property) {
    g_clear_pointer(&property->data, XFree);
}

unsigned long hd_property_number(HdDisplay *display, Window window, const char *name) {
    g_auto(HdProperty) property = hd_property_get(display, window, name, 4);
    return property.format == 32 && property.count > 0 ? *(unsigned long *)property.data : 0;
}

bool hd_property_lists(HdDisplay *display, Window window, const char *name, const char *member) {
    g_auto(HdProperty) list = hd_property_get(display, window, name, MAX_ATOM_LIST_BYTES);
    Atom wanted = hd_display_atom(display, member);
    for (unsigned long i = 0; list.format == 32 && i < list.count; i++) {
        if (((Atom *)list.data)[i] == wanted) {
            return true;
        }
    }
    return false;
}

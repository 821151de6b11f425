/* The connection to the X server, and waiting on it. */
#pragma once

#include "guest/daemon/request.h"

#include <X11/Xlib.h>
#include <sys/types.h>

/* Sees every event, whatever is being waited for. */
typedef void (*HdEventHandler)(const XEvent *event, void *data);
typedef bool (*HdEventMatch)(const XEvent *event, const void *data);

typedef struct {
    Display *x;
    Window root;
    pid_t server_pid;
    /* Ours and never mapped. Reports changes to its properties and its geometry. */
    Window window;
    int window_x;
    /* The server has gone. Xlib calls then fail at once. */
    bool lost;
    HdEventHandler handler;
    void *handler_data;
} HdDisplay;

/* NULL if $DISPLAY takes no connection. */
HdDisplay *hd_display_open(HdEventHandler handler, void *data);
void hd_display_free(HdDisplay *display);

Atom hd_display_atom(HdDisplay *display, const char *name);

/* Sends what is buffered, and handles the events that have come. */
void hd_display_dispatch(HdDisplay *display);

/* Handles events until one matches, which is left in `event`. False at the deadline. */
bool hd_display_wait(HdDisplay *display, HdEventMatch match, const void *data, int64_t deadline_us,
                     XEvent *event);

/* Handles events for a while. */
void hd_display_pause(HdDisplay *display, int64_t duration_ms);

/* The server's present time. */
Time hd_display_time(HdDisplay *display);

/* A property's value. Items of format 32 are longs. `type` is None if there is none. */
typedef struct {
    Atom type;
    int format;
    unsigned long count;
    bool cut;
    unsigned char *data;
} HdProperty;

HdProperty hd_property_get(HdDisplay *display, Window window, const char *name, long max_bytes);
void hd_property_clear(HdProperty *property);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdProperty, hd_property_clear)

/* The first item of a property of format 32, or 0. */
unsigned long hd_property_number(HdDisplay *display, Window window, const char *name);

/* Whether the list of atoms `name` holds `member`. */
bool hd_property_lists(HdDisplay *display, Window window, const char *name, const char *member);

/* Other clients of the X server: who they are, and whether they have dealt with their events. */
#pragma once

#include "guest/daemon/display.h"

#include <sys/types.h>

/* The process that made `window`, or 0. */
pid_t hd_client_pid(HdDisplay *display, Window window);

/* The application's top-level window that has the keyboard, or None. */
Window hd_client_focused(HdDisplay *display);

/* The application's top-level window under the pointer, or None. */
Window hd_client_under_pointer(HdDisplay *display);

/* Waits until the maker of `window` has handled every event sent to it so far, or the window has
 * gone. False at the deadline. */
bool hd_client_catch_up(HdDisplay *display, Window window, int64_t deadline_us);

/* Toolkits that need keys sent in a way of their own. */
typedef enum {
    HD_TOOLKIT_OTHER,
    HD_TOOLKIT_JAVA,
    HD_TOOLKIT_WINE,
} HdToolkit;

HdToolkit hd_client_focused_toolkit(HdDisplay *display);

/* The window manager and the windows that it manages. */
#pragma once

#include "guest/daemon/display.h"

/* The protocol's list of windows, from the bottom of the stack to its top. Panels are left out. */
json_t *hd_windows_list(HdDisplay *display);

/* Raises and restores `window`, and returns once it has the keyboard. */
bool hd_windows_focus(HdDisplay *display, Window window, GError **error);

/* Waits, for a bounded time, until the window manager has acted on all events so far and any
 * change of focus that follows has been made. */
void hd_windows_settle(HdDisplay *display);

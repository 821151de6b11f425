/* QEMU's D-Bus display, on a private socket: it pushes each change the moment that the guest makes
 * it, where its VNC server waits for a timer. */
#pragma once

#include "desktop/machine/machine.h"
#include "streaming/screen.h"

typedef struct HdDisplay HdDisplay;

/* Takes `fd`, whose other end QEMU has as a display client. */
HD_WAITS HdDisplay *hd_display_connect(int fd, GError **error);
void hd_display_free(HdDisplay *display);

/* Until it has a screen, a display keeps what it needs to draw the present picture. After NULL it
 * draws nowhere. */
void hd_display_show_on(HdDisplay *display, HdScreen *screen);

/* Makes up for what QEMU does not tell: that the guest has blanked, which then shows within about
 * two seconds, and the cursor of a machine that was adopted. `machine` owns the display. Does
 * nothing unless the display has a screen, and nothing the second time. */
void hd_display_tend(HdDisplay *display, HdMachine *machine);

/* QEMU draws a VGA text mode row by row, and never sends it whole with its size. This fetches the
 * picture if the mode has changed. A display that is tended does so by itself too. */
HD_WAITS void hd_display_follow_mode(HdDisplay *display, HdMachine *machine);

/* Whether the last whole picture had this size. */
bool hd_display_has_size(const HdDisplay *display, int width, int height);

/* Returns once all that QEMU has sent so far is drawn. */
HD_WAITS bool hd_display_flush(HdDisplay *display, GError **error);

/* Knowing that the X server has processed the input that the kernel has received.
 *
 * Nothing is counted, so nothing drifts when an event is lost or filtered. We borrow the server's
 * own descriptors for its input devices, and see whether it has emptied them. */
#pragma once

#include "guest/daemon/display.h"

typedef struct HdBarrier HdBarrier;

HdBarrier *hd_barrier_new(HdDisplay *display);
void hd_barrier_free(HdBarrier *barrier);

/* Must see every event, to learn of devices that come and go. */
void hd_barrier_handle(HdBarrier *barrier, const XEvent *event);

/* Once this succeeds, the server handles our next request after all that input. */
bool hd_barrier_pass(HdBarrier *barrier, GError **error);

/* Moves, clicks, drags and scrolling. Private to this folder. The caller tidies up afterwards. */
#pragma once

#include "input/peripherals.h"

/* With a button down this is part of a drag, and passes through points on the way. */
HD_WAITS bool hd_gesture_move(HdPeripherals *devices, const HdSink *sink, HdPoint point,
                              GError **error);

HD_WAITS bool hd_gesture_click(HdPeripherals *devices, const HdSink *sink, HdButton button,
                               int count, GError **error);

/* With the left button, from where the pointer is through each point of `path`. */
HD_WAITS bool hd_gesture_drag(HdPeripherals *devices, const HdSink *sink, const HdPoint *path,
                              size_t count, GError **error);

/* In notches, to the right and down. */
HD_WAITS bool hd_gesture_scroll(HdPeripherals *devices, const HdSink *sink, int x, int y,
                                GError **error);

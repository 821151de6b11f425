#include "input/gestures.h"

#include <stdlib.h>
#include <string.h>

/* A toolkit starts a drag only after some motion, and accepts a drop only once the window under
 * the pointer has answered. */
#define DRAG_STEPS 12
#define DRAG_STEP_MS 10
#define DRAG_REST_MS 60

/* Chromium takes two presses in the same millisecond for one. */
#define CLICK_GAP_MS 5

/* Counting each batch's SYN. */
#define CLICK_EVENTS 4
#define NOTCH_EVENTS 3

static HD_WAITS bool jump(HdPeripherals *devices, const HdSink *sink, HdPoint point,
                          GError **error) {
    return hd_peripherals_prepare(devices, sink, HD_TABLET, 0, error) &&
           hd_peripherals_move(devices, sink, point, error);
}

static HD_WAITS bool rest(HdPeripherals *devices, const HdSink *sink, GError **error) {
    return hd_peripherals_sync(devices, sink, true, error) &&
           (!sink->await_programs || sink->await_programs(sink->data, error)) &&
           sink->pause(sink->data, DRAG_REST_MS, error);
}

/* A slow program begins its drag late, and looks for a target only at the next motion. So a glide
 * that `arrives` rests before its last step, as well as after. */
static HD_WAITS bool glide(HdPeripherals *devices, const HdSink *sink, HdPoint to, int steps,
                           bool arrives, GError **error) {
    HdPoint from = devices->pointer;
    for (int step = 1; step <= steps; step++) {
        HdPoint point = {from.x + (to.x - from.x) * step / steps,
                         from.y + (to.y - from.y) * step / steps};
        if ((arrives && step == steps && !rest(devices, sink, error)) ||
            !jump(devices, sink, point, error) || !sink->pause(sink->data, DRAG_STEP_MS, error)) {
            return false;
        }
    }
    return !arrives || rest(devices, sink, error);
}

HD_WAITS bool hd_gesture_move(HdPeripherals *devices, const HdSink *sink, HdPoint point,
                              GError **error) {
    if (memchr(devices->down.buttons, true, HD_BUTTONS)) {
        return glide(devices, sink, point, DRAG_STEPS, true, error);
    }
    return jump(devices, sink, point, error);
}

static HD_WAITS bool set_button(HdPeripherals *devices, const HdSink *sink, HdButton button,
                                bool down, GError **error) {
    return devices->down.buttons[button] == down ||
           hd_peripherals_send_one(devices, sink, HD_INPUT_BUTTON, button, down, error);
}

/* Our guests get a click as one batch. Their window manager holds the pointer after each press, and
 * if it lets go between the next press and its release, X merges the two clicks into one. Other
 * guests get two batches, as some drivers only compare the state between batches. */
static HD_WAITS bool click_once(HdPeripherals *devices, const HdSink *sink, HdButton button,
                                GError **error) {
    if (sink->sync) {
        HdBatch click = {{{HD_INPUT_BUTTON, button, true}, {HD_INPUT_BUTTON, button, false}}, 2};
        return hd_peripherals_send(devices, sink, &click, error);
    }
    return set_button(devices, sink, button, true, error) &&
           set_button(devices, sink, button, false, error);
}

/* Room is made for all the clicks first, so that no wait for the guest can part them. */
HD_WAITS bool hd_gesture_click(HdPeripherals *devices, const HdSink *sink, HdButton button,
                               int count, GError **error) {
    if (!set_button(devices, sink, button, false, error) ||
        !hd_peripherals_prepare(devices, sink, HD_TABLET, (size_t)count * CLICK_EVENTS, error)) {
        return false;
    }
    for (int i = 0; i < count; i++) {
        if ((i > 0 && !sink->pause(sink->data, CLICK_GAP_MS, error)) ||
            !click_once(devices, sink, button, error)) {
            return false;
        }
    }
    /* The window manager lets one press through each time that it is waited for, and later input
     * would overtake the rest. The caller waits for the last. */
    for (int i = 1; sink->sync && i < count; i++) {
        if (!hd_peripherals_sync(devices, sink, true, error)) {
            return false;
        }
    }
    return true;
}

HD_WAITS bool hd_gesture_drag(HdPeripherals *devices, const HdSink *sink, const HdPoint *path,
                              size_t count, GError **error) {
    if (!hd_peripherals_prepare(devices, sink, HD_TABLET, 0, error) ||
        !set_button(devices, sink, HD_BUTTON_LEFT, true, error) || !rest(devices, sink, error)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (!glide(devices, sink, path[i], MAX(DRAG_STEPS / (int)count, 1), i + 1 == count,
                   error)) {
            return false;
        }
    }
    return set_button(devices, sink, HD_BUTTON_LEFT, false, error);
}

/* One notch a batch, as drivers add up those of one batch. */
static HD_WAITS bool turn_wheel(HdPeripherals *devices, const HdSink *sink, int notches,
                                GError **error) {
    HdButton button = notches < 0 ? HD_BUTTON_WHEEL_UP : HD_BUTTON_WHEEL_DOWN;
    HdBatch notch = {{{HD_INPUT_BUTTON, button, true}, {HD_INPUT_BUTTON, button, false}}, 2};
    for (int i = 0; i < abs(notches); i++) {
        if (!hd_peripherals_prepare(devices, sink, HD_TABLET, NOTCH_EVENTS, error) ||
            !hd_peripherals_send(devices, sink, &notch, error)) {
            return false;
        }
    }
    return true;
}

HD_WAITS bool hd_gesture_scroll(HdPeripherals *devices, const HdSink *sink, int x, int y,
                                GError **error) {
    if (!turn_wheel(devices, sink, y, error)) {
        return false;
    }
    if (x == 0) {
        return true;
    }
    if (sink->scroll_sideways) {
        return hd_peripherals_sync(devices, sink, false, error) &&
               sink->pause(sink->data, 0, error) && sink->scroll_sideways(sink->data, x, error);
    }
    /* The tablet has no sideways wheel. Most programs take Shift and the wheel for one. */
    return (devices->down.keys[KEY_LEFTSHIFT] ||
            hd_peripherals_send_one(devices, sink, HD_INPUT_KEY, KEY_LEFTSHIFT, true, error)) &&
           turn_wheel(devices, sink, x, error);
}

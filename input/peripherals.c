#include "input/peripherals.h"

#include <string.h>

/* Without the guest program, nothing tells how far the guest is. These are the pauses instead: for
 * each event (about 80 characters a second), and where order matters. */
#define BLIND_KEY_MS 4
#define BLIND_TABLET_MS 1
#define BLIND_SYNC_MS 40

void hd_batch_add(HdBatch *batch, HdInputType type, int code, bool down) {
    g_assert(batch->count < HD_BATCH_EVENTS);
    batch->events[batch->count++] = (HdInputEvent){type, code, down};
}

void hd_batch_press(HdBatch *batch, const HdPeripherals *devices, const uint8_t *keys,
                    size_t count) {
    for (size_t i = 0; i < count; i++) {
        bool down = devices->down.keys[keys[i]] || memchr(keys, keys[i], i);
        if (down && hd_layout_is_modifier(devices->layout, keys[i])) {
            continue;
        }
        if (down) {
            hd_batch_add(batch, HD_INPUT_KEY, keys[i], false);
        }
        hd_batch_add(batch, HD_INPUT_KEY, keys[i], true);
    }
}

void hd_batch_tap(HdBatch *batch, const HdPeripherals *devices, const uint8_t *keys, size_t count) {
    hd_batch_press(batch, devices, keys, count);
    for (size_t i = count; i-- > 0;) {
        if (!devices->down.keys[keys[i]] && !memchr(keys, keys[i], i)) {
            hd_batch_add(batch, HD_INPUT_KEY, keys[i], false);
        }
    }
}

HD_WAITS bool hd_peripherals_sync(HdPeripherals *devices, const HdSink *sink, bool focus,
                                  GError **error) {
    if (sink->sync) {
        HdKeyLocks locks = devices->locks;
        if (!sink->sync(sink->data, focus, &locks, error)) {
            return false;
        }
        devices->locks = locks;
    } else if (devices->unacknowledged > 0) {
        sink->pause(sink->data, BLIND_SYNC_MS, NULL);
    }
    devices->unacknowledged = 0;
    return true;
}

static HD_WAITS bool make_room(HdPeripherals *devices, const HdSink *sink, HdDevice device,
                               size_t events, GError **error) {
    bool full = sink->sync && devices->unacknowledged + events > HD_WINDOW_EVENTS;
    if (devices->unacknowledged > 0 && (full || device != devices->last_device)) {
        return hd_peripherals_sync(devices, sink, false, error);
    }
    return true;
}

HD_WAITS bool hd_peripherals_prepare(HdPeripherals *devices, const HdSink *sink, HdDevice device,
                                     size_t events, GError **error) {
    return make_room(devices, sink, device, events, error) && sink->pause(sink->data, 0, error);
}

static bool completes(const HdPeripherals *devices, xkb_keysym_t keysym, int key) {
    const HdStroke *stroke = hd_layout_find(devices->layout, keysym);
    return stroke && hd_stroke_key(stroke) == key &&
           (stroke->count == 1 || devices->down.keys[stroke->keys[0]]);
}

/* A batch that failed may have arrived or not, so its presses count and its releases don't. */
static void record(HdPeripherals *devices, const HdInputEvent *event, bool sent) {
    if (event->type == HD_INPUT_MOVE || (!sent && !event->down)) {
        return;
    }
    if (event->type == HD_INPUT_KEY) {
        if (sent && event->down) {
            devices->locks.caps_lock ^= completes(devices, XKB_KEY_Caps_Lock, event->code);
            devices->locks.num_lock ^= completes(devices, XKB_KEY_Num_Lock, event->code);
        }
        devices->down.keys[event->code] = event->down;
    } else if (event->code < HD_BUTTONS) {
        devices->down.buttons[event->code] = event->down;
    }
}

HD_WAITS bool hd_peripherals_send(HdPeripherals *devices, const HdSink *sink, const HdBatch *batch,
                                  GError **error) {
    if (batch->count == 0) {
        return true;
    }
    HdDevice device = batch->events[0].type == HD_INPUT_KEY ? HD_KEYBOARD : HD_TABLET;
    size_t events = batch->count + 1;
    for (size_t i = 0; i < batch->count; i++) {
        events += batch->events[i].type == HD_INPUT_MOVE;
    }
    if (!make_room(devices, sink, device, events, error)) {
        return false;
    }
    bool sent = sink->send(sink->data, batch->events, batch->count, error);
    for (size_t i = 0; i < batch->count; i++) {
        record(devices, &batch->events[i], sent);
    }
    devices->last_device = device;
    devices->unacknowledged += events;
    if (sent && !sink->sync) {
        int64_t each_ms = device == HD_KEYBOARD ? BLIND_KEY_MS : BLIND_TABLET_MS;
        sink->pause(sink->data, (int64_t)events * each_ms, NULL);
    }
    return sent;
}

HD_WAITS bool hd_peripherals_send_one(HdPeripherals *devices, const HdSink *sink, HdInputType type,
                                      int code, bool down, GError **error) {
    return hd_peripherals_send(devices, sink, &(HdBatch){{{type, code, down}}, 1}, error);
}

/* The middle of the pixel, so that no rounding in the guest can leave it. */
static int to_tablet(int pixel, int side) {
    return (int)((2 * (int64_t)pixel + 1) * (HD_TABLET_MAX + 1) / (2 * (int64_t)side));
}

HD_WAITS bool hd_peripherals_move(HdPeripherals *devices, const HdSink *sink, HdPoint point,
                                  GError **error) {
    point.x = CLAMP(point.x, 0, devices->screen_width - 1);
    point.y = CLAMP(point.y, 0, devices->screen_height - 1);
    int x = to_tablet(point.x, devices->screen_width);
    int y = to_tablet(point.y, devices->screen_height);
    /* The guest's kernel drops a value that equals the last one, though a program may have moved
     * the pointer since. A neighbouring value first makes sure that this one counts. */
    HdBatch batch = {{{HD_INPUT_MOVE, .x = x ^ 1, .y = y ^ 1}, {HD_INPUT_MOVE, .x = x, .y = y}}, 2};
    if (!hd_peripherals_send(devices, sink, &batch, error)) {
        return false;
    }
    devices->pointer = point;
    return true;
}

static HD_WAITS bool flip(HdPeripherals *devices, const HdSink *sink, xkb_keysym_t lock,
                          GError **error) {
    bool caps = lock == XKB_KEY_Caps_Lock;
    const HdStroke *stroke = hd_layout_find(devices->layout, lock);
    if (!stroke) {
        return hd_fail(error, HD_ERROR_UNTYPABLE_TEXT,
                       "%s Lock is in the way, and the layout \"%s\" has no key to change it",
                       caps ? "Caps" : "Num", hd_layout_name(devices->layout));
    }
    HdBatch batch = {0};
    hd_batch_tap(&batch, devices, stroke->keys, stroke->count);
    if (!hd_peripherals_send(devices, sink, &batch, error)) {
        return false;
    }
    *(caps ? &devices->flipped.caps_lock : &devices->flipped.num_lock) ^= true;
    return true;
}

static bool suits(bool locked, HdLockNeed need) {
    return need == HD_LOCK_ANY || locked == (need == HD_LOCK_ON);
}

HD_WAITS bool hd_peripherals_set_locks(HdPeripherals *devices, const HdSink *sink,
                                       HdLockNeed caps_lock, HdLockNeed num_lock, GError **error) {
    return (suits(devices->locks.caps_lock, caps_lock) ||
            flip(devices, sink, XKB_KEY_Caps_Lock, error)) &&
           (suits(devices->locks.num_lock, num_lock) ||
            flip(devices, sink, XKB_KEY_Num_Lock, error));
}

HD_WAITS bool hd_peripherals_restore_locks(HdPeripherals *devices, const HdSink *sink,
                                           GError **error) {
    return (!devices->flipped.caps_lock || flip(devices, sink, XKB_KEY_Caps_Lock, error)) &&
           (!devices->flipped.num_lock || flip(devices, sink, XKB_KEY_Num_Lock, error));
}

static HD_WAITS bool release_keys(HdPeripherals *devices, const HdSink *sink, const HdPressed *kept,
                                  bool modifiers, GError **error) {
    HdBatch batch = {0};
    for (int key = 1; key < HD_KEY_CODES; key++) {
        if (devices->down.keys[key] && !kept->keys[key] &&
            hd_layout_is_modifier(devices->layout, key) == modifiers) {
            hd_batch_add(&batch, HD_INPUT_KEY, key, false);
        }
        if (batch.count == HD_BATCH_EVENTS) {
            if (!hd_peripherals_send(devices, sink, &batch, error)) {
                return false;
            }
            batch.count = 0;
        }
    }
    return hd_peripherals_send(devices, sink, &batch, error);
}

/* Modifiers go last: a drop must still see its Ctrl, and a repeating key must not change. */
HD_WAITS bool hd_peripherals_restore(HdPeripherals *devices, const HdSink *sink,
                                     const HdPressed *kept, GError **error) {
    HdBatch buttons = {0};
    for (int button = 0; button < HD_BUTTONS; button++) {
        if (devices->down.buttons[button] && !kept->buttons[button]) {
            hd_batch_add(&buttons, HD_INPUT_BUTTON, button, false);
        }
    }
    return hd_peripherals_send(devices, sink, &buttons, error) &&
           release_keys(devices, sink, kept, false, error) &&
           release_keys(devices, sink, kept, true, error) &&
           hd_peripherals_restore_locks(devices, sink, error);
}

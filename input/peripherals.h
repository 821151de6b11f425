/* What the guest's keyboard and tablet have been sent. All events pass through here, so that no
 * queue overflows and the two devices keep their order. Private to this folder.
 *
 * Only `hd_peripherals_prepare` notices that the request is cancelled, so the rest serve for
 * tidying up. */
#pragma once

#include "common/task.h"
#include "input/scale.h"
#include "input/sink.h"
#include "input/strokes.h"

/* How many events may be unacknowledged. The guest's kernel adds a SYN for every eight keys, and
 * events for the lock lights, to a buffer that is no larger than the device's queue. */
#define HD_WINDOW_EVENTS (HD_SINK_QUEUE_EVENTS - 14)
#define HD_BATCH_EVENTS (HD_WINDOW_EVENTS - 1)

/* The buttons that can stay down: all but the wheel's. */
#define HD_BUTTONS (HD_BUTTON_FORWARD + 1)

typedef enum {
    HD_KEYBOARD,
    HD_TABLET,
} HdDevice;

typedef struct {
    HdInputEvent events[HD_BATCH_EVENTS];
    size_t count;
} HdBatch;

typedef struct {
    bool keys[HD_KEY_CODES];
    bool buttons[HD_BUTTONS];
} HdPressed;

typedef struct {
    HdLayout *layout;
    int screen_width, screen_height;
    HdPoint pointer;
    HdPressed down;     /* after a failed send, all that may be down */
    HdKeyLocks locks;   /* as the guest last said, and as our own keys have changed them since */
    HdKeyLocks flipped; /* those that we changed for our own ends, and must change back */
    HdDevice last_device;
    size_t unacknowledged; /* events, all for `last_device` */
} HdPeripherals;

void hd_batch_add(HdBatch *batch, HdInputType type, int code, bool down);

/* Adds the presses of `keys`, in at most two events each. A modifier that is down already is left
 * alone; any other key is pressed anew. */
void hd_batch_press(HdBatch *batch, const HdPeripherals *devices, const uint8_t *keys,
                    size_t count);

/* Adds their presses and releases, in at most two events each. What was down before stays down. */
void hd_batch_tap(HdBatch *batch, const HdPeripherals *devices, const uint8_t *keys, size_t count);

/* Waits until `events` more can go to `device` with no further wait. Fails if cancelled. */
HD_WAITS bool hd_peripherals_prepare(HdPeripherals *devices, const HdSink *sink, HdDevice device,
                                     size_t events, GError **error);

/* Sends a batch, once there is room for it. An empty one is not sent. */
HD_WAITS bool hd_peripherals_send(HdPeripherals *devices, const HdSink *sink, const HdBatch *batch,
                                  GError **error);
HD_WAITS bool hd_peripherals_send_one(HdPeripherals *devices, const HdSink *sink, HdInputType type,
                                      int code, bool down, GError **error);
HD_WAITS bool hd_peripherals_move(HdPeripherals *devices, const HdSink *sink, HdPoint point,
                                  GError **error);

/* Waits until the guest has processed all that was sent: for its word, which also refreshes
 * `locks`, or else for a while. */
HD_WAITS bool hd_peripherals_sync(HdPeripherals *devices, const HdSink *sink, bool focus,
                                  GError **error);

/* Puts the locks as needed, until they are restored. */
HD_WAITS bool hd_peripherals_set_locks(HdPeripherals *devices, const HdSink *sink,
                                       HdLockNeed caps_lock, HdLockNeed num_lock, GError **error);
HD_WAITS bool hd_peripherals_restore_locks(HdPeripherals *devices, const HdSink *sink,
                                           GError **error);

/* Lets go of all that is down and not `kept`, and puts the locks back. */
HD_WAITS bool hd_peripherals_restore(HdPeripherals *devices, const HdSink *sink,
                                     const HdPressed *kept, GError **error);

#include "guest/daemon/barrier.h"

#include "guest/daemon/process.h"

#include <X11/Xatom.h>
#include <X11/extensions/XInput2.h>
#include <linux/major.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define DRAIN_TIMEOUT_MS 10000
#define CORE_POINTER_ID 2

struct HdBarrier {
    HdDisplay *display;
    int input_opcode;
    GArray *devices; /* of struct pollfd; NULL until they are needed */
};

HdBarrier *hd_barrier_new(HdDisplay *display) {
    HdBarrier *barrier = g_new0(HdBarrier, 1);
    barrier->display = display;
    int unused = 0;
    XQueryExtension(display->x, "XInputExtension", &barrier->input_opcode, &unused, &unused);
    int major = 2;
    int minor = 0;
    XIQueryVersion(display->x, &major, &minor);
    unsigned char bits[XIMaskLen(XI_HierarchyChanged)] = {0};
    XISetMask(bits, XI_HierarchyChanged);
    XISelectEvents(display->x, display->root, &(XIEventMask){XIAllDevices, sizeof bits, bits}, 1);
    return barrier;
}

void hd_barrier_free(HdBarrier *barrier) {
    g_clear_pointer(&barrier->devices, g_array_unref);
    g_free(barrier);
}

void hd_barrier_handle(HdBarrier *barrier, const XEvent *event) {
    if (event->type == GenericEvent && event->xgeneric.extension == barrier->input_opcode) {
        g_clear_pointer(&barrier->devices, g_array_unref);
    }
}

static bool is_input_device(int fd) {
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISCHR(status.st_mode) &&
           major(status.st_rdev) == INPUT_MAJOR;
}

bool hd_barrier_pass(HdBarrier *barrier, GError **error) {
    HdDisplay *display = barrier->display;
    int64_t deadline_us = hd_deadline_us(DRAIN_TIMEOUT_MS);
    for (;;) {
        if (!barrier->devices) {
            barrier->devices = hd_process_borrow_all(display->server_pid, is_input_device, error);
        }
        if (!barrier->devices) {
            g_prefix_error(error, "cannot watch the X server's input: ");
            return false;
        }
        if (poll((struct pollfd *)barrier->devices->data, barrier->devices->len, 0) == 0) {
            break;
        }
        if (display->lost || g_get_monotonic_time() > deadline_us) {
            g_clear_pointer(&barrier->devices, g_array_unref);
            return hd_fail(error, "the X server has not read its input for %d ms",
                           DRAIN_TIMEOUT_MS);
        }
        hd_display_pause(display, 1);
    }
    /* The input thread holds the input lock from reading an event until it has queued it. Setting a
     * device's property takes that lock, and the server empties the queue between requests. */
    unsigned char value = 0;
    XIChangeProperty(display->x, CORE_POINTER_ID, hd_display_atom(display, "Hotdesk Barrier"),
                     XA_INTEGER, 8, PropModeReplace, &value, 1);
    return true;
}

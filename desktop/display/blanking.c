#include "desktop/display/blanking.h"

#include "desktop/display/dump.h"

enum {
    IDLE_POLL_TICKS = 8,
    PLACEHOLDER_HALF_HEIGHT = 24
};

/* One line of grey text in the middle of black. */
static bool is_placeholder(const HdPixels *pixels, size_t pixel_bytes) {
    bool has_text = false;
    if (pixels->stride_bytes < (size_t)pixels->width * pixel_bytes ||
        pixels->size_bytes < pixels->stride_bytes * (size_t)pixels->height) {
        return false;
    }
    for (int y = 0; y < pixels->height; y++) {
        const guint8 *pixel = (const guint8 *)pixels->data + (size_t)y * pixels->stride_bytes;
        for (int x = 0; x < pixels->width; x++, pixel += pixel_bytes) {
            if ((pixel[0] | pixel[1] | pixel[2]) == 0) {
                continue;
            }
            has_text = true;
            if (abs(y - pixels->height / 2) > PLACEHOLDER_HALF_HEIGHT ||
                memcmp(pixel, "\xaa\xaa\xaa", 3) != 0) {
                return false;
            }
        }
    }
    return has_text;
}

bool hd_blanking_is_placeholder(const HdPixels *pixels) {
    return is_placeholder(pixels, 4);
}

bool hd_blanking_tick(HdBlanking *blanking) {
    unsigned ticks = blanking->unused_ticks++;
    return ticks < IDLE_POLL_TICKS || ticks % IDLE_POLL_TICKS == 0 ||
           blanking->commands != blanking->commands_checked;
}

HD_WAITS bool hd_blanking_poll(HdBlanking *blanking, HdMachine *machine, int width, int height) {
    if (hd_machine_hardware(machine)->profile != HD_PROFILE_VIRTIO) {
        return false; /* VGA draws its own black */
    }
    g_autoptr(json_t) queue = hd_machine_ask(
        machine, "x-query-virtio-queue-status",
        json_pack("{s:s, s:i}", "path", "/machine/peripheral/screen/virtio-backend", "queue", 0),
        -1, NULL);
    json_int_t commands = json_integer_value(json_object_get(queue, "used-idx"));
    bool is_due = commands == blanking->commands && commands != blanking->commands_checked;
    blanking->commands = commands;
    g_auto(HdDump) dump = {0};
    if (!is_due || !hd_dump_take(machine, &dump)) {
        return false;
    }
    blanking->commands_checked = commands;
    return dump.pixels.width == width && dump.pixels.height == height &&
           is_placeholder(&dump.pixels, 3);
}

#include "desktop/display/dump.h"

#include "common/file.h"

#include <fcntl.h>
#include <sys/mman.h>

enum {
    /* Far from the numbers that QEMU picks for other descriptors. */
    DUMP_FDSET = 1 << 20,
    DUMP_MAX_BYTES = HD_SCREEN_MAX_SIDE * HD_SCREEN_MAX_SIDE * 4,
};

/* A PPM file. QEMU accepts only a descriptor that is open for writing alone. */
static HD_WAITS GBytes *dump_screen(HdMachine *machine) {
    hd_autofd int memory = memfd_create("screen", MFD_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", memory);
    hd_autofd int fd = hd_file_open(path, O_WRONLY, NULL);
    g_autoptr(json_t) added =
        fd < 0 ? NULL
               : hd_machine_ask(machine, "add-fd", json_pack("{s:i}", "fdset-id", DUMP_FDSET), fd,
                                NULL);
    if (!added) {
        return NULL;
    }
    json_t *arguments = json_pack("{s:o}", "filename", json_sprintf("/dev/fdset/%d", DUMP_FDSET));
    bool dumped = hd_machine_tell(machine, "screendump", arguments, NULL);
    hd_machine_tell(machine, "remove-fd", json_pack("{s:i}", "fdset-id", DUMP_FDSET), NULL);
    return dumped ? hd_file_read(path, DUMP_MAX_BYTES, NULL) : NULL;
}

/* The rows may be padded. */
HD_WAITS bool hd_dump_take(HdMachine *machine, HdDump *dump) {
    size_t size = 0;
    dump->file = dump_screen(machine);
    const char *data = dump->file ? g_bytes_get_data(dump->file, &size) : NULL;
    if (!data || !g_str_has_prefix(data, "P6\n")) {
        return false;
    }
    char *rest = NULL;
    uint64_t width = g_ascii_strtoull(data + strlen("P6\n"), &rest, 10);
    uint64_t height = g_ascii_strtoull(rest, &rest, 10);
    if (MIN(width, height) == 0 || MAX(width, height) > HD_SCREEN_MAX_SIDE ||
        !g_str_has_prefix(rest, "\n255\n")) {
        return false;
    }
    rest += strlen("\n255\n");
    size -= (size_t)(rest - data);
    dump->pixels = (HdPixels){(int)width, (int)height, size / height, rest, size};
    return dump->pixels.stride_bytes >= width * 3;
}

void hd_dump_clear(HdDump *dump) {
    g_clear_pointer(&dump->file, g_bytes_unref);
}

GBytes *hd_dump_to_xrgb(const HdDump *dump) {
    const HdPixels *from = &dump->pixels;
    size_t count = (size_t)from->width * from->height;
    uint32_t *picture = g_new(uint32_t, count);
    uint32_t *next = picture;
    for (int y = 0; y < from->height; y++) {
        const guint8 *pixel = (const guint8 *)from->data + (size_t)y * from->stride_bytes;
        for (int x = 0; x < from->width; x++, pixel += 3) {
            *next++ = pixel[0] << 16 | pixel[1] << 8 | pixel[2];
        }
    }
    return g_bytes_new_take(picture, count * sizeof *picture);
}

/* It looks before it opens the file, and this one cannot be opened. */
HD_WAITS void hd_dump_refresh(HdMachine *machine) {
    hd_machine_tell(machine, "screendump", json_pack("{s:s}", "filename", "/"), NULL);
}

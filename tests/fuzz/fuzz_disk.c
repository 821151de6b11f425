/* A disk or a disc to import: its format's header, and its partition table. The input's parts lie
 * at the places where those are looked for, with holes between them. */
#include "images/disk_format.h"
#include "images/iso.h"
#include "images/partitions.h"
#include "tests/fuzz/support.h"

void fuzz(GBytes *input) {
    static const off_t places[] = {0, 446, 1024, 192 * 1024, 256 * 1024, 32 * 1024};
    g_autoptr(GPtrArray) parts = split_parts(input);
    hd_autofd int fd = open_bytes(parts->pdata[0]);
    for (guint i = 1; i < MIN(parts->len, G_N_ELEMENTS(places)); i++) {
        hd_fd_write_at(fd, DATA_AND_SIZE(parts->pdata[i]), places[i], "the disk", NULL);
    }
    GError *error = NULL;
    HdDiskFormat format;
    check_outcome(hd_iso_check(fd, "disc", true, &error), &error);
    if (!check_outcome(hd_disk_format_read(fd, "disk", &format, &error), &error)) {
        return;
    }
    g_assert(format.disk_bytes > 0 && format.disk_bytes <= HD_DISK_MAX_BYTES);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autoptr(GBytes) head = hd_file_read(path, 1 << 20, NULL);
    HdFirmware firmware;
    check_outcome(hd_partitions_read(head, format.disk_bytes, "disk", &firmware, &error), &error);
    g_array_unref(hd_partitions_list_windows(head));
}

#include "snapshots/layer.h"

#include "common/file.h"
#include "desktop/host/process.h"
#include "desktop/machine/memory.h"
#include "snapshots/files.h"
#include "snapshots/tool_disk.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* qemu-img runs as another user under a root service, and reaches a file only by opening a
 * descriptor's name, which the file's mode must allow. The directories keep everyone else out. */
enum {
    MODE_WRITABLE = 0644,
    MODE_FOR_TOOL = 0666,
};

HD_WAITS GBytes *hd_layer_make_blank(int64_t disk_bytes, GError **error) {
    hd_autofd int fd = memfd_create("blank", MFD_CLOEXEC);
    g_autofree char *theirs = g_strdup_printf("/proc/self/fd/%d", HD_PROCESS_FIRST_FD);
    g_autofree char *ours = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *size = g_strdup_printf("%" PRId64, disk_bytes);
    return hd_process_run(HD_STRINGS("qemu-img", "create", "-f", "qcow2", "-o",
                                     "compat=1.1,cluster_size=65536", theirs, size),
                          &fd, 1, error)
               ? hd_file_read(ours, HD_LAYER_BLANK_MAX_BYTES, error)
               : NULL;
}

/* A blank layer is nearly all zeroes, which take neither time nor space as holes. */
static bool write_blank(int fd, GBytes *blank, int mode, GError **error) {
    static const char zeroes[HD_PAGE_BYTES];
    size_t size = 0;
    const char *content = g_bytes_get_data(blank, &size);
    for (size_t offset = 0; offset < size; offset += HD_PAGE_BYTES) {
        size_t count = MIN(HD_PAGE_BYTES, size - offset);
        if (memcmp(content + offset, zeroes, count) != 0 &&
            !hd_fd_write_at(fd, content + offset, count, (off_t)offset, "a disk layer", error)) {
            return false;
        }
    }
    return (ftruncate(fd, (off_t)size) == 0 && fchmod(fd, (mode_t)mode) == 0) ||
           hd_fail_errno(error, "cannot write a disk layer");
}

static int create(const char *directory, const char *id, GBytes *blank, int mode, GError **error) {
    g_autofree char *path = hd_files_path(directory, id);
    hd_autofd int fd = hd_file_open(path, O_RDWR | O_CREAT | O_EXCL, error);
    if (fd >= 0 && !write_blank(fd, blank, mode, error)) {
        unlink(path);
        return -1;
    }
    return g_steal_fd(&fd);
}

bool hd_layer_create(const char *directory, GBytes *blank, HdLayer *layer, GError **error) {
    *layer = (HdLayer){hd_id_new("lyr")};
    hd_autofd int fd = create(directory, layer->id.text, blank, MODE_WRITABLE, error);
    return fd >= 0;
}

/* The first write or trim of any cluster adds a table at the end of the file. */
bool hd_layer_is_written(const char *directory, GBytes *blank, const HdLayer *layer) {
    g_autofree char *path = hd_files_path(directory, layer->id.text);
    struct stat status;
    return stat(path, &status) < 0 || status.st_size != (off_t)g_bytes_get_size(blank);
}

/* Clusters are copied whole on their first write, so the layers need nothing below them to be
 * merged: a scratch layer on top of them is committed into the new one at the bottom. */
HD_WAITS bool hd_layers_merge(const char *directory, GBytes *blank, const HdLayer *layers,
                              size_t count, const HdLayer *merged, GError **error) {
    g_auto(HdToolDisk) disk = {0};
    for (size_t i = 0; i <= count; i++) {
        int fd = i == 0 ? create(directory, merged->id.text, blank, MODE_FOR_TOOL, error)
                        : hd_files_open(directory, layers[i - 1].id.text, error);
        if (fd < 0) {
            return false;
        }
        hd_tool_disk_add(&disk, "qcow2", fd);
    }
    int scratch = memfd_create("scratch", MFD_CLOEXEC);
    hd_tool_disk_add(&disk, "qcow2", scratch);
    if (!write_blank(scratch, blank, MODE_FOR_TOOL, error)) {
        return false;
    }
    g_autofree char *top = hd_tool_disk_name(&disk);
    g_autofree char *bottom = g_strdup_printf("/proc/self/fd/%d", HD_PROCESS_FIRST_FD);
    return hd_process_run(
        HD_STRINGS("qemu-img", "commit", "-q", "-t", "writeback", "-b", bottom, top),
        (const int *)disk.fds->data, disk.fds->len, error);
}

#include "snapshots/tool_disk.h"

#include "common/file.h"
#include "desktop/host/process.h"

#include <sys/mman.h>
#include <unistd.h>

static void close_item(void *item) {
    hd_fd_close(item);
}

void hd_tool_disk_clear(HdToolDisk *disk) {
    g_clear_pointer(&disk->fds, g_array_unref);
    json_decref(g_steal_pointer(&disk->top));
}

static json_t *inherited_file(guint index) {
    return json_pack("{s:s, s:o, s:s}", "driver", "file", "filename",
                     json_sprintf("/proc/self/fd/%u", HD_PROCESS_FIRST_FD + index), "locking",
                     "off");
}

void hd_tool_disk_add(HdToolDisk *disk, const char *format, int fd) {
    if (!disk->fds) {
        disk->fds = g_array_new(FALSE, FALSE, sizeof(int));
        g_array_set_clear_func(disk->fds, close_item);
    }
    json_t *node =
        json_pack("{s:s, s:o}", "driver", format, "file", inherited_file(disk->fds->len));
    if (g_strv_contains(HD_STRINGS("qcow2", "vmdk"), format)) {
        json_object_set(node, "backing", disk->top ? disk->top : json_null());
    }
    json_decref(disk->top);
    disk->top = node;
    g_array_append_val(disk->fds, fd);
}

static char *name_of(const json_t *node) {
    g_autofree char *text = hd_json_dump(node);
    return g_strconcat("json:", text, NULL);
}

char *hd_tool_disk_name(const HdToolDisk *disk) {
    return name_of(disk->top);
}

/* Gives qemu-img's exit status. */
static HD_WAITS int copy(const HdToolDisk *disk, int64_t offset, size_t size, int buffer,
                         bool to_disk, GError **error) {
    g_autoptr(json_t) range =
        json_pack("{s:s, s:I, s:I, s:O}", "driver", "raw", "offset", (json_int_t)offset, "size",
                  (json_int_t)size, "file", disk->top);
    g_autoptr(json_t) file =
        json_pack("{s:s, s:o}", "driver", "raw", "file", inherited_file(disk->fds->len));
    g_autofree char *from = name_of(to_disk ? file : range);
    g_autofree char *to = name_of(to_disk ? range : file);
    g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_append_vals(fds, disk->fds->data, disk->fds->len);
    g_array_append_val(fds, buffer);
    return hd_process_run_for_status(HD_STRINGS("qemu-img", "convert", "-n", from, to),
                                     (const int *)fds->data, fds->len, error);
}

static int new_buffer(size_t size, GError **error) {
    hd_autofd int buffer = memfd_create("slice", MFD_CLOEXEC);
    if (buffer < 0 || ftruncate(buffer, (off_t)size) < 0) {
        hd_error_set_errno(error, "cannot make room for a part of a disk");
        return -1;
    }
    return g_steal_fd(&buffer);
}

HD_WAITS GBytes *hd_tool_disk_read(const HdToolDisk *disk, int64_t offset, size_t size,
                                   int *exit_status, GError **error) {
    hd_autofd int buffer = new_buffer(size, error);
    g_autofree void *content = g_malloc(size);
    int status = buffer >= 0 ? copy(disk, offset, size, buffer, false, error) : -1;
    if (exit_status) {
        *exit_status = status;
    }
    return status == 0 && hd_fd_read_at(buffer, content, size, 0, "a part of a disk", error)
               ? g_bytes_new_take(g_steal_pointer(&content), size)
               : NULL;
}

HD_WAITS bool hd_tool_disk_write(const HdToolDisk *disk, int64_t offset, GBytes *content,
                                 GError **error) {
    size_t size = 0;
    const void *data = g_bytes_get_data(content, &size);
    hd_autofd int buffer = new_buffer(size, error);
    return buffer >= 0 && hd_fd_write(buffer, data, size, "a part of a disk", error) &&
           copy(disk, offset, size, buffer, true, error) == 0;
}

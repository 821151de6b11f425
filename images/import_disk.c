#include "images/import_disk.h"

#include "common/file.h"
#include "common/task.h"
#include "desktop/host/process.h"
#include "images/import_file.h"
#include "images/ova.h"
#include "images/partitions.h"
#include "snapshots/checksum.h"
#include "snapshots/layer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    HdImportDisk *disk;
    const char *scratch;
    int fd;
    GError **error;
    bool ok;
} Reading;

/* Root's qemu-img runs as another user, and so gets a copy of a file that only root may read. */
static int open_for_tool(const char *path, const char *scratch, GError **error) {
    hd_autofd int fd = hd_import_file_open(path, error);
    if (fd < 0) {
        return -1;
    }
    struct stat status;
    bool is_ova = hd_ova_is_one(fd);
    if (!is_ova && (geteuid() != 0 || (fstat(fd, &status) == 0 && (status.st_mode & S_IROTH)))) {
        return g_steal_fd(&fd);
    }
    g_autofree char *copy = g_build_filename(scratch, "original", NULL);
    HdDiskFormat format;
    bool ok = is_ova ? hd_ova_unpack_disk(fd, path, copy, error)
                     : hd_disk_format_read(fd, path, &format, error) &&
                           hd_import_file_copy(fd, copy, error);
    return ok ? hd_file_open(copy, O_RDONLY, error) : -1;
}

static void read_file(void *data) {
    Reading *reading = data;
    HdImportDisk *disk = reading->disk;
    GError **error = reading->error;
    reading->fd = open_for_tool(disk->path, reading->scratch, error);
    reading->ok = reading->fd >= 0 &&
                  hd_disk_format_read(reading->fd, disk->path, &disk->format, error) &&
                  hd_checksum_file(reading->fd, disk->path, &disk->checksum, error);
}

typedef enum {
    COMPLAINT_OTHER,
    COMPLAINT_NO_SPACE,
    COMPLAINT_UNPLAYED_LOG,
} Complaint;

/* qemu-img exits with the same status for all of these, so only its text tells them apart. */
static Complaint read_complaint(const char *words) {
    return strstr(words, "No space left")                   ? COMPLAINT_NO_SPACE
           : strstr(words, "log that needs to be replayed") ? COMPLAINT_UNPLAYED_LOG
                                                            : COMPLAINT_OTHER;
}

/* qemu-img knows the file only as a long description of a descriptor. */
static bool blame_file(const HdImportDisk *disk, int exit_status, const GError *failure,
                       GError **error) {
    const char *message = failure->message;
    if (exit_status <= 0) {
        return hd_fail(error, failure->code, "%s", message);
    }
    Complaint complaint = read_complaint(message);
    if (complaint == COMPLAINT_NO_SPACE) {
        return hd_fail(error, HD_ERROR_DISK_FULL,
                       "the images directory has no room for a copy of %s", disk->path);
    }
    if (complaint == COMPLAINT_UNPLAYED_LOG) {
        return hd_fail(error, HD_ERROR_DAMAGED,
                       "%s was copied while its machine ran: shut that down and copy it again",
                       disk->path);
    }
    const char *last_line = strrchr(message, '\n');
    g_autoptr(GRegex) description = g_regex_new("'(json:|/proc/self/)[^']*'", 0, 0, NULL);
    g_autofree char *words = g_regex_replace_literal(
        description, last_line ? last_line + 1 : message, -1, 0, "FILE", 0, NULL);
    return hd_fail(error, HD_ERROR_DAMAGED, "%s is truncated or damaged: copy it again (%s)",
                   disk->path, words);
}

/* Clusters past the end of a file would be read as zeroes without a word. Status 3 means only that
 * some are wasted. qemu-img has no check for a VHD. */
static HD_WAITS bool check_whole(const HdImportDisk *disk, GError **error) {
    g_autofree char *name = hd_tool_disk_name(&disk->tool);
    g_autoptr(GError) failure = NULL;
    int status = g_strv_contains(HD_STRINGS("raw", "vpc"), disk->format.driver)
                     ? 0
                     : hd_process_run_for_status(HD_STRINGS("qemu-img", "check", "-q", name),
                                                 (const int *)disk->tool.fds->data, 1, &failure);
    return status == 0 || status == 3 || blame_file(disk, status, failure, error);
}

static HD_WAITS bool has_bitlocker(const HdImportDisk *disk, GBytes *head) {
    g_autoptr(GArray) offsets = hd_partitions_list_windows(head);
    for (guint i = 0; i < offsets->len; i++) {
        g_autoptr(GBytes) sector =
            hd_tool_disk_read(&disk->tool, g_array_index(offsets, int64_t, i),
                              HD_PARTITIONS_SECTOR_BYTES, NULL, NULL);
        if (sector && hd_partitions_is_bitlocker(sector)) {
            return true;
        }
    }
    return false;
}

HD_WAITS bool hd_import_disk_open(HdImportDisk *disk, const char *path, const char *scratch,
                                  GError **error) {
    disk->path = path;
    Reading reading = {disk, scratch, .error = error};
    hd_task_offload(read_file, &reading);
    if (!reading.ok) {
        hd_fd_close(&reading.fd);
        return false;
    }
    hd_tool_disk_add(&disk->tool, disk->format.driver, reading.fd);
    if (g_str_equal(disk->format.driver, "vpc")) {
        /* QEMU would round the size of VirtualBox's down to whole cylinders. */
        json_object_set_new(disk->tool.top, "force_size_calc", json_string("current_size"));
    }
    if (!check_whole(disk, error)) {
        return false;
    }
    int64_t disk_bytes = disk->format.disk_bytes;
    g_autoptr(GError) failure = NULL;
    int status = -1;
    g_autoptr(GBytes) head = hd_tool_disk_read(
        &disk->tool, 0, MIN(disk_bytes, HD_PARTITIONS_HEAD_BYTES), &status, &failure);
    if (!head) {
        return blame_file(disk, status, failure, error);
    }
    disk->has_bitlocker = has_bitlocker(disk, head);
    return hd_partitions_read(head, disk_bytes, path, &disk->firmware, error);
}

void hd_import_disk_clear(HdImportDisk *disk) {
    hd_tool_disk_clear(&disk->tool);
}

static HD_WAITS bool fill(const HdImportDisk *disk, int target_fd, GError **error) {
    g_autofree char *from = hd_tool_disk_name(&disk->tool);
    g_autofree char *to = g_strdup_printf("/proc/self/fd/%d", HD_PROCESS_FIRST_FD + 1);
    const int fds[] = {g_array_index(disk->tool.fds, int, 0), target_fd};
    g_autoptr(GError) failure = NULL;
    int status = hd_process_run_for_status(
        HD_STRINGS("qemu-img", "convert", "-n", "--target-is-zero", "-O", "qcow2", from, to), fds,
        G_N_ELEMENTS(fds), &failure);
    return status == 0 || blame_file(disk, status, failure, error);
}

HD_WAITS bool hd_import_disk_convert(const HdImportDisk *disk, const HdHardware *hardware,
                                     GBytes *variables, const char *target, GError **error) {
    g_autoptr(GBytes) blank = hd_layer_make_blank(hd_hardware_layer_bytes(hardware), error);
    int fd = blank ? hd_file_open(target, O_RDWR | O_CREAT | O_EXCL, error) : -1;
    if (fd < 0) {
        return false;
    }
    g_auto(HdToolDisk) copy = {0};
    hd_tool_disk_add(&copy, "qcow2", fd);
    /* For qemu-img's user. The directory keeps everyone else out. */
    return (fchmod(fd, 0666) == 0 || hd_fail_errno(error, "cannot write %s", target)) &&
           hd_fd_write(fd, g_bytes_get_data(blank, NULL), g_bytes_get_size(blank), target, error) &&
           (!disk->path || fill(disk, fd, error)) &&
           (!variables || hd_tool_disk_write(&copy, hardware->disk_bytes, variables, error)) &&
           ((fchmod(fd, 0444) == 0 && fsync(fd) == 0) ||
            hd_fail_errno(error, "cannot write %s", target));
}

#include "snapshots/template_start.h"

#include "common/file.h"
#include "desktop/hardware/cpu.h"
#include "snapshots/tool_disk.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void files_clear(HdFirmwareFiles *files) {
    hd_fd_close(&files->firmware_fd);
    hd_fd_close(&files->video_bios_fd);
    hd_fd_close(&files->variables_fd);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdFirmwareFiles, files_clear)

static bool open_beside_disk(const HdTemplate *template, const char *name, int *fd,
                             GError **error) {
    g_autofree char *directory = g_path_get_dirname(template->disk);
    g_autofree char *path = g_build_filename(directory, name, NULL);
    *fd = hd_file_open(path, O_RDONLY, error);
    if (*fd >= 0) {
        fchmod(*fd, 0444); /* for QEMU's user, if the file came in an archive */
    }
    return *fd >= 0;
}

static HD_WAITS bool copy_variables(const HdVolume *volume, int64_t offset, int to,
                                    GError **error) {
    g_auto(HdToolDisk) disk = {0};
    g_autoptr(GPtrArray) paths = hd_volume_paths(volume);
    for (guint i = 0; i < paths->len; i++) {
        int fd = hd_file_open(paths->pdata[i], O_RDONLY, error);
        if (fd < 0) {
            return false;
        }
        hd_tool_disk_add(&disk, "qcow2", fd);
    }
    g_autoptr(GBytes) variables =
        hd_tool_disk_read(&disk, offset, HD_UEFI_VARIABLES_BYTES, NULL, error);
    return variables && hd_fd_write_at(to, g_bytes_get_data(variables, NULL),
                                       HD_UEFI_VARIABLES_BYTES, offset, "UEFI's variables", error);
}

/* A saved state brings the flash memory's content along. The file is a hole but for its end. */
static HD_WAITS bool make_variables(const HdHardware *hardware, const HdVolume *volume, int *fd,
                                    GError **error) {
    *fd = memfd_create("variables", MFD_CLOEXEC);
    if (*fd < 0 || ftruncate(*fd, hd_hardware_layer_bytes(hardware)) < 0) {
        return hd_fail_errno(error, "cannot make room for UEFI's variables");
    }
    return !volume || copy_variables(volume, hardware->disk_bytes, *fd, error);
}

static HD_WAITS bool open_files(const HdTemplate *template, const HdHardware *hardware,
                                const HdVolume *volume, HdFirmwareFiles *files, GError **error) {
    return hardware->profile == HD_PROFILE_VIRTIO ||
           (open_beside_disk(template, HD_TEMPLATE_FIRMWARE_FILE, &files->firmware_fd, error) &&
            open_beside_disk(template, HD_TEMPLATE_VIDEO_BIOS_FILE, &files->video_bios_fd, error) &&
            (hardware->firmware == HD_FIRMWARE_BIOS ||
             make_variables(hardware, volume, &files->variables_fd, error)));
}

HD_WAITS bool hd_template_check_cpu(const HdTemplate *template, GError **error) {
    g_autoptr(GError) cause = NULL;
    if (hd_cpu_check(&template->state->hardware, &cause)) {
        return true;
    }
    if (!hd_error_is(cause, HD_ERROR_INCOMPATIBLE)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    return hd_fail(error, HD_ERROR_INCOMPATIBLE,
                   "the image's template is another host's: %s. For new desktops, build or import "
                   "the image on this host, into an images folder of its own; or first remove %s, "
                   "if no desktop or snapshot stands on it",
                   cause->message, template->directory);
}

/* A desktop that was booted afresh may have another processor than its template. */
static HD_WAITS bool check_cpu(const HdTemplate *template, const HdHardware *hardware,
                               GError **error) {
    return hd_hardware_equal(hardware, &template->state->hardware)
               ? hd_template_check_cpu(template, error)
               : hd_cpu_check(hardware, error);
}

HD_WAITS HdMachine *hd_template_start_machine(const HdMachineHost *host, const HdBase *base,
                                              const HdHardware *hardware, const HdVolume *volume,
                                              GError **error) {
    HdHardware fitted = *hardware;
    if (volume ? !hd_cpu_fit(&fitted, error) : !check_cpu(base->template, hardware, error)) {
        return NULL;
    }
    g_auto(HdFirmwareFiles) files = {-1, -1, -1};
    g_autoptr(HdMachine) machine =
        open_files(base->template, hardware, volume, &files, error)
            ? hd_machine_start(host, &fitted, base->fd, &files, !volume, error)
            : NULL;
    if (machine && volume && !hd_volume_attach(volume, machine, error)) {
        hd_machine_end(machine);
        return NULL;
    }
    return g_steal_pointer(&machine);
}

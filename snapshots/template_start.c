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
    hd_fd_close(&files->tpm_state_fd);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdFirmwareFiles, files_clear)

static char *path_beside_disk(const HdTemplate *template, const char *name) {
    g_autofree char *directory = g_path_get_dirname(template->disk);
    return g_build_filename(directory, name, NULL);
}

static bool open_beside_disk(const HdTemplate *template, const char *name, int *fd,
                             GError **error) {
    g_autofree char *path = path_beside_disk(template, name);
    *fd = hd_file_open(path, O_RDONLY, error);
    if (*fd >= 0) {
        fchmod(*fd, 0444); /* for QEMU's user, if the file came in an archive */
    }
    return *fd >= 0;
}

/* Copies a part of the disk's end, which the guest does not see, to `to_offset` of `to`. */
static HD_WAITS bool copy_out(const HdVolume *volume, int64_t offset, size_t size, int to,
                              int64_t to_offset, GError **error) {
    g_auto(HdToolDisk) disk = {0};
    g_autoptr(GPtrArray) paths = hd_volume_paths(volume);
    for (guint i = 0; i < paths->len; i++) {
        int fd = hd_file_open(paths->pdata[i], O_RDONLY, error);
        if (fd < 0) {
            return false;
        }
        if (i == 0) {
            fchmod(fd, 0444); /* for qemu-img's user, if the image came in an archive */
        }
        hd_tool_disk_add(&disk, "qcow2", fd);
    }
    g_autoptr(GBytes) part = hd_tool_disk_read(&disk, offset, size, NULL, error);
    return part && hd_fd_write_at(to, g_bytes_get_data(part, NULL), size, to_offset,
                                  "the firmware's state", error);
}

static bool make_memory_file(int64_t size, int *fd, GError **error) {
    *fd = memfd_create("firmware", MFD_CLOEXEC);
    return (*fd >= 0 && ftruncate(*fd, size) == 0) ||
           hd_fail_errno(error, "cannot make room for the firmware's state");
}

/* Only a boot has a `volume`: a saved state brings the flash memory and the TPM along. */
static HD_WAITS bool make_uefi_files(const HdHardware *hardware, const HdVolume *volume,
                                     HdFirmwareFiles *files, GError **error) {
    int64_t end = hardware->disk_bytes;
    if (!make_memory_file(hd_hardware_layer_bytes(hardware), &files->variables_fd, error) ||
        (volume &&
         !copy_out(volume, end, HD_UEFI_VARIABLES_BYTES, files->variables_fd, end, error))) {
        return false;
    }
    return !volume || !hardware->has_tpm ||
           (make_memory_file(HD_TPM_STATE_BYTES, &files->tpm_state_fd, error) &&
            copy_out(volume, hd_hardware_tpm_offset(hardware), HD_TPM_STATE_BYTES,
                     files->tpm_state_fd, 0, error));
}

static HD_WAITS bool open_files(const HdTemplate *template, const HdHardware *hardware,
                                const HdVolume *volume, HdFirmwareFiles *files, GError **error) {
    return hardware->profile == HD_PROFILE_VIRTIO ||
           (open_beside_disk(template, HD_TEMPLATE_FIRMWARE_FILE, &files->firmware_fd, error) &&
            open_beside_disk(template, HD_TEMPLATE_VIDEO_BIOS_FILE, &files->video_bios_fd, error) &&
            (hardware->firmware == HD_FIRMWARE_BIOS ||
             make_uefi_files(hardware, volume, files, error)));
}

/* An image's discs never change, so a saved guest finds them as it left them. */
static HD_WAITS bool insert_discs(const HdTemplate *template, HdMachine *machine, GError **error) {
    const HdHardware *hardware = hd_machine_hardware(machine);
    bool has_drives = hardware->profile == HD_PROFILE_COMPATIBLE && hardware->devices_version >= 2;
    for (int drive = 1; has_drives && drive <= HD_DISC_DRIVES; drive++) {
        g_autofree char *name = g_strdup_printf(HD_TEMPLATE_DISC_FILE, drive);
        g_autofree char *path = path_beside_disk(template, name);
        if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
            continue;
        }
        hd_autofd int fd = hd_file_open(path, O_RDONLY, error);
        g_autofree char *passed = fd < 0 ? NULL : hd_machine_pass_file(machine, fd, error);
        if (!passed || !hd_machine_tell(machine, "blockdev-change-medium",
                                        json_pack("{s:o, s:s, s:s, s:s}", "id",
                                                  json_sprintf("disc%d", drive), "filename", passed,
                                                  "format", "raw", "read-only-mode", "read-only"),
                                        error)) {
            return false;
        }
    }
    return true;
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
    g_auto(HdFirmwareFiles) files = {-1, -1, -1, -1};
    g_autoptr(HdMachine) machine =
        open_files(base->template, hardware, volume, &files, error)
            ? hd_machine_start(host, &fitted, base->fd, &files, !volume, error)
            : NULL;
    if (machine && (!insert_discs(base->template, machine, error) ||
                    (volume && !hd_volume_attach(volume, machine, error)))) {
        hd_machine_end(machine);
        return NULL;
    }
    return g_steal_pointer(&machine);
}

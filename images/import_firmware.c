#include "images/import_firmware.h"

#include "common/file.h"
#include "images/store.h"
#include "snapshots/template_start.h"

#define BIOS_PATH "/usr/share/seabios/bios-256k.bin"
#define VIDEO_BIOS_PATH "/usr/share/seabios/vgabios-stdvga.bin"
#define UEFI_PATH "/usr/share/OVMF/OVMF_CODE_4M.fd"
#define VARIABLES_PATH "/usr/share/OVMF/OVMF_VARS_4M.fd"
#define SECURE_UEFI_PATH "/usr/share/OVMF/OVMF_CODE_4M.secboot.fd"
#define SECURE_VARIABLES_PATH "/usr/share/OVMF/OVMF_VARS_4M.ms.fd" /* with Microsoft's keys */

enum {
    FIRMWARE_MAX_BYTES = 8 * 1024 * 1024
};

static bool read_packaged(const char *path, const char *package, GBytes **content, GError **error) {
    *content = hd_file_read(path, FIRMWARE_MAX_BYTES, NULL);
    return *content || hd_fail(error, HD_ERROR_UNSUPPORTED,
                               "cannot read %s: run `sudo apt-get install %s`", path, package);
}

static bool read_variables(const char *own, const char *packaged, GBytes **variables,
                           GError **error) {
    if (own ? !(*variables = hd_file_read(own, FIRMWARE_MAX_BYTES, error))
            : !read_packaged(packaged, "ovmf", variables, error)) {
        return false;
    }
    return g_bytes_get_size(*variables) == HD_UEFI_VARIABLES_BYTES ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "%s does not hold the variables of a 4 MiB OVMF, which have %d bytes",
                   own ? own : packaged, HD_UEFI_VARIABLES_BYTES);
}

bool hd_import_firmware_read(HdImportFirmware *firmware, const HdHardware *hardware,
                             const char *variables_path, GError **error) {
    if (!read_packaged(VIDEO_BIOS_PATH, "seabios", &firmware->video_bios, error)) {
        return false;
    }
    if (hardware->firmware == HD_FIRMWARE_BIOS) {
        return read_packaged(BIOS_PATH, "seabios", &firmware->code, error);
    }
    bool is_secure = hardware->has_secure_boot;
    return read_packaged(is_secure ? SECURE_UEFI_PATH : UEFI_PATH, "ovmf", &firmware->code,
                         error) &&
           read_variables(variables_path, is_secure ? SECURE_VARIABLES_PATH : VARIABLES_PATH,
                          &firmware->variables, error);
}

void hd_import_firmware_clear(HdImportFirmware *firmware) {
    g_bytes_unref(firmware->code);
    g_bytes_unref(firmware->video_bios);
    g_bytes_unref(firmware->variables);
}

void hd_import_firmware_digest(const HdImportFirmware *firmware, GChecksum *sum) {
    GBytes *const parts[] = {firmware->code, firmware->video_bios, firmware->variables};
    for (size_t i = 0; i < G_N_ELEMENTS(parts) && parts[i]; i++) {
        g_checksum_update(sum, g_bytes_get_data(parts[i], NULL),
                          (gssize)g_bytes_get_size(parts[i]));
    }
}

bool hd_import_firmware_write(const HdImportFirmware *firmware, const char *directory,
                              GError **error) {
    return hd_store_write(directory, HD_TEMPLATE_FIRMWARE_FILE, firmware->code, error) &&
           hd_store_write(directory, HD_TEMPLATE_VIDEO_BIOS_FILE, firmware->video_bios, error);
}

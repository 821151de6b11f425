#include "images/import.h"

#include "common/file.h"
#include "desktop/hardware/cpu.h"
#include "desktop/machine/tpm.h"
#include "images/import_discs.h"
#include "images/import_disk.h"
#include "images/import_firmware.h"
#include "images/store.h"
#include "input/layout.h"
#include "snapshots/template.h"

#include <inttypes.h>

#define INSTALL_NAME "disc-%.8s"

typedef struct {
    const char *images_dir;
    const HdImport *request;
    HdBuildProgress progress;
    void *data;
    char *scratch;
    char *staged; /* the version's directory, until it is published */
    HdImportDisk disk;
    HdHardware hardware;
    HdImportDiscs discs;
    HdImportFirmware firmware;
    HdUnknownBoot boot;
} Import;

static void import_clear(Import *import) {
    hd_import_disk_clear(&import->disk);
    hd_import_discs_clear(&import->discs);
    hd_import_firmware_clear(&import->firmware);
    g_bytes_unref(import->boot.picture);
    g_free(import->scratch);
    g_free(import->staged);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Import, import_clear)

/* Before the work that may take an hour. */
static HD_WAITS bool check_request(const HdImport *request, GError **error) {
    if (!g_strv_contains(HD_STRINGS("auto", "bios", "uefi"), request->firmware)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "unknown firmware '%s': use auto, bios or uefi", request->firmware);
    }
    g_autoptr(HdLayout) layout = hd_layout_new(request->keyboard, error);
    HdHardware trial = {.accel = request->accel};
    return layout && (request->install || hd_name_check(request->name, "image name", error)) &&
           (!request->has_tpm || hd_tpm_check_host(error)) &&
           hd_hardware_make_compatible(&trial, HD_FIRMWARE_BIOS, request->time_zone, error) &&
           hd_hardware_name_cpu(&trial, request->cpu_model, error) && hd_cpu_fit(&trial, error);
}

static HD_WAITS bool open_disk(Import *import, GError **error) {
    const HdImport *request = import->request;
    if (request->install) {
        import->progress("Checking the discs", import->data);
        import->disk.format.disk_bytes = request->install->disk_bytes;
        return true;
    }
    import->progress("Checking the disk", import->data);
    if (!hd_import_disk_open(&import->disk, request->path, import->scratch, error)) {
        return false;
    }
    if (import->disk.has_bitlocker) {
        import->progress("Warning: BitLocker encrypts this disk, and its TPM does not come along. "
                         "Unless BitLocker is suspended, Windows will stop at its recovery prompt: "
                         "turn BitLocker off in the old machine, and import the disk again",
                         import->data);
    }
    return true;
}

static bool choose_hardware(Import *import, GError **error) {
    const HdImport *request = import->request;
    bool needs_uefi = request->variables_path || request->has_secure_boot || request->has_tpm;
    bool suggests_uefi = request->install ? needs_uefi : import->disk.firmware == HD_FIRMWARE_UEFI;
    bool is_uefi = g_str_equal(request->firmware, "auto") ? suggests_uefi
                                                          : g_str_equal(request->firmware, "uefi");
    if (needs_uefi && !is_uefi) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "only UEFI has variables, Secure Boot or a TPM, and this would boot by "
                       "BIOS: give --firmware uefi, or leave them out");
    }
    HdHardware *hardware = &import->hardware;
    *hardware = hd_hardware_new(request->accel, request->memory_mib, request->cpus,
                                import->disk.format.disk_bytes);
    hardware->has_secure_boot = request->has_secure_boot;
    hardware->has_tpm = request->has_tpm;
    return hd_hardware_make_compatible(hardware, is_uefi ? HD_FIRMWARE_UEFI : HD_FIRMWARE_BIOS,
                                       request->time_zone, error) &&
           hd_hardware_name_cpu(hardware, request->cpu_model, error) &&
           hd_import_firmware_read(&import->firmware, hardware, request->variables_path, error);
}

/* A digest of all that goes in, but for the accelerator: one version has a template for each. */
static char *work_out_version(const Import *import) {
    HdHardware hardware = hd_hardware_renew(&import->hardware, HD_ACCEL_TCG);
    g_autoptr(json_t) description = hd_hardware_to_json(&hardware);
    g_autofree char *computer = hd_json_dump(description);
    g_autofree char *text =
        g_strdup_printf("%s %s %" PRId64 " %016" PRIx64, computer, import->request->keyboard,
                        import->request->quiet_ms, import->disk.checksum);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, (const guchar *)text, -1);
    hd_import_firmware_digest(&import->firmware, sum);
    hd_import_discs_digest(&import->discs, sum);
    return g_strndup(g_checksum_get_string(sum), HD_IMAGE_VERSION_DIGITS);
}

static HD_WAITS bool stage_files(const Import *import, GError **error) {
    g_autofree char *disk = g_build_filename(import->staged, HD_IMAGE_DISK_FILE, NULL);
    g_autofree char *size =
        g_format_size_full(import->hardware.disk_bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *what = import->request->install
                                ? g_strdup("the discs beside an empty")
                                : g_strconcat("a ", import->disk.format.driver, NULL);
    g_autofree char *line = g_strdup_printf("Copying %s disk of %s, for %s", what, size,
                                            import->firmware.variables ? "UEFI" : "BIOS");
    import->progress(line, import->data);
    return hd_import_firmware_write(&import->firmware, import->staged, error) &&
           hd_import_discs_write(&import->discs, import->staged, error) &&
           hd_import_disk_convert(&import->disk, &import->hardware, import->firmware.variables,
                                  disk, error);
}

/* These cost nothing, so the image gets one for whichever accelerator the service has. */
static HD_WAITS bool stage_unbooted_templates(Import *import, GError **error) {
    import->boot.screen_width = 640;
    import->boot.screen_height = 480;
    for (HdAccel accel = HD_ACCEL_TCG; accel <= HD_ACCEL_KVM; accel++) {
        HdHardware hardware = hd_hardware_renew(&import->hardware, accel);
        g_autofree char *template = hd_store_template_path(import->staged, accel);
        if (!hd_directory_make(template, error) ||
            !hd_template_make_unbooted(&hardware, template, error)) {
            return false;
        }
    }
    return true;
}

/* Makes the template of the disk in `directory`, among the staged files. */
static HD_WAITS bool stage_template(Import *import, const char *directory, GError **error) {
    g_autofree char *disk = g_build_filename(directory, HD_IMAGE_DISK_FILE, NULL);
    g_autofree char *template = hd_store_template_path(import->staged, import->request->accel);
    g_autofree char *line = g_strdup_printf("Booting once, until it has been quiet for %d s",
                                            (int)(import->boot.quiet_ms / 1000));
    import->progress(line, import->data);
    if (!hd_directory_make(template, error) ||
        !hd_template_make(disk, &import->hardware, template, &import->boot, error)) {
        return false;
    }
    if (!import->boot.rested) {
        import->progress("It never came to rest, and was saved as it was", import->data);
    }
    return hd_store_write(template, HD_IMPORT_PICTURE_FILE, import->boot.picture, error);
}

static bool describe(const Import *import, GError **error) {
    const HdImage settings = {
        .keyboard = (char *)import->request->keyboard,
        .screen_width = import->boot.screen_width,
        .screen_height = import->boot.screen_height,
        .memory_mib = import->hardware.memory_mib,
        .cpus = import->hardware.cpus,
        .disk_bytes = import->hardware.disk_bytes,
        .created_ms = hd_clock_now_ms(),
        .profile = import->hardware.profile,
        .firmware = import->hardware.firmware,
        .has_secure_boot = import->hardware.has_secure_boot,
        .has_tpm = import->hardware.has_tpm,
    };
    return hd_store_describe(import->staged, &settings, error);
}

static HD_WAITS bool make_missing(Import *import, const char *directory, GError **error) {
    g_autofree char *template = hd_store_template_path(directory, import->request->accel);
    g_autofree char *staged = hd_store_template_path(import->staged, import->request->accel);
    if (g_file_test(directory, G_FILE_TEST_IS_DIR)) {
        return import->request->install || g_file_test(template, G_FILE_TEST_IS_DIR) ||
               (stage_template(import, directory, error) &&
                hd_store_publish(staged, template, error));
    }
    return stage_files(import, error) &&
           (import->request->install ? stage_unbooted_templates(import, error)
                                     : stage_template(import, import->staged, error)) &&
           describe(import, error) && hd_store_publish(import->staged, directory, error);
}

static HD_WAITS HdImage *run(Import *import, GError **error) {
    const HdImport *request = import->request;
    if (!hd_file_remove(import->scratch, error) || !hd_directory_make(import->staged, error) ||
        !open_disk(import, error) || !choose_hardware(import, error) ||
        !hd_import_discs_open(&import->discs, request, error)) {
        return NULL;
    }
    g_autofree char *version = work_out_version(import);
    g_autofree char *name =
        request->install ? g_strdup_printf(INSTALL_NAME, version) : g_strdup(request->name);
    g_autofree char *directory = g_build_filename(import->images_dir, name, version, NULL);
    g_autoptr(HdImage) image = make_missing(import, directory, error)
                                   ? hd_image_open(import->images_dir, name, version, error)
                                   : NULL;
    return image && hd_store_set_current(import->images_dir, image, error) ? g_steal_pointer(&image)
                                                                           : NULL;
}

HD_WAITS HdImage *hd_image_import(const char *images_dir, const HdImport *request,
                                  HdBuildProgress progress, void *data, GError **error) {
    hd_autofd int lock =
        check_request(request, error) ? hd_store_lock(images_dir, progress, data, error) : -1;
    if (lock < 0) {
        return NULL;
    }
    g_auto(Import) import = {images_dir, request, progress, data, .boot = {request->quiet_ms}};
    import.scratch = hd_store_scratch_path(images_dir);
    import.staged = g_build_filename(import.scratch, "image", NULL);
    HdImage *image = run(&import, error);
    hd_file_remove(import.scratch, NULL);
    return image;
}

#include "images/import.h"

#include "common/file.h"
#include "desktop/hardware/cpu.h"
#include "images/import_disk.h"
#include "images/store.h"
#include "input/layout.h"
#include "snapshots/template_start.h"

#include <inttypes.h>

#define BIOS_PATH "/usr/share/seabios/bios-256k.bin"
#define VIDEO_BIOS_PATH "/usr/share/seabios/vgabios-stdvga.bin"
#define UEFI_PATH "/usr/share/OVMF/OVMF_CODE_4M.fd"
#define VARIABLES_PATH "/usr/share/OVMF/OVMF_VARS_4M.fd"

enum {
    FIRMWARE_MAX_BYTES = 8 * 1024 * 1024
};

typedef struct {
    const char *images_dir;
    const HdImport *request;
    HdBuildProgress progress;
    void *data;
    char *scratch;
    char *staged; /* the version's directory, until it is published */
    HdImportDisk disk;
    HdHardware hardware;
    GBytes *firmware;
    GBytes *video_bios;
    GBytes *variables;
    HdUnknownBoot boot;
} Import;

static void import_clear(Import *import) {
    hd_import_disk_clear(&import->disk);
    g_bytes_unref(import->firmware);
    g_bytes_unref(import->video_bios);
    g_bytes_unref(import->variables);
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
    return layout && hd_name_check(request->name, "image name", error) &&
           hd_hardware_make_compatible(&trial, HD_FIRMWARE_BIOS, request->time_zone, error) &&
           hd_hardware_name_cpu(&trial, request->cpu_model, error) && hd_cpu_fit(&trial, error);
}

static bool read_packaged(const char *path, const char *package, GBytes **content, GError **error) {
    *content = hd_file_read(path, FIRMWARE_MAX_BYTES, NULL);
    return *content || hd_fail(error, HD_ERROR_UNSUPPORTED,
                               "cannot read %s: run `sudo apt-get install %s`", path, package);
}

static bool read_variables(Import *import, GError **error) {
    const char *own = import->request->variables_path;
    if (own ? !(import->variables = hd_file_read(own, FIRMWARE_MAX_BYTES, error))
            : !read_packaged(VARIABLES_PATH, "ovmf", &import->variables, error)) {
        return false;
    }
    return g_bytes_get_size(import->variables) == HD_UEFI_VARIABLES_BYTES ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "%s does not hold the variables of a 4 MiB OVMF, which have %d bytes",
                   own ? own : VARIABLES_PATH, HD_UEFI_VARIABLES_BYTES);
}

static bool choose_hardware(Import *import, GError **error) {
    const HdImport *request = import->request;
    bool is_uefi = g_str_equal(request->firmware, "auto")
                       ? import->disk.firmware == HD_FIRMWARE_UEFI
                       : g_str_equal(request->firmware, "uefi");
    if (!is_uefi && request->variables_path) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "only UEFI has variables: add --firmware uefi, or leave them out");
    }
    import->hardware = hd_hardware_new(request->accel, request->memory_mib, request->cpus,
                                       import->disk.format.disk_bytes);
    return hd_hardware_make_compatible(&import->hardware,
                                       is_uefi ? HD_FIRMWARE_UEFI : HD_FIRMWARE_BIOS,
                                       request->time_zone, error) &&
           hd_hardware_name_cpu(&import->hardware, request->cpu_model, error) &&
           read_packaged(VIDEO_BIOS_PATH, "seabios", &import->video_bios, error) &&
           (is_uefi ? read_packaged(UEFI_PATH, "ovmf", &import->firmware, error) &&
                          read_variables(import, error)
                    : read_packaged(BIOS_PATH, "seabios", &import->firmware, error));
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
    GBytes *const parts[] = {import->firmware, import->video_bios, import->variables};
    for (size_t i = 0; i < G_N_ELEMENTS(parts) && parts[i]; i++) {
        g_checksum_update(sum, g_bytes_get_data(parts[i], NULL),
                          (gssize)g_bytes_get_size(parts[i]));
    }
    return g_strndup(g_checksum_get_string(sum), HD_IMAGE_VERSION_DIGITS);
}

static bool write_file(const char *directory, const char *name, GBytes *content, GError **error) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return hd_file_replace(path, g_bytes_get_data(content, NULL), g_bytes_get_size(content), 0444,
                           error);
}

static HD_WAITS bool stage_disk(const Import *import, GError **error) {
    g_autofree char *disk = g_build_filename(import->staged, HD_IMAGE_DISK_FILE, NULL);
    g_autofree char *size =
        g_format_size_full(import->hardware.disk_bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *line =
        g_strdup_printf("Copying a %s disk of %s, for %s", import->disk.format.driver, size,
                        import->variables ? "UEFI" : "BIOS");
    import->progress(line, import->data);
    return write_file(import->staged, HD_TEMPLATE_FIRMWARE_FILE, import->firmware, error) &&
           write_file(import->staged, HD_TEMPLATE_VIDEO_BIOS_FILE, import->video_bios, error) &&
           hd_import_disk_convert(&import->disk, &import->hardware, import->variables, disk, error);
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
    return write_file(template, HD_IMPORT_PICTURE_FILE, import->boot.picture, error);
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
    };
    return hd_store_describe(import->staged, &settings, error);
}

static HD_WAITS bool make_missing(Import *import, const char *directory, GError **error) {
    g_autofree char *template = hd_store_template_path(directory, import->request->accel);
    g_autofree char *staged = hd_store_template_path(import->staged, import->request->accel);
    if (g_file_test(directory, G_FILE_TEST_IS_DIR)) {
        return g_file_test(template, G_FILE_TEST_IS_DIR) ||
               (stage_template(import, directory, error) &&
                hd_store_publish(staged, template, error));
    }
    return stage_disk(import, error) && stage_template(import, import->staged, error) &&
           describe(import, error) && hd_store_publish(import->staged, directory, error);
}

static HD_WAITS HdImage *run(Import *import, GError **error) {
    const HdImport *request = import->request;
    import->progress("Checking the disk", import->data);
    if (!hd_file_remove(import->scratch, error) || !hd_directory_make(import->staged, error) ||
        !hd_import_disk_open(&import->disk, request->path, import->scratch, error) ||
        !choose_hardware(import, error)) {
        return NULL;
    }
    g_autofree char *version = work_out_version(import);
    g_autofree char *directory = g_build_filename(import->images_dir, request->name, version, NULL);
    g_autoptr(HdImage) image =
        make_missing(import, directory, error)
            ? hd_image_open(import->images_dir, request->name, version, error)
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

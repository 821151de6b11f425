/* The store of built images, which many homes may share:
 *
 *   IMAGES/NAME/current                 the newest build's version, as a line of text
 *   IMAGES/NAME/VERSION/image.json
 *   IMAGES/NAME/VERSION/disk.qcow2
 *   IMAGES/NAME/VERSION/template-ACCEL/
 *   IMAGES/NAME/VERSION/firmware.bin, video-bios.bin, discN.iso     if it was imported
 *
 * A version appears whole, never changes, and outlives rebuilds, because desktops and snapshots
 * depend on it. It can only gain the template of another accelerator. */
#pragma once

#include "desktop/hardware/hardware.h"

typedef struct {
    char *name;
    char *version;   /* 16 hexadecimal digits */
    char *directory; /* absolute, like every path here */
    char *disk_path;
    char *keyboard; /* an XKB layout, as "us" or "de(nodeadkeys)" */
    int screen_width;
    int screen_height;
    int memory_mib;
    int cpus;
    int64_t disk_bytes;
    int64_t created_ms;
    HdProfile profile;
    HdFirmware firmware;
    bool has_secure_boot;
    bool has_tpm;
} HdImage;

/* A NULL `version` means the current one. A missing image is HD_ERROR_IMAGE_NOT_FOUND, with the
 * command that builds it and the names that exist. */
HdImage *hd_image_open(const char *images_dir, const char *name, const char *version,
                       GError **error);
void hd_image_free(HdImage *image);

/* The current version of each image, by name, as HdImage. Unreadable ones are left out. */
GPtrArray *hd_image_list(const char *images_dir);

bool hd_image_is_current(const char *images_dir, const HdImage *image);

/* The directory of the template for `accel`; the caller frees it. If that has not been built:
 * NULL, and HD_ERROR_IMAGE_NOT_FOUND with the command that builds it. */
char *hd_image_template_directory(const HdImage *image, HdAccel accel, GError **error);

/* As the API and the commands show it. One without a directory has no "accels". */
json_t *hd_image_to_json(const HdImage *image);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdImage, hd_image_free)

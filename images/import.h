/* Making an image of a disk that was installed elsewhere, for the compatible hardware. */
#pragma once

#include "images/build.h"

/* The screen as it was saved, as a PNG file in the template's directory. */
#define HD_IMPORT_PICTURE_FILE "screen.png"

typedef struct {
    const char *name;
    const char *path;
    const char *firmware;       /* "bios", "uefi", or "auto" to go by the disk's partitions */
    const char *variables_path; /* of UEFI's variables as the system had them, or NULL */
    const char *keyboard;       /* the layout that the guest is set to */
    const char *time_zone;      /* that its clock shows */
    const char *cpu_model;      /* or NULL for the one that fits the host */
    int memory_mib;
    int cpus;
    int64_t quiet_ms; /* for which it must rest to count as booted */
    HdAccel accel;
} HdImport;

/* As hd_image_build, whose lock it shares, but that `progress` is required. The file is only read,
 * and is not needed afterwards. */
HD_WAITS HdImage *hd_image_import(const char *images_dir, const HdImport *request,
                                  HdBuildProgress progress, void *data, GError **error);

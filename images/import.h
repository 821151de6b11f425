/* Making an image for the compatible hardware: of a disk that was installed elsewhere, or of an
 * empty disk and the discs to install from. */
#pragma once

#include "images/build.h"

/* The screen as it was saved, as a PNG file in the template's directory. */
#define HD_IMPORT_PICTURE_FILE "screen.png"

#define HD_INSTALL_MAX_DISCS 2

typedef struct {
    const char *discs[HD_INSTALL_MAX_DISCS]; /* paths, or NULL. The first one boots */
    int64_t disk_bytes;
    const char *windows_user; /* for an answer file, or NULL */
    const char *windows_locale;
} HdInstall;

typedef struct {
    /* Either these three, or `install`, whose image is named after its content and never booted. */
    const char *name;
    const char *path;
    int64_t quiet_ms; /* for which it must rest to count as booted */
    const HdInstall *install;

    const char *firmware;       /* "bios", "uefi", or "auto" to go by the disk's partitions */
    const char *variables_path; /* of UEFI's variables as the system had them, or NULL */
    const char *keyboard;       /* the layout that the guest is set to */
    const char *time_zone;      /* that its clock shows */
    const char *cpu_model;      /* or NULL for the one that fits the host */
    int memory_mib;
    int cpus;
    bool has_secure_boot;
    bool has_tpm;
    HdAccel accel;
} HdImport;

/* As hd_image_build, whose lock it shares, but that `progress` is required. The files are only
 * read, and are not needed afterwards. */
HD_WAITS HdImage *hd_image_import(const char *images_dir, const HdImport *request,
                                  HdBuildProgress progress, void *data, GError **error);

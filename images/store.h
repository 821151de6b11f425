/* Writing to the store that image.h describes. The caller holds the build lock. */
#pragma once

#include "images/build.h"

#define HD_IMAGE_FORMAT 1
#define HD_IMAGE_VERSION_DIGITS 16
#define HD_IMAGE_DESCRIPTION_FILE "image.json"
#define HD_IMAGE_DISK_FILE "disk.qcow2"
#define HD_STORE_BUILD_AREA ".build"

bool hd_store_is_version(const char *text);

/* Takes the build lock, which is held until the descriptor is closed; or gives -1. `progress` may
 * be NULL. */
HD_WAITS int hd_store_lock(const char *images_dir, HdBuildProgress progress, void *data,
                           GError **error);

/* A directory for the lock's holder, who first removes what an earlier one may have left there. A
 * build removes it too. */
char *hd_store_scratch_path(const char *images_dir);

/* Where the template for `accel` belongs in a version's `directory`. */
char *hd_store_template_path(const char *directory, HdAccel accel);

/* Writes the settings of `image` as image.json in `directory`. */
bool hd_store_describe(const char *directory, const HdImage *image, GError **error);

/* Writes and syncs one of a version's files. */
bool hd_store_write(const char *directory, const char *name, GBytes *content, GError **error);

/* Renames the finished directory `from`, whose files are synced, to `to`. */
bool hd_store_publish(const char *from, const char *to, GError **error);

bool hd_store_set_current(const char *images_dir, const HdImage *image, GError **error);

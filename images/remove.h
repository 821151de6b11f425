/* Taking versions out of the store. Whether anything in its own home still stands on them is the
 * caller's to know. */
#pragma once

#include "common/task.h"
#include "images/image.h"

/* Every version of every image, as HdImage. Unreadable ones are left out. */
GPtrArray *hd_image_list_versions(const char *images_dir);

/* Waits for a build that is under way, and keeps the next one waiting until the descriptor is
 * closed. Gives -1 on failure. */
HD_WAITS int hd_image_begin_removal(const char *images_dir, GError **error);

/* Makes the version vanish at once. Without its current version, an image is gone. Fails
 * with HD_ERROR_CONFLICT while several homes use the store. */
bool hd_image_withdraw(const char *images_dir, const HdImage *image, GError **error);

/* Frees the space of what was withdrawn, and of an import that was cut short. */
HD_WAITS void hd_image_finish_removal(const char *images_dir);

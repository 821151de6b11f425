/* The homes that use an images directory. Each has a file in IMAGES/.homes that holds its path.
 * A home knows only what its own desktops and snapshots stand on, so it removes no version while
 * there is another. */
#pragma once

#include "common/error.h"

/* Notes that `home`, which exists, uses these images. A failure only goes to the log, as images
 * that can only be read are still of use. */
void hd_image_homes_add(const char *images_dir, const char *home);

/* For a home that was added. Fails with HD_ERROR_CONFLICT if there is another too. Those that are
 * gone are forgotten. */
bool hd_image_homes_check_alone(const char *images_dir, GError **error);

/* Building an image from a recipe. */
#pragma once

#include "common/task.h"
#include "images/debian.h"
#include "images/image.h"

/* Told each stage as it begins, as one line with no newline. */
typedef void (*HdBuildProgress)(const char *line, void *data);

/* Makes the recipe's disk and its template for `accel`, as far as they are missing, and makes that
 * version the current one. With nothing to make it reports no progress.
 *
 * `recipe_path` is a YAML file, or the bare name of a recipe that ships inside the program, such as
 * "desktop". `progress` may be NULL. Builds in one `images_dir` take turns. The process may be
 * killed at any moment: its children die with it, and the next build sweeps what is left. */
HD_WAITS HdImage *hd_image_build(const char *images_dir, const char *recipe_path, HdAccel accel,
                                 const HdMirrors *mirrors, HdBuildProgress progress, void *data,
                                 GError **error);

/* Moving one build of an image between stores. A build is known by its template's id: two builds
 * from the same inputs have one version, and not the same bytes. */
#pragma once

#include "common/task.h"
#include "images/image.h"

/* Adds the build's files to `files`, a map from a name below `prefix` to a path. */
bool hd_image_list_files(const HdImage *image, HdAccel accel, const char *prefix, json_t *files,
                         GError **error);

/* The version of `name` that holds this template, or NULL. */
HdImage *hd_image_find_build(const char *images_dir, const char *name, HdAccel accel,
                             const char *template_id);

/* Moves such files from `source` into the store, as the version `wanted` or, if that is NULL or
 * holds another build, as one of their own. The image's current version stays what it is. */
HD_WAITS HdImage *hd_image_add_build(const char *images_dir, const char *name, const char *wanted,
                                     HdAccel accel, const char *template_id, const char *source,
                                     GError **error);

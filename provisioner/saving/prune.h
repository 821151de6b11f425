/* Removing versions of built and imported images that nothing in this home stands on. Another home
 * that shares the images directory is not asked. */
#pragma once

#include "provisioner/provisioner.h"

/* Removes each unused version that is not current, and gives them as an array of {name, version}.
 */
HD_WAITS json_t *hd_prune_versions(HdProvisioner *provisioner, bool dry_run, GError **error);

/* Removes every version of the image; or none, if one is in use. */
HD_WAITS bool hd_prune_image(HdProvisioner *provisioner, const char *name, GError **error);

/* Moving a snapshot to another home, as one archive. `fd` blocks, and is used off the loop. */
#pragma once

#include "provisioner/saving/snapshot.h"

/* Without its image, the archive opens only where that very build of the image is. */
HD_WAITS bool hd_snapshot_export(HdProvisioner *provisioner, const HdSnapshot *snapshot,
                                 bool with_image, int fd, GError **error);

/* It gets a new id, and no parent. A failure leaves nothing of it in the home. */
HD_WAITS bool hd_snapshot_import(HdProvisioner *provisioner, const char *identity_id, int fd,
                                 HdSnapshot *snapshot, GError **error);

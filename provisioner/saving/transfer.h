/* Moving a snapshot to another home, as one archive. `fd` blocks, and is used off the loop. `key`
 * is NULL for an archive that is not encrypted. */
#pragma once

#include "common/cipher_key.h"
#include "provisioner/saving/snapshot.h"

/* Without its image, the archive opens only where that very build of the image is. */
HD_WAITS bool hd_snapshot_export(HdProvisioner *provisioner, const HdSnapshot *snapshot,
                                 bool with_image, int fd, const HdCipherKey *key, GError **error);

/* It gets a new id, and no parent. A failure leaves nothing of it in the home. */
HD_WAITS bool hd_snapshot_import(HdProvisioner *provisioner, const char *identity_id, int fd,
                                 const HdCipherKey *key, HdSnapshot *snapshot, GError **error);

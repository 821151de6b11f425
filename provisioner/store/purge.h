/* The provisioner's part in an erasure. It asks no hold: whoever decides on an erasure does. */
#pragma once

#include "provisioner/provisioner.h"

/* Of HdId: the snapshots of an identity or a desktop, or the one with this id. */
GArray *hd_purge_list_snapshots(HdProvisioner *provisioner, const char *id);

/* Of HdQuarantined: what is in quarantine, and is among `ids` or belongs to one of them. */
GArray *hd_purge_list_quarantined(HdProvisioner *provisioner, const GArray *ids);

/* Destroys the desktops among `ids`, an array of HdId, and their snapshots and images. Returns when
 * their processes and files are gone. It can be run again after any failure. */
HD_WAITS bool hd_purge(HdProvisioner *provisioner, const GArray *ids, GError **error);

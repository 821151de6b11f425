/* Images and saved states that are kept on other hosts, and fetched when they are first needed.
 * Without a supplier, a home has only what it made. */
#pragma once

#include "images/image.h"
#include "provisioner/provisioner.h"

/* Each may wait. `staging` is a path that does not exist yet, and is removed afterwards. */
typedef struct {
    /* Puts the files of this very build in `staging`. */
    bool (*fetch_build)(void *data, const HdOrigin *origin, const char *staging, GError **error);

    /* Makes the image's current version the right one, with hd_supply_build. */
    bool (*update_image)(void *data, const char *name, GError **error);

    /* Puts the files of a snapshot or a committed image in `staging`. */
    bool (*fetch_state)(void *data, const char *id, const char *identity_id, const char *staging,
                        GError **error);
    void *data;
} HdSupplier;

void hd_supply_set(HdProvisioner *provisioner, const HdSupplier *supplier);

/* The version that holds the build, or without a supplier the version that `origin` names. */
HD_WAITS HdImage *hd_supply_build(HdProvisioner *provisioner, const HdOrigin *origin,
                                  GError **error);

HD_WAITS bool hd_supply_image(HdProvisioner *provisioner, const char *name, GError **error);

/* Makes sure that the directory of a snapshot or a committed image is there. */
HD_WAITS bool hd_supply_state(HdProvisioner *provisioner, const char *id, const char *identity_id,
                              const char *directory, GError **error);

/* What a saved state needs of another host: a build, and the hardware that is returned. */
HD_WAITS json_t *hd_supply_read_needs(const char *directory, const char *id, HdOrigin *origin,
                                      GError **error);

/* A borrowed snapshot is another host's. It has no row, so it is in no list, quota or backup, but
 * hd_snapshot_find finds it. Its files are a cache, which a start removes. */
void hd_supply_borrow(HdProvisioner *provisioner, const HdSnapshot *snapshot);
bool hd_supply_find_borrowed(HdProvisioner *provisioner, const char *id, HdSnapshot *snapshot);

/* NULL unless it is borrowed. The caller frees it. */
char *hd_supply_borrowed_directory(HdProvisioner *provisioner, const char *id);

/* Forgets the borrowed snapshot of this id, or those of this desktop or identity. */
void hd_supply_give_back(HdProvisioner *provisioner, const char *id);

/* Another host has deleted a snapshot. It is given back, and the snapshots and desktops here that
 * came after it pass to its parent, which may be empty. */
void hd_supply_follow_deletion(HdProvisioner *provisioner, const char *id, const char *parent_id);

/* Removes borrowed snapshots that have long been unused, and the files of committed images whose
 * rows were deleted on another host. */
void hd_supply_sweep(HdProvisioner *provisioner);

/* Pools for committed images. An identity that has just loaded one tends to do so again, so
 * machines load it ahead of need. Each identity has its own, as it has its own bases. Loop thread
 * only. */
#pragma once

#include "provisioner/private.h"

/* A machine that has loaded `source`, whose top layer is moved into `volume`; or NULL. If `source`
 * is a committed image, the identity's pool for it is then filled in the background. */
HdMachine *hd_image_pool_take(const char *identity_id, const HdSource *source, HdVolume *volume);

/* Ends the pools that have long been unused, or whose image is gone; all of them on closing. */
void hd_image_pools_trim(HdTemplateCache *cache);

typedef struct {
    int size;
    int ready;
} HdPoolCount;

/* For the committed image with this state, or with NULL for all. */
HdPoolCount hd_image_pools_count(const HdProvisioner *provisioner, const char *state_id);

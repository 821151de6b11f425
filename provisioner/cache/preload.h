/* A paused machine that has loaded a saved state ahead of need. Loop thread only. */
#pragma once

#include "provisioner/private.h"

typedef struct HdPreload HdPreload;

/* Only that identity may take it. NULL if memory is short or the load fails, which is left for the
 * real load to meet and report. */
HD_WAITS HdPreload *hd_preload_new(const char *identity_id, const HdSource *source);

/* Frees it, and gives its machine, whose top layer is moved into `volume`. NULL if the machine has
 * ended or the source's files have changed. */
HdMachine *hd_preload_take(HdPreload *preload, const HdSource *source, HdVolume *volume);

/* The first ends its machine in the background, and the second waits for that. */
void hd_preload_free(HdPreload *preload);
HD_WAITS void hd_preload_end(HdPreload *preload);

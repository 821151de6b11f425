/* A paused machine that has loaded a saved state ahead of need. Loop thread only. */
#pragma once

#include "provisioner/private.h"

typedef struct HdLoadedMachine HdLoadedMachine;

/* Only that identity may take it. NULL if memory is short or the load fails, which is left for the
 * real load to meet and report. `near` is as for hd_template_cache_load_on. */
HD_WAITS HdLoadedMachine *hd_loaded_machine_new(const char *identity_id, const HdSource *source,
                                                HdCachedBase *near);

/* Frees it, and gives its machine, whose top layer is moved into `volume`. NULL if the machine has
 * ended or the source's files have changed. */
HdMachine *hd_loaded_machine_take(HdLoadedMachine *loaded, const HdSource *source,
                                  HdVolume *volume);

/* The first ends its machine in the background, and the second waits for that. */
void hd_loaded_machine_free(HdLoadedMachine *loaded);
HD_WAITS void hd_loaded_machine_end(HdLoadedMachine *loaded);

/* A desktop's disk: the template's layers, then its own frozen ones, then one that it writes. */
#pragma once

#include "desktop/machine/machine.h"
#include "snapshots/template.h"

/* Frozen layers are merged once there are more than the first; a capture waits for that at the
 * second. Reads and loads therefore cost the same after any number of snapshots. */
#define HD_VOLUME_MERGE_LAYERS 6
#define HD_VOLUME_MAX_LAYERS 16

/* `count` layers from `first` on, as one. */
typedef struct {
    guint first;
    guint count;
    HdLayer layer;
} HdMerge;

typedef struct {
    const HdTemplate *template;
    char *directory;
    GArray *layers; /* of HdLayer: its own, from the bottom up */
    HdMerge merge;  /* done, and used from the next freeze on; `count` is 0 for none */
    /* What the next capture needs of the last one's state, which saves reading it; or NULL. */
    HdState *last_state;
} HdVolume;

/* Copies `layers`, which may be NULL. */
HdVolume *hd_volume_new(const HdTemplate *template, const char *directory, const GArray *layers);
void hd_volume_free(HdVolume *volume);

/* Puts a new, empty layer on top. */
bool hd_volume_grow(HdVolume *volume, GError **error);

/* Whether the top layer holds anything. */
bool hd_volume_is_written(const HdVolume *volume);

/* Makes sure that the top layer may be written. A power cut can leave a new one without content,
 * and under an older database it can be one that a snapshot has since frozen. */
bool hd_volume_mend(HdVolume *volume, GError **error);

/* Every file of the chain, from the image's disk up. */
GPtrArray *hd_volume_paths(const HdVolume *volume);

/* Holds every layer but the top one against its checksum. */
HD_WAITS bool hd_volume_check(const HdVolume *volume, GError **error);

/* As hd_disk_attach and hd_disk_tidy. */
HD_WAITS bool hd_volume_attach(const HdVolume *volume, HdMachine *machine, GError **error);
HD_WAITS void hd_volume_tidy(const HdVolume *volume, HdMachine *machine);

/* Chooses layers to merge, and an id for the result. False if there is no need. */
bool hd_volume_plan_merge(const HdVolume *volume, HdMerge *merge);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdVolume, hd_volume_free)

/* A template: a disk that was booted once, and the state it was then in. Every desktop of an image
 * starts as a copy-on-write clone of it, and every snapshot is a difference from it. */
#pragma once

#include "common/task.h"
#include "snapshots/layer_check.h"
#include "snapshots/state.h"

/* The boot of a system that we did not build, which only its screen and its processors tell of. */
typedef struct {
    int64_t quiet_ms; /* for which it must rest to count as booted */

    /* What it was saved as. */
    bool rested;
    int screen_width;
    int screen_height;
    GBytes *picture; /* a PNG file, which the caller frees */
} HdUnknownBoot;

/* Boots the qcow2 file `disk` without changing it, waits until the guest's desktop is ready and at
 * rest, and saves it in `directory`, which must exist and be empty. All that it writes is synced,
 * and stays valid if the directory is renamed. No process outlives the call, or the death of the
 * caller. A failed boot is reported with the end of the guest's console. `unknown` is NULL for an
 * image that we built. */
HD_WAITS bool hd_template_make(const char *disk, const HdHardware *hardware, const char *directory,
                               HdUnknownBoot *unknown, GError **error);

/* The same for a disk that is not booted: memory of zeroes, and no state of any device. */
HD_WAITS bool hd_template_make_unbooted(const HdHardware *hardware, const char *directory,
                                        GError **error);

/* Never changes once open, so any thread may read it. */
typedef struct {
    char *directory;
    char *disk;
    HdState *state;
    uint32_t page_count;
    uint64_t *checksums; /* of each page */
    GBytes *blank_layer; /* an empty qcow2 file of the disk's size */
    HdLayerChecker *checker;
} HdTemplate;

/* Blocks. */
HdTemplate *hd_template_open(const char *disk, const char *directory, GError **error);

/* The template of a machine that has never run, with memory of zeroes. Takes `blank_layer`. */
HdTemplate *hd_template_new_empty(const char *disk, const HdHardware *hardware,
                                  GBytes *blank_layer);

/* If not, it cannot be loaded, and each of its desktops boots. */
bool hd_template_was_booted(const HdTemplate *template);

void hd_template_free(HdTemplate *template);

#define HD_TEMPLATE_BLANK_LAYER "blank.qcow2"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdTemplate, hd_template_free)

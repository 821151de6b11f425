/* A frame's parts, for the screen that builds frames and the code that reads them. */
#pragma once

#include "streaming/frame.h"

#define HD_BAND_ROWS 16
#define HD_FRAME_MAX_CARETS 4
#define HD_COLOUR_MASK 0xffffffU

/* Pixels that frames share, and that never change while they do: a band of rows, or a sprite. */
typedef struct {
    gatomicrefcount references;
    uint32_t pixels[] __attribute__((aligned(16)));
} HdBlock;

/* A place where a caret blinks, and where nothing else has changed after `since_seq`. */
typedef struct {
    HdRect box;
    uint64_t since_seq;
} HdCaret;

typedef struct {
    HdBlock *sprite; /* NULL until the guest gives one */
    HdRect box;      /* where the sprite goes, which may be off the screen */
    bool shown;
    uint64_t serial; /* rises whenever the cursor looks different */
} HdCursor;

struct HdFrame {
    gatomicrefcount references;
    int width;
    int height;
    uint64_t seq;
    HdCursor cursor;
    HdCaret carets[HD_FRAME_MAX_CARETS]; /* unused ones are all zeroes */
    HdBlock *bands[];
};

/* Its pixels are not set. */
HdBlock *hd_block_new(size_t pixel_count);
void hd_block_unref(HdBlock *block);

/* A black frame that costs one band, with the `seq` and cursor of `model`, which may be NULL. */
HdFrame *hd_frame_new_black(int width, int height, const HdFrame *model);

/* Takes a reference, and gives one to an equal frame that nobody else holds. */
HdFrame *hd_frame_unshare(HdFrame *frame);

/* A row that may be written, of a frame that nobody else holds. */
uint32_t *hd_frame_own_row(HdFrame *frame, int y);

HdRect hd_frame_bounds(const HdFrame *frame);

/* The part of the screen that the cursor covers; empty if it is not shown. */
HdRect hd_frame_cursor_box(const HdFrame *frame);

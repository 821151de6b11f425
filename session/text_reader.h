/* Reading frames, with a few engines that all desktops share. A line is read once and then known by
 * its pixels, so reading a screen again costs only what has changed. When nobody has read for a
 * while, the engines end and the lines are forgotten. Private to this folder. */
#pragma once

#include "common/cancel.h"
#include "common/id.h"
#include "streaming/frame.h"
#include "streaming/ocr/page.h"

#define HD_TEXT_ENGINES 2
#define HD_TEXT_MAX_LINES 4096 /* in one reading */
#define HD_TEXT_IDLE_MS 120000

typedef struct HdTextReader HdTextReader;

/* It lasts until the process exits. */
HdTextReader *hd_text_reader_new(void);

/* Drops every line that was read for this owner. */
void hd_text_reader_forget(HdTextReader *reader, const char *owner);

typedef struct {
    const HdFrame *frame;
    HdRect region; /* within the frame */
    const char *language;
    const char *owner; /* what one owner had read is never recalled for another */
    HdCancel *cancel;
    HdId identity_id; /* of whoever asks */
    bool only_watches;
} HdTextOrder;

/* Task only. Gives an arranged page, in the frame's pixels. An identity's readings take turns,
 * so it has one engine at most. */
GArray *hd_text_read(HdTextReader *reader, const HdTextOrder *order, GError **error);

/* Reading frames, with a few engines that all desktops share. A line is read once and then known by
 * its pixels, so reading a screen again costs only what has changed. When nobody has read for a
 * while, the engines end and the lines are forgotten. */
#pragma once

#include "common/cancel.h"
#include "common/id.h"
#include "ocr/page.h"
#include "streaming/frame.h"

#define HD_OCR_ENGINES 2
#define HD_OCR_MAX_LINES 4096 /* in one reading */
#define HD_OCR_IDLE_MS 120000

typedef struct HdOcrReader HdOcrReader;

/* It lasts until the process exits. */
HdOcrReader *hd_ocr_reader_new(void);

/* Drops every line that was read for this owner. */
void hd_ocr_reader_forget(HdOcrReader *reader, const char *owner);

typedef struct {
    const HdFrame *frame;
    HdRect region; /* within the frame */
    const char *language;
    const char *owner; /* what one owner had read is never recalled for another */
    HdCancel *cancel;
    HdId identity_id; /* of whoever asks */
    bool only_watches;
} HdOcrRequest;

/* Gives an arranged page, in the frame's pixels. An identity's readings take turns, so it has one
 * engine at most. */
HD_WAITS GArray *hd_ocr_read(HdOcrReader *reader, const HdOcrRequest *request, GError **error);

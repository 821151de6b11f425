/* Cutting a screen into lines of text. Tesseract's own layout analysis is made for scanned pages:
 * it misses text in buttons and fields, and light text on a dark ground. Any thread. */
#pragma once

#include "streaming/frame.h"

/* A new array of HdRect: a tight box round each piece of text in `region`, in no order. */
GArray *hd_ocr_find_lines(const HdFrame *frame, HdRect region);

/* A byte for each pixel of one such box: black ink on white, whatever its colours were. */
GBytes *hd_ocr_line_ink(const HdFrame *frame, HdRect box);

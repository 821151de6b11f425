/* A recorded picture: what changed since the one before it, without loss. Any thread. */
#pragma once

#include "common/error.h"
#include "streaming/frame.h"

#define HD_FRAME_DELTA_MAX_BYTES ((size_t)65 * 1024 * 1024)

/* With no `base` it is a key frame, which stands alone. It is empty if nothing has changed. */
GBytes *hd_frame_delta_encode(const HdFrame *base, const HdFrame *frame);

/* A new reference to the frame that was encoded against `base`; `base` itself if they are equal. */
HdFrame *hd_frame_delta_apply(HdFrame *base, const void *delta, size_t size, GError **error);

/* The memory that holding `frame` costs beside `base`, which may be NULL. Reads no pixels. */
size_t hd_frame_delta_unshared_bytes(const HdFrame *base, const HdFrame *frame);

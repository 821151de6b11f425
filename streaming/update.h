/* One step of a stream: the rectangles of one frame that its viewers need, each encoded once. */
#pragma once

#include "streaming/stream.h"

typedef struct HdUpdate HdUpdate;

/* Takes the reference to `frame`. */
HdUpdate *hd_update_new(HdFrame *frame, const HdPictureOptions *options);
void hd_update_free(HdUpdate *update);

/* Asks for a box of the frame. */
void hd_update_want(HdUpdate *update, HdRect box);

/* Encodes all that was asked for, on a worker. */
HD_WAITS void hd_update_encode(HdUpdate *update);

/* The result for a box that was asked for. Its bytes last as long as the update. */
HdStreamRect hd_update_get(const HdUpdate *update, HdRect box);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdUpdate, hd_update_free)

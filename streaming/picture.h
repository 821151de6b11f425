/* Frames as JPEG or PNG. */
#pragma once

#include "common/json.h"
#include "common/task.h"
#include "streaming/frame.h"

#define HD_PICTURE_DEFAULT_QUALITY 80
#define HD_PICTURE_MAX_SIDE 4096

typedef enum {
    HD_PICTURE_JPEG,
    HD_PICTURE_PNG,
} HdPictureFormat;

/* "jpeg" or "png"; after "image/" it is the media type. */
const char *hd_picture_format_name(HdPictureFormat format);
bool hd_picture_format_parse(const char *name, HdPictureFormat *format, GError **error);

/* All zeroes is the whole screen as a JPEG without the cursor. */
typedef struct {
    HdPictureFormat format;
    int quality;   /* of a JPEG, 1 to 100; 0 is the default */
    HdRect region; /* in the screen's pixels; all zeroes is all of it */
    int width;     /* what the region is scaled to; both 0 leave it as it is */
    int height;
    bool cursor;
    const GArray *marks; /* of HdMark, borrowed; may be NULL */
} HdPictureOptions;

/* Reads the fields `format`, `quality` and `cursor`, leaving alone what is absent. */
bool hd_picture_options_read(const json_t *object, HdPictureOptions *options, GError **error);

/* Checks all but the region. */
bool hd_picture_options_check(const HdPictureOptions *options, GError **error);
bool hd_picture_options_equal(const HdPictureOptions *a, const HdPictureOptions *b);

/* Any thread. A region that leaves the frame is HD_ERROR_OUT_OF_BOUNDS. */
GBytes *hd_picture_encode(const HdFrame *frame, const HdPictureOptions *options, GError **error);

/* The last picture taken of one screen. All zeroes is an empty one; the fields are private. */
typedef struct {
    GBytes *bytes;
    HdPictureOptions options;
    uint64_t seq;
    uint64_t cursor_serial;
    struct HdJpegTiles *tiles;
} HdPictureCache;

void hd_picture_cache_clear(HdPictureCache *cache);

/* Encodes on a worker, unless `cache` holds this very picture. `cache` and `frame` must outlive the
 * call. */
HD_WAITS GBytes *hd_picture_take(HdPictureCache *cache, const HdFrame *frame,
                                 const HdPictureOptions *options, GError **error);

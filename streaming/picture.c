#include "streaming/picture.h"

#include "common/task.h"
#include "streaming/encoder.h"
#include "streaming/frame_layout.h"
#include "streaming/jpeg_tiles.h"
#include "streaming/marks.h"

static const char *const format_names[] = {
    [HD_PICTURE_JPEG] = "jpeg",
    [HD_PICTURE_PNG] = "png",
};

const char *hd_picture_format_name(HdPictureFormat format) {
    return format_names[format];
}

bool hd_picture_format_parse(const char *name, HdPictureFormat *format, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(format_names); i++) {
        if (g_strcmp0(name, format_names[i]) == 0) {
            *format = (HdPictureFormat)i;
            return true;
        }
    }
    return hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"format\" must be jpeg or png");
}

bool hd_picture_options_read(const json_t *object, HdPictureOptions *options, GError **error) {
    const char *format = hd_picture_format_name(options->format);
    int64_t quality = options->quality;
    bool ok = hd_json_read_string(object, "format", 16, &format, error) &&
              hd_picture_format_parse(format, &options->format, error) &&
              hd_json_read_int(object, "quality", 1, 100, &quality, error) &&
              hd_json_read_bool(object, "cursor", &options->cursor, error);
    options->quality = (int)quality;
    return ok;
}

bool hd_picture_options_check(const HdPictureOptions *options, GError **error) {
    if (options->quality < 0 || options->quality > 100) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"quality\" must be from 1 to 100");
    }
    bool sized = options->width || options->height;
    if (sized && (MIN(options->width, options->height) < 1 ||
                  MAX(options->width, options->height) > HD_PICTURE_MAX_SIDE)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "a picture cannot be %dx%d: each side must be from 1 to %d", options->width,
                       options->height, HD_PICTURE_MAX_SIDE);
    }
    return true;
}

static int quality_of(const HdPictureOptions *options) {
    return options->quality ? options->quality : HD_PICTURE_DEFAULT_QUALITY;
}

bool hd_picture_options_equal(const HdPictureOptions *a, const HdPictureOptions *b) {
    return a->format == b->format &&
           (a->format == HD_PICTURE_PNG || quality_of(a) == quality_of(b)) &&
           hd_rect_equal(a->region, b->region) && a->width == b->width && a->height == b->height &&
           a->cursor == b->cursor && !a->marks && !b->marks;
}

GBytes *hd_encode(const HdRaster *raster, HdRect box, const HdPictureOptions *options) {
    return options->format == HD_PICTURE_PNG
               ? hd_encode_png(raster, box)
               : hd_encode_jpeg(raster, box, quality_of(options), false);
}

static bool check_region(const HdFrame *frame, HdRect region, GError **error) {
    return hd_rect_equal(region, (HdRect){0}) ||
           (!hd_rect_is_empty(region) && hd_rect_contains(hd_frame_bounds(frame), region)) ||
           hd_fail(error, HD_ERROR_OUT_OF_BOUNDS,
                   "the region of %dx%d at (%d, %d) is empty or leaves the screen of %dx%d",
                   region.width, region.height, region.x, region.y, frame->width, frame->height);
}

/* `tiles` is NULL where no picture like this one is likely to follow. */
static GBytes *encode_frame(const HdFrame *frame, const HdPictureOptions *options,
                            HdJpegTiles **tiles, GError **error) {
    if (!hd_picture_options_check(options, error) || !check_region(frame, options->region, error)) {
        return NULL;
    }
    g_autoptr(HdRaster) raster = hd_raster_new(frame, options);
    if (options->marks) {
        hd_marks_draw(raster,
                      hd_rect_is_empty(options->region) ? hd_frame_bounds(frame) : options->region,
                      options->marks);
    }
    if (tiles && options->format == HD_PICTURE_JPEG && hd_rect_is_empty(options->region)) {
        return hd_jpeg_tiles_encode(tiles, raster, quality_of(options));
    }
    return hd_encode(raster, (HdRect){0, 0, raster->width, raster->height}, options);
}

GBytes *hd_picture_encode(const HdFrame *frame, const HdPictureOptions *options, GError **error) {
    return encode_frame(frame, options, NULL, error);
}

void hd_picture_cache_clear(HdPictureCache *cache) {
    g_clear_pointer(&cache->bytes, g_bytes_unref);
    g_clear_pointer(&cache->tiles, hd_jpeg_tiles_free);
}

typedef struct {
    const HdFrame *frame;
    HdPictureCache picture;
    GError **error;
} Job;

static void encode_job(void *data) {
    Job *job = data;
    job->picture.bytes =
        encode_frame(job->frame, &job->picture.options, &job->picture.tiles, job->error);
}

HD_WAITS GBytes *hd_picture_take(HdPictureCache *cache, const HdFrame *frame,
                                 const HdPictureOptions *options, GError **error) {
    uint64_t cursor_serial = options->cursor ? frame->cursor.serial : 0;
    if (cache->bytes && cache->seq == frame->seq && cache->cursor_serial == cursor_serial &&
        hd_picture_options_equal(&cache->options, options)) {
        return g_bytes_ref(cache->bytes);
    }
    Job job = {
        frame, {NULL, *options, frame->seq, cursor_serial, g_steal_pointer(&cache->tiles)}, error};
    hd_task_offload(encode_job, &job);
    if (!job.picture.bytes) {
        hd_picture_cache_clear(&job.picture);
        return NULL;
    }
    hd_picture_cache_clear(cache);
    *cache = job.picture;
    return g_bytes_ref(cache->bytes);
}

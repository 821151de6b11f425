#include "streaming/update.h"

#include "streaming/encoder.h"

typedef struct {
    HdRect wanted;
    HdStreamRect result;
} Part;

struct HdUpdate {
    HdFrame *frame; /* let go once it is encoded */
    HdPictureOptions options;
    GArray *parts;
};

static void part_clear(void *data) {
    Part *part = data;
    g_clear_pointer(&part->result.bytes, g_bytes_unref);
}

HdUpdate *hd_update_new(HdFrame *frame, const HdPictureOptions *options) {
    HdUpdate *update = g_new(HdUpdate, 1);
    *update = (HdUpdate){frame, *options, g_array_new(FALSE, FALSE, sizeof(Part))};
    g_array_set_clear_func(update->parts, part_clear);
    return update;
}

void hd_update_free(HdUpdate *update) {
    g_clear_pointer(&update->frame, hd_frame_unref);
    g_array_unref(update->parts);
    g_free(update);
}

static const Part *find_part(const HdUpdate *update, HdRect box) {
    for (unsigned i = 0; i < update->parts->len; i++) {
        const Part *part = &g_array_index(update->parts, Part, i);
        if (hd_rect_equal(part->wanted, box)) {
            return part;
        }
    }
    return NULL;
}

void hd_update_want(HdUpdate *update, HdRect box) {
    if (!find_part(update, box)) {
        Part part = {.wanted = box};
        g_array_append_val(update->parts, part);
    }
}

static void encode_parts(void *data) {
    HdUpdate *update = data;
    g_autoptr(HdFrame) frame = g_steal_pointer(&update->frame);
    g_autoptr(HdRaster) raster = hd_raster_new(frame, &update->options);
    for (unsigned i = 0; i < update->parts->len; i++) {
        Part *part = &g_array_index(update->parts, Part, i);
        HdRect box = hd_raster_map(frame, &update->options, part->wanted);
        part->result = (HdStreamRect){
            .seq = hd_frame_seq(frame),
            .box = box,
            .screen_width = raster->width,
            .screen_height = raster->height,
            .format = update->options.format,
            .bytes = hd_encode(raster, box, &update->options),
        };
    }
}

HD_WAITS void hd_update_encode(HdUpdate *update) {
    if (update->parts->len) {
        hd_task_offload(encode_parts, update);
    }
}

HdStreamRect hd_update_get(const HdUpdate *update, HdRect box) {
    const Part *part = find_part(update, box);
    g_assert(part);
    return part->result;
}

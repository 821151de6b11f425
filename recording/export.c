#include "recording/export.h"

#include "recording/private.h"
#include "recording/video.h"

enum {
    LINES_VERSION = 1
};

typedef struct {
    HdWalk *walk;
    const json_t *step;
    HdFrame *frame; /* the last one, which the next often is too */
    json_t *picture;
    bool is_damaged; /* one of the step's pictures */
    char *text;
    GError *failure;
} Line;

static void line_clear(Line *line) {
    g_clear_pointer(&line->frame, hd_frame_unref);
    json_decref(line->picture);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Line, line_clear)

static json_t *picture_to_json(Line *line, HdWhen when) {
    int64_t index = hd_step_index(line->step);
    g_autoptr(HdFrame) frame =
        line->failure ? NULL
                      : hd_walk_picture(line->walk, index, when, &line->is_damaged, &line->failure);
    if (!frame || frame == line->frame) {
        return frame ? json_incref(line->picture) : json_null();
    }
    g_autoptr(GBytes) png = hd_picture_encode(
        frame, &(HdPictureOptions){HD_PICTURE_PNG, .cursor = true}, &line->failure);
    if (!png) {
        return json_null();
    }
    g_autofree char *data = g_base64_encode(g_bytes_get_data(png, NULL), g_bytes_get_size(png));
    line_clear(line);
    line->picture =
        json_pack("{s:s, s:i, s:i, s:o}", "format", "png", "width", hd_frame_width(frame), "height",
                  hd_frame_height(frame), "data", json_string_nocheck(data));
    line->frame = g_steal_pointer(&frame);
    return json_incref(line->picture);
}

static void compose(void *data) {
    Line *line = data;
    g_autoptr(json_t) json = json_copy((json_t *)line->step);
    line->is_damaged = false;
    json_object_set_new(json, "version", json_integer(LINES_VERSION));
    json_object_set_new(json, "before", picture_to_json(line, HD_BEFORE));
    json_object_set_new(json, "after", picture_to_json(line, HD_AFTER));
    if (line->is_damaged) {
        json_object_set_new(json, "damaged", json_true());
    }
    g_autofree char *text = hd_json_dump(json);
    line->text = g_strconcat(text, "\n", NULL);
}

static HD_WAITS bool export_lines(HdWalk start, HdExportSink sink, GError **error) {
    g_auto(HdWalk) walk = start;
    g_auto(Line) line = {&walk};
    while (!line.failure && (line.step = hd_walk_next(&walk, &line.failure))) {
        hd_task_offload(compose, &line);
        g_autofree char *text = line.text;
        if (!line.failure) {
            sink.write(text, strlen(text), sink.data, &line.failure);
        }
    }
    if (line.failure) {
        g_propagate_error(error, line.failure);
        return false;
    }
    return true;
}

static bool check_room(const char *whose, unsigned count, unsigned limit, GError **error) {
    return count < limit ||
           hd_fail(error, HD_ERROR_TOO_MANY_REQUESTS,
                   "the %s has %u exports under way already: try again when one has ended", whose,
                   count);
}

HD_WAITS bool hd_recording_export(HdRecorder *recorder, HdId reader_id,
                                  const HdRecording *recording, HdExportFormat format,
                                  bool skips_damage, HdExportSink sink, GError **error) {
    HdFairQueue *all = &recorder->exports;
    if (!check_room("identity", hd_fair_queue_count(all, reader_id), HD_EXPORT_MAX_FOR_IDENTITY,
                    error) ||
        !check_room("service", all->tickets.length, HD_EXPORT_MAX_AT_ONCE, error)) {
        return false;
    }
    g_auto(HdTicket) ticket = {0};
    hd_fair_queue_join(all, reader_id, &ticket);
    HdWalk start = hd_walk_begin(recorder, recording, 0, true);
    start.skips_damage = skips_damage;
    return (format == HD_EXPORT_MP4 ? hd_video_export : export_lines)(start, sink, error);
}

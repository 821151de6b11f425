/* Recordings: their steps, pictures and exports. */
#include "api/route.h"

#include "api/query.h"
#include "recording/export.h"

enum {
    SEARCH_MAX_BYTES = 1024
};

static bool find(HdContext *context, HdOperation operation, HdRecording *recording,
                 GError **error) {
    HdTarget target = {0};
    if (hd_recording_find(context->api->recorder, context->id, recording)) {
        target = (HdTarget){recording->identity_id.text, recording->desktop_id.text};
    }
    return hd_context_check_target(context, operation, target, "recording", context->id, error);
}

static json_t *list(HdContext *context, GError **error) {
    HdRecordingFilter filter = {.desktop_id = hd_context_parameter(context, "desktop")};
    HdId owner;
    if (!hd_context_page_limit(context, &filter.limit, error) ||
        !hd_context_list_owner(context, &owner, error) ||
        !hd_context_read_cursor(context, &filter.after, error)) {
        return NULL;
    }
    filter.identity_id = *owner.text ? owner.text : NULL;
    return hd_recording_list(context->api->recorder, filter);
}

static json_t *show(HdContext *context, GError **error) {
    HdRecording recording;
    return find(context, HD_OPERATION_RECORDING_READ, &recording, error)
               ? hd_recording_show(context->api->recorder, &recording, error)
               : NULL;
}

static json_t *delete_recording(HdContext *context, GError **error) {
    HdRecording recording;
    return find(context, HD_OPERATION_RECORDING_DELETE, &recording, error) &&
                   hd_recording_delete(context->api->recorder, &recording, error)
               ? hd_deleted(context->id)
               : NULL;
}

static json_t *list_steps(HdContext *context, GError **error) {
    HdRecording recording;
    HdStepFilter filter = {.search = hd_context_parameter(context, "q")};
    if (!find(context, HD_OPERATION_RECORDING_READ, &recording, error) ||
        !hd_context_page_limit(context, &filter.limit, error) ||
        !hd_context_read_cursor(context, &filter.from, error)) {
        return NULL;
    }
    if (filter.search && strlen(filter.search) > SEARCH_MAX_BYTES) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST, "\"q\" may have %d bytes at most",
                     SEARCH_MAX_BYTES);
        return NULL;
    }
    return hd_recording_steps(context->api->recorder, context->actor.identity.id, &recording,
                              filter, error);
}

static bool read_size(const HdContext *context, HdPictureOptions *options, GError **error) {
    const char *text = hd_context_parameter(context, "size");
    if (!text) {
        return true;
    }
    g_auto(GStrv) sides = g_strsplit(text, ",", 2);
    int64_t width, height;
    if (!sides[1] ||
        !g_ascii_string_to_signed(sides[0], 10, 1, HD_PICTURE_MAX_SIDE, &width, NULL) ||
        !g_ascii_string_to_signed(sides[1], 10, 1, HD_PICTURE_MAX_SIDE, &height, NULL)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "\"size\" must be a width and a height from 1 to %d, as in 640,400",
                       HD_PICTURE_MAX_SIDE);
    }
    options->width = (int)width;
    options->height = (int)height;
    return true;
}

static bool read_picture_options(const HdContext *context, HdPictureOptions *options,
                                 GError **error) {
    const char *format = hd_context_parameter(context, "format");
    bool hides_cursor;
    bool ok = (!format || hd_picture_format_parse(format, &options->format, error)) &&
              read_size(context, options, error) &&
              hd_context_read_choice(context, "cursor", "true", "false", &hides_cursor, error);
    options->cursor = ok && !hides_cursor;
    return ok;
}

static json_t *show_picture(HdContext *context, GError **error) {
    HdRecording recording;
    HdPictureOptions options = {0};
    int64_t index = -1;
    bool is_before;
    if (!find(context, HD_OPERATION_RECORDING_READ, &recording, error) ||
        !hd_context_read_number(context, "step", "a step's index", &index, error) ||
        !(index >= 0 || hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"step\" is required")) ||
        !hd_context_read_choice(context, "when", "after", "before", &is_before, error) ||
        !read_picture_options(context, &options, error)) {
        return NULL;
    }
    g_autoptr(GBytes) picture =
        hd_recording_picture(context->api->recorder, context->actor.identity.id, &recording, index,
                             is_before ? HD_BEFORE : HD_AFTER, &options, error);
    g_autofree char *type = g_strconcat("image/", hd_picture_format_name(options.format), NULL);
    return picture ? hd_context_send(context, type, picture) : NULL;
}

typedef struct {
    HdContext *context;
    const char *media_type;
    const char *file_name;
} Download;

static bool send_piece(const void *piece, size_t size, void *data, GError **error) {
    const Download *download = data;
    return hd_context_send_piece(download->context, download->media_type, download->file_name,
                                 piece, size, error);
}

static json_t *export_recording(HdContext *context, GError **error) {
    HdRecording recording;
    bool is_lines;
    if (!find(context, HD_OPERATION_RECORDING_EXPORT, &recording, error) ||
        !hd_context_read_choice(context, "format", "mp4", "jsonl", &is_lines, error)) {
        return NULL;
    }
    g_autofree char *file_name = g_strconcat(recording.id.text, is_lines ? ".jsonl" : ".mp4", NULL);
    Download download = {context, is_lines ? "application/x-ndjson" : "video/mp4", file_name};
    if (hd_recording_export(context->api->recorder, context->actor.identity.id, &recording,
                            is_lines ? HD_EXPORT_JSON_LINES : HD_EXPORT_MP4,
                            (HdExportSink){send_piece, &download}, error) &&
        send_piece(NULL, 0, &download, error)) {
        hd_request_end(context->request);
    }
    return NULL;
}

#define RECORDING "/v1/recordings/{id}"

const HdRoute hd_recording_routes[] = {
    {"GET", "/v1/recordings", HD_OPERATION_RECORDING_READ, list},
    {"GET", RECORDING, HD_OPERATION_RECORDING_READ, show, .flags = HD_ROUTE_AUTHORIZES_ITSELF},
    {"DELETE", RECORDING, HD_OPERATION_RECORDING_DELETE, delete_recording,
     .flags = HD_ROUTE_AUTHORIZES_ITSELF},
    {"GET", RECORDING "/steps", HD_OPERATION_RECORDING_READ, list_steps,
     .flags = HD_ROUTE_AUTHORIZES_ITSELF},
    {"GET", RECORDING "/picture", HD_OPERATION_RECORDING_READ, show_picture,
     .flags = HD_ROUTE_AUTHORIZES_ITSELF},
    {"GET", RECORDING "/export", HD_OPERATION_RECORDING_EXPORT, export_recording,
     .flags = HD_ROUTE_AUTHORIZES_ITSELF},
    {NULL},
};

/* Recordings: their steps, pictures and exports. */
#include "api/route.h"

#include "api/query.h"
#include "recording/export.h"

enum {
    SEARCH_MAX_BYTES = 1024
};

static bool find(HdContext *context, HdRecording *recording, GError **error) {
    HdTarget target = {0};
    if (hd_recording_find(context->api->recorder, context->id, recording)) {
        target = (HdTarget){recording->identity_id.text, recording->desktop_id.text};
    }
    return hd_context_check_target(context, context->route->operation, target, "recording",
                                   context->id, error);
}

static HD_WAITS json_t *list(HdContext *context, GError **error) {
    HdRecordingFilter filter = {.desktop_id = hd_context_parameter(context, "desktop")};
    HdId owner;
    if (!hd_context_page_limit(context, &filter.limit, error) ||
        !hd_context_list_owner(context, &owner, error) ||
        !hd_context_read_cursor(context, &filter.after, error)) {
        return NULL;
    }
    filter.identity_id = *owner.text ? owner.text : NULL;
    g_autofree char *visible_ids = hd_actor_visible_ids(&context->actor, HD_PERMISSION_RECORDINGS);
    filter.visible_ids = visible_ids;
    return hd_recording_list(context->api->recorder, filter);
}

static HD_WAITS json_t *show(HdContext *context, GError **error) {
    HdRecording recording;
    return find(context, &recording, error)
               ? hd_recording_show(context->api->recorder, &recording, error)
               : NULL;
}

static HD_WAITS json_t *delete_recording(HdContext *context, GError **error) {
    HdRecording recording;
    return find(context, &recording, error) &&
                   hd_recording_delete(context->api->recorder, &recording, error)
               ? hd_deleted(context->id)
               : NULL;
}

static HD_WAITS json_t *list_steps(HdContext *context, GError **error) {
    HdRecording recording;
    HdStepFilter filter = {.search = hd_context_parameter(context, "q")};
    if (!find(context, &recording, error) ||
        !hd_context_page_limit(context, &filter.limit, error) ||
        !hd_context_read_cursor(context, &filter.from, error) ||
        !hd_context_read_choice(context, "damaged", "fail", "skip", &filter.skips_damage, error)) {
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

static HD_WAITS json_t *show_picture(HdContext *context, GError **error) {
    HdRecording recording;
    HdPictureOptions options = {0};
    int64_t index = -1;
    bool is_before;
    if (!find(context, &recording, error) ||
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

static HD_WAITS bool send_piece(const void *piece, size_t size, void *data, GError **error) {
    const Download *download = data;
    return hd_context_send_piece(download->context, download->media_type, download->file_name,
                                 piece, size, error);
}

static HD_WAITS json_t *export_recording(HdContext *context, GError **error) {
    HdRecording recording;
    bool is_lines, skips_damage;
    if (!find(context, &recording, error) ||
        !hd_context_read_choice(context, "format", "mp4", "jsonl", &is_lines, error) ||
        !hd_context_read_choice(context, "damaged", "fail", "skip", &skips_damage, error)) {
        return NULL;
    }
    g_autofree char *file_name = g_strconcat(recording.id.text, is_lines ? ".jsonl" : ".mp4", NULL);
    Download download = {context, is_lines ? "application/x-ndjson" : "video/mp4", file_name};
    if (hd_recording_export(context->api->recorder, context->actor.identity.id, &recording,
                            is_lines ? HD_EXPORT_JSON_LINES : HD_EXPORT_MP4, skips_damage,
                            (HdExportSink){send_piece, &download}, error) &&
        send_piece(NULL, 0, &download, error)) {
        hd_request_end(context->request);
    }
    return NULL;
}

#define RECORDING "/v1/recordings/{id}"

#define RECORDING_READ HD_OPERATION("recording.read", RECORDINGS, ANYONE)

// clang-format off
const HdRoute hd_recording_routes[] = {
    {"GET", "/v1/recordings", RECORDING_READ, list,
        "listRecordings", "List recordings, oldest first",
        .query = HD_PARAMETERS({"identity", HD_TYPE_TEXT}, {"desktop", HD_TYPE_TEXT}),
        .page = "Recording", .audit = {.when = HD_RECORD_SPARINGLY}},
    {"GET", RECORDING, RECORDING_READ, show,
        "getRecording", "Show a recording",
        .flags = HD_ROUTE_AUTHORIZES_ITSELF, .reply = HD_REF("Recording"),
        .audit = {.when = HD_RECORD_SPARINGLY}},
    {"DELETE", RECORDING, HD_OPERATION("recording.delete", NOTHING, ADMIN), delete_recording,
        "deleteRecording", "Delete a recording",
        .flags = HD_ROUTE_AUTHORIZES_ITSELF, .reply = HD_REF("Deleted"),
        .audit = {.is_urgent = true}},
    {"GET", RECORDING "/steps", RECORDING_READ, list_steps,
        "listSteps", "List a recording's steps",
        .query = HD_PARAMETERS(
            {"q", HD_TYPE_TEXT, .about = "Only steps that hold this text.",
             .max = SEARCH_MAX_BYTES},
            {"damaged", HD_TYPE_TEXT, .fallback_text = "fail",
             .about = "With `skip`, one step of the kind `damaged` stands for unreadable ones.",
             .schema = HD_JSON({"enum": ["fail", "skip"]})}),
        .flags = HD_ROUTE_AUTHORIZES_ITSELF, .page = "Step",
        .audit = {.when = HD_RECORD_SPARINGLY}},
    {"GET", RECORDING "/picture", RECORDING_READ, show_picture,
        "getStepPicture", "Get the screen before or after a step",
        .query = HD_PARAMETERS(
            {"step", HD_TYPE_INTEGER, HD_IS_REQUIRED},
            {"when", HD_TYPE_TEXT, .fallback_text = "after",
             .schema = HD_JSON({"enum": ["after", "before"]})},
            {"format", HD_TYPE_TEXT, .fallback_text = "jpeg",
             .schema = HD_JSON({"enum": ["jpeg", "png"]})},
            {"size", HD_TYPE_OTHER,
             .schema = HD_JSON({"type": "array", "items": {"type": "integer"},
                                "minItems": 2, "maxItems": 2})},
            {"cursor", HD_TYPE_BOOLEAN, .about = "Draw the pointer.", .fallback = true}),
        .flags = HD_ROUTE_AUTHORIZES_ITSELF,
        .openapi = HD_MEDIA("The picture.", "image/jpeg": {}, "image/png": {}),
        .audit = {.when = HD_RECORD_SPARINGLY}},
    {"GET", RECORDING "/export", HD_OPERATION("recording.export", RECORDINGS, ANYONE),
        export_recording,
        "exportRecording", "Get a recording as a video, or as JSON Lines",
        .query = HD_PARAMETERS(
            {"format", HD_TYPE_TEXT, HD_IS_AUDITED, .fallback_text = "mp4",
             .schema = HD_JSON({"enum": ["mp4", "jsonl"]})},
            {"damaged", HD_TYPE_TEXT, .fallback_text = "fail",
             .about = "With `skip`, what cannot be read is marked and left out.",
             .schema = HD_JSON({"enum": ["fail", "skip"]})}),
        .flags = HD_ROUTE_AUTHORIZES_ITSELF,
        .openapi = HD_MEDIA("The file.", "video/mp4": {}, "application/x-ndjson": {}),
        .audit = {.when = HD_RECORD_ALWAYS}},
    {NULL},
};
// clang-format on

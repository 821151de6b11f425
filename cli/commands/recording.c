/* Recordings: reading, exporting and deleting them. */
#include "cli/client/remote.h"
#include "cli/commands.h"

static bool export_recording(HdCall *call, GError **error) {
    const char *file = hd_call_argument(call, 1);
    const char *format =
        hd_call_option(call, "format", g_str_has_suffix(file, ".jsonl") ? "jsonl" : "mp4");
    if (!g_strv_contains(HD_STRINGS("mp4", "jsonl"), format)) {
        return hd_call_misuse(call, error, "--format takes mp4 or jsonl, not \"%s\"", format);
    }
    g_autoptr(json_t) fields = json_pack("{s:s, s:s*}", "format", format, "damaged",
                                         hd_call_has(call, "skip-damaged") ? "skip" : NULL);
    return hd_remote_download(call, fields, file, error);
}

/* For a table: who did it by name, and the action or the event's fields in one column. */
static void summarize(json_t *step) {
    const json_t *actor = json_object_get(step, "actor");
    /* An agent can sign itself a URL in anyone's name. */
    bool is_agent = g_strcmp0(json_string_value(json_object_get(actor, "kind")), "agent") == 0;
    json_t *holder = is_agent ? NULL : hd_json_get(actor, "holder");
    json_t *action = hd_json_get(step, "action");
    json_t *details = json_object_get(step, "details");
    json_object_del(details, "control");
    json_object_set(step, "who", holder ? holder : json_object_get(actor, "name"));
    json_object_set(step, "what", action ? action : details);
}

static bool list_steps(HdCall *call, GError **error) {
    const char *search = hd_call_option(call, "search", "");
    g_autoptr(json_t) fields = json_object();
    json_t *reply = hd_remote_set_text(call, fields, "q", search, error)
                        ? hd_remote_send(call, fields, NULL, NULL, error)
                        : NULL;
    size_t i;
    json_t *step;
    json_array_foreach (hd_call_has(call, "json") ? NULL : json_object_get(reply, "items"), i,
                        step) {
        summarize(step);
    }
    return hd_remote_print(call, reply);
}

const HdCommand hd_commands_recording[] = {
    {
        .name = "recording list",
        .summary = "List recordings, one for each desktop",
        .options = HD_OPTIONS({"identity", "IDENTITY", "Only this identity's"},
                              {"desktop", "ID", "Only this desktop's"}),
        .examples = HD_STRINGS("hotdesk recording list --identity demo"),
        HD_REMOTE("GET", "/v1/recordings",
                  HD_STRINGS("id", "identity", "name", "started_at", "ended_at", "steps", "bytes")),
    },
    {
        .name = "recording show",
        .summary = "Show a recording",
        .arguments = "RECORDING",
        .examples = HD_STRINGS("hotdesk recording show \"$recording\""),
        HD_REMOTE("GET", "/v1/recordings/{0}"),
    },
    {
        .name = "recording steps",
        .summary = "List what was done, and by whom",
        .arguments = "RECORDING",
        .options = HD_OPTIONS({"search", "TEXT", "Only steps that have this text, in any case"}),
        .examples = HD_STRINGS("hotdesk recording steps \"$recording\" --search 4711"),
        HD_REMOTE_WITH(list_steps, "GET", "/v1/recordings/{0}/steps",
                       HD_STRINGS("index", "time", "kind", "who", "ok", "what")),
    },
    {
        .name = "recording export",
        .summary = "Write a recording as a video, or as JSON Lines with pictures",
        .arguments = "RECORDING FILE",
        .details = "FILE may be - for standard output. It is not encrypted. A video needs ffmpeg\n"
                   "on the service's host.",
        .options = HD_OPTIONS({"format", "NAME", "mp4 or jsonl; mp4 unless FILE ends in .jsonl"},
                              {"skip-damaged", NULL, "Mark what cannot be read, and go on"}),
        .examples = HD_STRINGS("hotdesk recording export \"$recording\" monday.mp4",
                               "hotdesk recording export \"$recording\" steps.jsonl"),
        HD_REMOTE_WITH(export_recording, "GET", "/v1/recordings/{0}/export"),
    },
    {
        .name = "recording delete",
        .summary = "Delete a recording; for the admin only",
        .arguments = "RECORDING",
        .examples = HD_STRINGS("hotdesk recording delete \"$recording\""),
        HD_REMOTE("DELETE", "/v1/recordings/{0}", .note = "Deleted."),
    },
    {NULL},
};

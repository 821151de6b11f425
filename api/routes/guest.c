/* Commands, files and the clipboard. */
#include "api/route.h"

#include "api/command.h"
#include "api/guest_access.h"
#include "api/idempotency.h"
#include "api/query.h"
#include "desktop/guest/files.h"
#include "desktop/guest/guest.h"
#include "session/audit.h"

enum {
    DEFAULT_TIMEOUT_MS = 60000,
    DEFAULT_OUTPUT_BYTES = 1024 * 1024,
    STORED_OUTPUT_BYTES = 16 * 1024, /* of each stream, for a retry */
};

#define MAX_FILE_BYTES ((int64_t)16 * 1024 * 1024 * 1024)

static HD_WAITS json_t *run_command(HdContext *context, bool *has_acted, GError **error) {
    g_auto(HdAskedCommand) exec = {0};
    if (!hd_command_read(context, &exec, error)) {
        return NULL;
    }
    exec.background = hd_context_boolean(context, "background");
    exec.max_output_bytes = hd_context_integer(context, "max_output_bytes");
    bool base64 = hd_context_boolean(context, "base64");
    g_auto(HdUse) use = {0};
    g_auto(HdExecResult) result = {0};
    if (!hd_claim_add(&context->claim, 2 * (size_t)exec.max_output_bytes, error) ||
        !hd_context_reach_guest(context, &use, error)) {
        return NULL;
    }
    *has_acted = true;
    if (!hd_guest_exec(use.machine, &exec, &result, error) ||
        !hd_context_may_go_on(context, error)) {
        return NULL;
    }
    if (exec.background) {
        return json_pack("{s:i, s:n, s:s, s:s}", "pid", result.pid, "exit_code", "stdout", "",
                         "stderr", "");
    }
    context->bulk_bytes = g_bytes_get_size(result.out) + g_bytes_get_size(result.err);
    return json_pack("{s:I, s:o, s:o, s:b, s:b}", "exit_code", (json_int_t)result.exit_code,
                     "stdout", hd_command_output_to_json(result.out, base64), "stderr",
                     hd_command_output_to_json(result.err, base64), "timed_out", result.timed_out,
                     "truncated", result.truncated);
}

/* Cuts where neither a character nor a group of base64 is split. */
static json_t *shorten_output(json_t *reply) {
    json_t *shortened = NULL;
    for (const char *const *name = HD_STRINGS("stdout", "stderr"); *name; name++) {
        const json_t *output = json_object_get(reply, *name);
        if (json_string_length(output) > STORED_OUTPUT_BYTES) {
            const char *text = json_string_value(output);
            const char *end = g_utf8_find_prev_char(text, text + STORED_OUTPUT_BYTES + 1);
            shortened = shortened ? shortened : json_copy(reply);
            json_object_set_new(shortened, *name, json_stringn(text, (size_t)(end - text)));
            json_object_set_new(shortened, "truncated", json_true());
        }
    }
    return shortened ? shortened : json_incref(reply);
}

static HD_WAITS json_t *execute(HdContext *context, GError **error) {
    return hd_context_run_once(context, &(HdIdempotentHandler){run_command, shorten_output}, error);
}

static const char *read_path(const HdContext *context, GError **error) {
    const char *path = hd_request_parameter(context->request, "path");
    if (!path || !*path || g_str_has_suffix(path, "/") || strlen(path) > HD_FILE_PATH_MAX_BYTES) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "\"?path=\" must name a file in the guest, in at most %d bytes",
                     HD_FILE_PATH_MAX_BYTES);
        return NULL;
    }
    return path;
}

static bool check_size(int64_t bytes, GError **error) {
    return bytes <= MAX_FILE_BYTES ||
           hd_fail(error, HD_ERROR_TOO_LARGE, "a file may have 16 GiB at most");
}

static HD_WAITS bool copy_in(HdContext *context, HdGuestFile *file, GError **error) {
    for (int64_t bytes = 0;;) {
        g_autoptr(GBytes) piece =
            hd_context_may_go_on(context, error) ? hd_request_read(context->request, error) : NULL;
        if (!piece || g_bytes_get_size(piece) == 0) {
            return piece != NULL;
        }
        bytes += (int64_t)g_bytes_get_size(piece);
        if (!check_size(bytes, error) || !hd_guest_file_write(file, g_bytes_get_data(piece, NULL),
                                                              g_bytes_get_size(piece), error)) {
            return false;
        }
    }
}

static HD_WAITS json_t *put_file(HdContext *context, GError **error) {
    const char *path = read_path(context, error);
    g_auto(HdUse) use = {0};
    g_autoptr(HdGuestFile) file =
        path && check_size(hd_request_body_bytes(context->request), error) &&
                hd_context_begin_transfer(context, &use, error)
            ? hd_guest_file_create(use.machine, path, error)
            : NULL;
    return file && copy_in(context, file, error) && hd_guest_file_commit(file, error)
               ? json_pack("{s:s, s:I}", "path", path, "bytes",
                           (json_int_t)hd_request_body_bytes(context->request))
               : NULL;
}

/* The first piece is read before the reply begins, so that most failures still get their status. */
static HD_WAITS json_t *get_file(HdContext *context, GError **error) {
    const char *path = read_path(context, error);
    int64_t offset = 0, length = G_MAXINT64;
    if (!path || !hd_context_read_number(context, "offset", "a number of bytes", &offset, error) ||
        !hd_context_read_number(context, "length", "a number of bytes", &length, error)) {
        return NULL;
    }
    g_auto(HdUse) use = {0};
    g_autoptr(HdGuestFile) file = hd_context_begin_transfer(context, &use, error)
                                      ? hd_guest_file_open(use.machine, path, error)
                                      : NULL;
    if (file && offset > 0 && !hd_guest_file_seek(file, offset, error)) {
        return NULL;
    }
    for (int64_t sent = 0; file;) {
        g_autoptr(GBytes) piece =
            sent < length ? hd_guest_file_read(file, error) : g_bytes_new(NULL, 0);
        size_t size = piece ? MIN(g_bytes_get_size(piece), (size_t)(length - sent)) : 0;
        if (!piece || !hd_session_permit(context->session, &context->actor, error) ||
            !check_size(sent + (int64_t)size, error) ||
            !hd_context_send_piece(context, "application/octet-stream", NULL,
                                   g_bytes_get_data(piece, NULL), size, error)) {
            break;
        }
        if (size == 0) {
            hd_request_end(context->request);
            break;
        }
        sent += (int64_t)size;
    }
    return NULL;
}

/* In the queue, so that it keeps its order with the keys that copy and paste. */
static HD_WAITS HdTurn *reach_clipboard(HdContext *context, HdUse *use, GError **error) {
    g_autoptr(HdTurn) turn = hd_session_take_turn(context->session, &context->actor, NULL, error);
    return turn && hd_context_reach_guest(context, use, error) ? g_steal_pointer(&turn) : NULL;
}

static HD_WAITS json_t *get_clipboard(HdContext *context, GError **error) {
    g_auto(HdUse) use = {0};
    g_autoptr(HdTurn) turn = reach_clipboard(context, &use, error);
    g_autofree char *text = turn ? hd_guest_get_clipboard(use.machine, error) : NULL;
    return text ? json_pack("{s:s}", "text", text) : NULL;
}

static HD_WAITS json_t *set_clipboard(HdContext *context, GError **error) {
    const char *text = hd_context_text(context, "text");
    g_auto(HdUse) use = {0};
    g_autoptr(HdTurn) turn = reach_clipboard(context, &use, error);
    return turn && hd_session_set_clipboard(context->session, &use, text, error)
               ? json_pack("{s:I}", "bytes", (json_int_t)strlen(text))
               : NULL;
}

static void audit_clipboard(const HdContext *context, json_t *details) {
    const char *text = hd_context_text(context, "text");
    json_object_update_new(details, hd_session_clipboard_details(context->session, text));
}

#define DESKTOP "/v1/desktops/{desktop}"

// clang-format off
const HdRoute hd_guest_routes[] = {
    {"POST", DESKTOP "/exec", HD_OPERATION("exec", EXEC, ANYONE), execute,
        "exec", "Run a command, and wait for it",
        .fields = HD_PARAMETERS(
            HD_COMMAND_FIELDS,
            {"background", HD_TYPE_BOOLEAN, HD_IS_AUDITED,
             "Reply at once, and discard the output."},
            {"timeout_ms", HD_TYPE_INTEGER, HD_IS_AUDITED, .min = 1, .max = HD_COMMAND_MAX_TIMEOUT_MS,
             .fallback = DEFAULT_TIMEOUT_MS},
            {"max_output_bytes", HD_TYPE_INTEGER, .min = 1,
             .max = (int64_t)HD_EXEC_OUTPUT_MAX_BYTES, .fallback = DEFAULT_OUTPUT_BYTES},
            {"base64", HD_TYPE_BOOLEAN, .about = "`stdin` and both outputs are in base64."},
            HD_IDEMPOTENCY_FIELD),
        .body_name = "Command", .reply = HD_REF("CommandResult"),
        .audit = {.answered = HD_STRINGS("exit_code", "pid", "timed_out", "replayed"),
                  .on_start = hd_command_audit}},
    {"PUT", DESKTOP "/files", HD_OPERATION("file.write", FILES, ANYONE), put_file,
        "putFile", "Write a file in the guest",
        "It takes the old file's place once it is whole. Its directory must exist.",
        .query = HD_PARAMETERS(
            {"path", HD_TYPE_TEXT, HD_IS_REQUIRED | HD_IS_AUDITED,
             "A relative one starts at the home."}),
        .flags = HD_ROUTE_RAW_BODY,
        .reply = HD_JSON({
            "required": {"path": {"type": "string"}, "bytes": {"type": "integer"}}}),
        .openapi = HD_JSON({"requestBody": {"content": {"application/octet-stream": {}}}}),
        .audit = {.answered = HD_STRINGS("bytes")}},
    {"GET", DESKTOP "/files", HD_OPERATION("file.read", FILES, ANYONE), get_file,
        "getFile", "Read a file in the guest, or a part of it",
        .query = HD_PARAMETERS(
            {"path", HD_TYPE_TEXT, HD_IS_REQUIRED | HD_IS_AUDITED,
             "A relative one starts at the home."},
            {"offset", HD_TYPE_INTEGER, .about = "Bytes to skip."},
            {"length", HD_TYPE_INTEGER, .about = "Bytes to read at most."}),
        .openapi = HD_MEDIA("The bytes.", "application/octet-stream": {}),
        .audit = {.when = HD_RECORD_ALWAYS}},
    {"PUT", DESKTOP "/clipboard", HD_OPERATION_CLIPBOARD_WRITE, set_clipboard,
        "setClipboard", "Set the clipboard, to 2 MiB of text at most",
        .fields = HD_PARAMETERS(
            {"text", HD_TYPE_TEXT, HD_IS_REQUIRED, .cap = (int64_t)HD_CLIPBOARD_MAX_BYTES}),
        .body_name = "Clipboard", .reply = HD_JSON({"required": {"bytes": {"type": "integer"}}}),
        .audit = {.on_start = audit_clipboard}},
    {"GET", DESKTOP "/clipboard", HD_OPERATION_CLIPBOARD_READ, get_clipboard,
        "getClipboard", "Read the clipboard",
        .reply = HD_REF("Clipboard"), .audit = {.when = HD_RECORD_ALWAYS}},
    {NULL},
};
// clang-format on

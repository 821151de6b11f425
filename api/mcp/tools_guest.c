/* Tools for files, folders and the clipboard. */
#include "api/mcp/tool.h"

#include "common/base64.h"

#include <inttypes.h>

#define READ_DEFAULT_BYTES 32768
#define READ_MAX_BYTES 65536

static bool read_file_arguments(const json_t *arguments, const char **path, bool *is_base64,
                                GError **error) {
    const char *encoding = "text";
    if (!hd_json_read_string(arguments, "path", SIZE_MAX, path, error) ||
        !hd_json_read_string(arguments, "encoding", SIZE_MAX, &encoding, error)) {
        return false;
    }
    *is_base64 = g_str_equal(encoding, "base64");
    return *is_base64 || g_str_equal(encoding, "text") ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"encoding\" must be text or base64");
}

static HD_WAITS GBytes *fetch(const HdTool *tool, HdToolCall *call, const char *path,
                              int64_t offset, int64_t length, GError **error) {
    g_autofree char *from = g_strdup_printf("%" PRId64, offset);
    g_autofree char *count = g_strdup_printf("%" PRId64, length);
    const HdField *query = HD_FIELDS({"path", path}, {"offset", from}, {"length", count});
    return hd_tool_call_send(call, (HdInnerRequest){tool->method, tool->path, query}, error);
}

static json_t *to_base64(const void *data, size_t size) {
    g_autofree char *text = g_base64_encode(data, size);
    return json_string_nocheck(text);
}

/* How much of it is text: all, or all but a character that the part's end splits. Else -1. */
static gssize measure_text(const char *data, size_t size, bool has_more) {
    const char *end = data;
    if (size == 0 || g_utf8_validate_len(data, size, &end)) {
        return (gssize)size;
    }
    gssize valid = end - data;
    bool is_split = has_more && *end && valid > 0 &&
                    g_utf8_get_char_validated(end, (gssize)size - valid) == (gunichar)-2;
    return is_split ? valid : -1;
}

static HD_WAITS bool read_file(const HdTool *tool, HdToolCall *call, GError **error) {
    const char *path = "";
    bool is_base64;
    int64_t offset = 0, length = READ_DEFAULT_BYTES;
    if (!read_file_arguments(call->arguments, &path, &is_base64, error) ||
        !hd_json_read_int(call->arguments, "offset", 0, (int64_t)1 << 53, &offset, error) ||
        !hd_json_read_int(call->arguments, "length", 1, READ_MAX_BYTES, &length, error)) {
        return false;
    }
    g_autoptr(GBytes) part = fetch(tool, call, path, offset, length + 1, error);
    if (!part) {
        return false;
    }
    const char *data = g_bytes_get_size(part) ? g_bytes_get_data(part, NULL) : "";
    bool has_more = g_bytes_get_size(part) > (size_t)length;
    size_t size = MIN(g_bytes_get_size(part), (size_t)length);
    gssize text_size = is_base64 ? -1 : measure_text(data, size, has_more);
    g_autoptr(json_t) content =
        text_size < 0 ? to_base64(data, size) : json_stringn(data, (size_t)text_size);
    size = text_size < 0 ? size : (size_t)text_size;
    g_autoptr(json_t) summary = json_pack(
        "{s:s, s:I, s:o?}", "encoding", text_size < 0 ? "base64" : "text", "bytes",
        (json_int_t)size, "next_offset", has_more ? json_integer(offset + (int64_t)size) : NULL);
    g_autofree char *heading = hd_json_dump(summary);
    hd_content_add_text(call->result, "%s", heading);
    if (size > 0) {
        hd_content_add_text(call->result, "%s", json_string_value(content));
    }
    return true;
}

static HD_WAITS bool write_file(const HdTool *tool, HdToolCall *call, GError **error) {
    const char *path = "", *text = "";
    bool is_base64;
    if (!read_file_arguments(call->arguments, &path, &is_base64, error) ||
        !hd_json_read_string(call->arguments, "content", SIZE_MAX, &text, error)) {
        return false;
    }
    const json_t *content = json_object_get(call->arguments, "content");
    g_autoptr(GBytes) bytes =
        is_base64 ? hd_base64_decode(text, json_string_length(content), "content", error)
                  : g_bytes_new(text, json_string_length(content));
    HdInnerRequest request = {tool->method, tool->path, HD_FIELDS({"path", path}), bytes};
    return bytes && hd_tool_answer(call, request, NULL, error);
}

static HD_WAITS bool read_folder(const HdTool *tool, HdToolCall *call, GError **error) {
    const char *path = "";
    if (!hd_json_read_string(call->arguments, "path", SIZE_MAX, &path, error)) {
        return false;
    }
    HdInnerRequest request = {tool->method, tool->path, HD_FIELDS({"path", path}),
                              .max_reply_bytes = READ_MAX_BYTES};
    g_autoptr(GBytes) tar = hd_tool_call_send(call, request, error);
    if (tar) {
        g_autoptr(json_t) text = to_base64(g_bytes_get_data(tar, NULL), g_bytes_get_size(tar));
        hd_content_add_text(call->result, "%s", json_string_value(text));
    }
    return tar != NULL;
}

static HD_WAITS bool write_folder(const HdTool *tool, HdToolCall *call, GError **error) {
    json_object_set_new(call->arguments, "encoding", json_string("base64"));
    return write_file(tool, call, error);
}

// clang-format off
#define PATH {"path", HD_SHAPE_TEXT, "On the desktop. A relative one starts at the home.", true}
#define ENCODING(about) {"encoding", HD_SHAPE_CHOICE("text", "base64"), about}

const HdTool hd_guest_tools[] = {
    {"read_file", "Read a file on the desktop, or a part of it. Gives a line about the part, then "
                  "its content: text if it is UTF-8, else base64. If next_offset is not null there "
                  "is more: pass it as offset.",
        HD_TOOL_READS, "GET", HD_DESKTOP_ROUTE "/files", read_file,
        {PATH,
         {"offset", "{\"type\":\"integer\",\"minimum\":0}", "Bytes to skip. Default: 0."},
         {"length", HD_SHAPE_INTEGER(1, READ_MAX_BYTES),
          "Bytes to read at most. Default: " G_STRINGIFY(READ_DEFAULT_BYTES) "."},
         ENCODING("base64 gives that even for text.")}},
    {"write_file", "Create or replace a file on the desktop. Its directory must exist.",
        HD_TOOL_DESTROYS, "PUT", HD_DESKTOP_ROUTE "/files", write_file,
        {PATH, {"content", HD_SHAPE_TEXT, "The whole file.", true},
         ENCODING("Of content: base64 for a binary file. Default: text.")}},
    {"list_directory", "List a folder on the desktop, with each entry's type, size and time.",
        HD_TOOL_READS, "GET", HD_DESKTOP_ROUTE "/directory", hd_tool_list,
        {{"path", HD_SHAPE_TEXT, "Default: the home, where a relative one starts."},
         HD_TOOL_CURSOR_FIELD}},
    {"read_folder", "Get a whole folder as a tar in base64, of up to 64 KiB. For a larger one, "
                    "pack it with exec and use read_file.",
        HD_TOOL_READS, "GET", HD_DESKTOP_ROUTE "/archive", read_folder, {PATH}},
    {"write_folder", "Unpack a tar into a folder on the desktop, which is made if it is missing.",
        HD_TOOL_DESTROYS, "PUT", HD_DESKTOP_ROUTE "/archive", write_folder,
        {PATH, {"content", HD_SHAPE_TEXT, "An uncompressed tar, in base64.", true}}},
    {"get_clipboard", "Read the text on the desktop's clipboard. After ctrl+c, this is the exact "
                      "way to read a field or a table.",
        HD_TOOL_READS, "GET", HD_DESKTOP_ROUTE "/clipboard",
        hd_tool_relay},
    {"set_clipboard", "Put text on the desktop's clipboard, to paste with ctrl+v.",
        HD_TOOL_CHANGES, "PUT", HD_DESKTOP_ROUTE "/clipboard",
        hd_tool_relay, {{"text", HD_SHAPE_TEXT, "It replaces what was there.", true}}},
    {NULL},
};
// clang-format on

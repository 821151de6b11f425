/* What the guest program for Windows reads from the host, which must give the same requests
 * wherever the line cuts it, and the same strings as Jansson where that takes the line too. */
#include "guest/windows/request.h"
#include "tests/fuzz/support.h"

static GString *read_requests(const char *bytes, size_t size, size_t piece_bytes) {
    GString *seen = g_string_new(NULL);
    HdReader reader = {0};
    for (size_t done = 0; done < size; done += piece_bytes) {
        const char *rest = bytes + done;
        size_t count = MIN(piece_bytes, size - done);
        for (HdRequest *request; (request = hd_reader_take(&reader, &rest, &count));) {
            hd_autoclear HdBuffer input = {0};
            const char *text = hd_field_string(request, "text");
            g_string_append_printf(seen, "%d %zu %s\n", hd_field_decode(request, "input", &input),
                                   request->payload.size, text ? text : "");
            hd_reader_free_request(request);
        }
    }
    g_clear_pointer(&reader.incomplete, hd_reader_free_request);
    hd_buffer_clear(&reader.line);
    return seen;
}

static void compare_with_jansson(GBytes *input) {
    g_autoptr(json_t) message = parse_json(input);
    const char *text = json_string_value(json_object_get(message, "text"));
    if (text) {
        g_autoptr(json_t) plain = json_pack("{s:i, s:s}", "id", 1, "text", text);
        g_autofree char *json = json_dumps(plain, JSON_ENSURE_ASCII);
        g_autofree char *line = g_strconcat(json, "\n", NULL);
        g_autoptr(GString) seen = read_requests(line, strlen(line), strlen(line));
        g_autofree char *expected = g_strconcat("1 0 ", text, "\n", NULL);
        g_assert(g_str_equal(seen->str, expected));
    }
}

void fuzz(GBytes *input) {
    g_autoptr(GString) whole = read_requests(DATA_AND_SIZE(input), g_bytes_get_size(input));
    g_autoptr(GString) cut = read_requests(DATA_AND_SIZE(input), 3);
    g_assert(g_string_equal(whole, cut));
    compare_with_jansson(input);
}

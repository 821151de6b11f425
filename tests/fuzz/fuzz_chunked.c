/* A chunked body, which must decode alike wherever the network cuts it. */
#include "api/transport/chunked.h"
#include "tests/fuzz/support.h"

/* Gives the data, the outcome and what follows the body, as one text. */
static GString *decode(const char *bytes, size_t size, size_t piece_bytes) {
    HdChunked body = {0};
    g_autoptr(GString) input = g_string_new(NULL);
    g_autoptr(GByteArray) output = g_byte_array_new();
    GError *error = NULL;
    bool ok = true;
    for (size_t done = 0; ok && done < size; done += piece_bytes) {
        g_string_append_len(input, bytes + done, (gssize)MIN(piece_bytes, size - done));
        ok = check_outcome(hd_chunked_decode(&body, input, output, &error), &error);
        g_assert(!ok || input->len == 0 || hd_chunked_is_done(&body));
    }
    g_assert(output->len <= size);
    GString *result = g_string_new_len((const char *)output->data, output->len);
    g_string_append_printf(result, " %u %d %d ", output->len, ok, ok && hd_chunked_is_done(&body));
    return g_string_append_len(result, input->str, ok ? (gssize)input->len : 0);
}

void fuzz(GBytes *input) {
    g_autoptr(GString) whole = decode(DATA_AND_SIZE(input), g_bytes_get_size(input));
    for (size_t piece_bytes = 1; piece_bytes <= 7; piece_bytes += 6) {
        g_autoptr(GString) cut = decode(DATA_AND_SIZE(input), piece_bytes);
        g_assert(g_string_equal(whole, cut));
    }
}

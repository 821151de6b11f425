/* A program's answer to hotdesk-elements. The first byte says how its values are read. */
#include "guest/elements/message.h"
#include "tests/fuzz/support.h"

void fuzz(GBytes *input) {
    size_t size;
    const char *bytes = g_bytes_get_data(input, &size);
    if (size <= HD_MESSAGE_START_BYTES || hd_message_size(bytes + 1) >= size) {
        return;
    }
    g_autofree char *message = g_memdup2(bytes + 1, hd_message_size(bytes + 1));
    HdAnswer answer = hd_message_read(message);
    g_assert(g_utf8_validate(answer.signature, -1, NULL));
    HdValues values = bytes[0] & 1 ? hd_values_array(&answer.values, bytes[0] & 2) : answer.values;
    while (values.at < values.end) {
        if (bytes[0] & 4) {
            hd_values_begin_struct(&values);
        }
        if (bytes[0] & 8) {
            hd_values_real(&values);
        }
        const char *text = hd_values_text(&values);
        g_assert(!text || g_utf8_validate(text, -1, NULL));
    }
}

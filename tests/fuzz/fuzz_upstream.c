/* The head of the reply that a guest's server gives the proxy. */
#include "api/transport/exchange.h"
#include "api/transport/upstream_head.h"
#include "tests/fuzz/support.h"

void fuzz(GBytes *input) {
    size_t size = hd_head_measure(DATA_AND_SIZE(input));
    if (size == 0) {
        return;
    }
    g_auto(HdUpstreamHead) head = {0};
    GError *error = NULL;
    if (!check_outcome(hd_upstream_head_parse(&head, g_bytes_get_data(input, NULL), size, &error),
                       &error)) {
        return;
    }
    g_assert(head.status >= 100 && head.status <= 599 && head.length_bytes >= HD_UNKNOWN_LENGTH);
    for (const HdField *field = (HdField *)head.headers->data; field->name; field++) {
        g_assert(*field->name && !field->name[strspn(field->name, HD_TOKEN_LETTERS)]);
        g_assert(!strchr(field->value, '\n'));
    }
}

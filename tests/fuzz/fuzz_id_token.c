/* An ID token's header, claims and signature, and then the provider's keys. The first three are
 * encoded here, so that the fuzzer works on their JSON. */
#include "service/sign_on/id_token.h"
#include "tests/fuzz/support.h"

#include <sodium.h>

void fuzz(GBytes *input) {
    g_autoptr(GPtrArray) parts = split_parts(input);
    g_autoptr(GString) token = g_string_new(NULL);
    for (guint i = 0; i + 1 < parts->len; i++) {
        size_t size = 2 * g_bytes_get_size(parts->pdata[i]) + 4;
        g_autofree char *text = g_malloc(size);
        sodium_bin2base64(text, size, DATA_AND_SIZE(parts->pdata[i]),
                          sodium_base64_VARIANT_URLSAFE_NO_PADDING);
        g_string_append_printf(token, "%s%s", i ? "." : "", text);
    }
    g_autoptr(json_t) key_set = parse_json(parts->pdata[parts->len - 1]);
    HdIdTokenRules rules = {key_set, "https://id.example.test", "hotdesk", "n", 1000000};
    GError *error = NULL;
    g_autoptr(json_t) claims = hd_id_token_verify(token->str, &rules, &error);
    if (check_outcome(claims != NULL, &error)) {
        g_assert(json_string_length(json_object_get(claims, "sub")) > 0);
    }
}

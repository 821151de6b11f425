/* The settings of single sign-on. Each grant gives something, and an admin is never limited. */
#include "service/sign_on/config.h"
#include "tests/fuzz/support.h"

void fuzz(GBytes *input) {
    GError *error = NULL;
    g_autoptr(HdSignOnConfig) config = hd_sign_on_config_parse("sign-on.yaml", input, &error);
    check_outcome(config != NULL, &error);
    if (!config) {
        return;
    }
    g_assert(hd_sign_on_is_safe_url(config->issuer));
    g_autoptr(json_t) claim = json_pack("[s, s, i]", "admins", "finance", 1);
    g_autoptr(GArray) grants = hd_sign_on_config_grants(config, claim);
    for (guint i = 0; i < grants->len; i++) {
        HdGrant grant = g_array_index(grants, HdGrant, i);
        g_assert(grant.permissions && *grant.pattern && !strpbrk(grant.pattern, "?["));
        g_assert(!(grant.permissions & HD_PERMISSION_ADMIN) ||
                 g_str_equal(grant.pattern, HD_GRANT_EVERYONE));
    }
}

/* Network rules, and changes to them. Their one spelling must read back as the same. Nothing is
 * resolved or sent. */
#include "desktop/network/policy.h"
#include "desktop/network/rules_change.h"
#include "tests/fuzz/support.h"

void fuzz(GBytes *input) {
    g_autoptr(json_t) written = parse_json(input);
    GError *error = NULL;
    g_autoptr(HdRules) rules = hd_rules_from_json(written, &error);
    if (!check_outcome(rules != NULL, &error)) {
        return;
    }
    g_autoptr(json_t) spelt = hd_rules_to_json(rules);
    g_autoptr(HdRules) again = hd_rules_from_json(spelt, &error);
    g_assert_no_error(error);
    g_autoptr(json_t) spelt_again = hd_rules_to_json(again);
    g_assert(json_equal(spelt, spelt_again));
    HdEndpoint asked = {"erp.example.test", 8000, HD_IPV4(192, 0, 2, 1)};
    HdPath path = {asked, asked};
    g_assert(hd_policy_judge(rules, &path) == hd_policy_judge(again, &path));
    g_autoptr(HdRules) changed = hd_rules_change(rules, written, &error);
    check_outcome(changed != NULL, &error);
}

#include "desktop/network/rules.h"

#include "desktop/network/policy.h"

enum {
    RULE_MAX_BYTES = 300
};

#define refuse(error, ...) hd_fail(error, HD_ERROR_INVALID_REQUEST, __VA_ARGS__)

static bool parse_port(const char *text, uint16_t *port) {
    guint64 number = 0;
    bool ok = g_ascii_string_to_unsigned(text, 10, 1, UINT16_MAX, &number, NULL);
    *port = (uint16_t)number;
    return ok;
}

static bool parse_ports(const char *text, HdRule *rule, GError **error) {
    g_auto(GStrv) ends = g_strsplit(g_str_equal(text, "*") ? "1-65535" : text, "-", 2);
    bool ok = ends[0] && parse_port(ends[0], &rule->first_port) &&
              parse_port(ends[1] ? ends[1] : ends[0], &rule->last_port) &&
              rule->first_port <= rule->last_port;
    return ok || refuse(error, "give a port from 1 to 65535, a range such as 3200-3299, or *");
}

static bool parse_range(const char *text, HdRange *range, GError **error) {
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    guint64 bits = 32;
    if (!hd_ipv4_parse(parts[0], &range->first) ||
        (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, 32, &bits, NULL))) {
        return refuse(error, "write an address as 192.0.2.7, and a range as 192.0.2.0/24");
    }
    range->prefix_bits = (int)bits;
    uint32_t first = range->first & hd_range_mask(*range);
    return first == range->first ||
           refuse(error, "a range begins at its first address: write %s/%d, or leave out /%d",
                  hd_ipv4_format(first).text, range->prefix_bits, range->prefix_bits);
}

static bool parse_host(char *text, HdRule *rule, GError **error) {
    if (strchr(text, '/') || (*text && !text[strspn(text, "0123456789.")])) {
        rule->kind = HD_RULE_RANGE;
        return parse_range(text, &rule->range, error);
    }
    if (g_str_equal(text, "*")) {
        rule->kind = HD_RULE_NAMES_BELOW;
        return true;
    }
    if (g_str_has_suffix(text, ".")) {
        text[strlen(text) - 1] = '\0';
    }
    rule->kind = g_str_has_prefix(text, "*.") ? HD_RULE_NAMES_BELOW : HD_RULE_NAME;
    const char *name = rule->kind == HD_RULE_NAME ? text : text + strlen("*.");
    g_strlcpy(rule->name, name, sizeof rule->name);
    return hd_host_name_is_valid(name) ||
           refuse(error, "write a name as erp.example.com or *.example.com, in ASCII (others in "
                         "their xn-- form), with at most 63 characters a label and 253 in all");
}

static bool parse_rule(const char *text, HdRule *rule, GError **error) {
    *rule = (HdRule){0};
    if (strlen(text) > RULE_MAX_BYTES) {
        return refuse(error, "it is longer than %d bytes", RULE_MAX_BYTES);
    }
    if (strstr(text, "://")) {
        return refuse(error, "write HOST:PORT, such as erp.example.com:443, and not a URL");
    }
    g_autofree char *host = g_ascii_strdown(text, -1);
    char *colon = strchr(host, ':');
    if (!colon) {
        return refuse(error, "write HOST:PORT, such as erp.example.com:443");
    }
    if (strchr(colon + 1, ':')) {
        return refuse(error, "write HOST:PORT with one colon; desktops have no IPv6");
    }
    *colon = '\0';
    return parse_host(host, rule, error) && parse_ports(colon + 1, rule, error);
}

static bool check_reachable(const HdRule *rule, GError **error) {
    if (rule->kind != HD_RULE_RANGE) {
        return true;
    }
    if (hd_range_is_within(rule->range, HD_GUEST_NETWORK)) {
        return refuse(error, "10.0.2.0/24 is the desktop's own network; \"services\" shows it a "
                             "port of the host");
    }
    return !hd_policy_is_unusable(rule->range) ||
           refuse(error, "nothing can be reached there; 0.0.0.0/0 is every public address");
}

static bool read_allow(const json_t *list, GArray *allow, GError **error) {
    if (list && (!json_is_array(list) || json_array_size(list) > HD_RULES_MAX_ALLOW)) {
        return refuse(error,
                      "\"allow\" must be a list of at most %d rules, such as "
                      "[\"erp.example.com:443\"]",
                      HD_RULES_MAX_ALLOW);
    }
    size_t i;
    const json_t *item;
    json_array_foreach (list, i, item) {
        const char *text = json_string_value(item);
        HdRule rule;
        if (!text) {
            return refuse(error, "allow[%zu] must be text, such as \"erp.example.com:443\"", i);
        }
        if (!parse_rule(text, &rule, error) || !check_reachable(&rule, error)) {
            g_autofree char *shown = g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), 80));
            if (json_array_size(list) == 1) {
                g_prefix_error(error, "the rule \"%s\": ", shown);
            } else {
                g_prefix_error(error, "allow[%zu] \"%s\": ", i, shown);
            }
            return false;
        }
        g_array_append_val(allow, rule);
    }
    return true;
}

static bool parse_endpoint(const char *text, HdEndpoint *endpoint, GError **error) {
    HdRule rule;
    if (!parse_rule(text, &rule, error)) {
        return false;
    }
    bool is_address = rule.kind == HD_RULE_RANGE && rule.range.prefix_bits == 32;
    if ((!is_address && rule.kind != HD_RULE_NAME) || rule.first_port != rule.last_port) {
        return refuse(error, "a service has one name or address, and one port");
    }
    *endpoint = (HdEndpoint){.port = rule.first_port, .address = rule.range.first};
    g_strlcpy(endpoint->name, rule.name, sizeof endpoint->name);
    return !is_address || !hd_policy_is_unusable(rule.range) ||
           refuse(error, "nothing can be reached there; the host itself is 127.0.0.1");
}

/* A guest keeps these to itself. */
static bool check_leaves_guest(const HdEndpoint *shown, GError **error) {
    bool stays =
        g_str_equal(shown->name, "localhost") || g_str_has_suffix(shown->name, ".localhost") ||
        shown->address >> 24 == 127 ||
        (hd_range_has(HD_GUEST_NETWORK, shown->address) && shown->address != HD_GATEWAY_ADDRESS);
    return !stays || refuse(error, "in the guest that is its own: the name that the guest is to "
                                   "use comes first, such as erp.internal:8000");
}

static bool read_service(const char *shown, const json_t *target, HdRules *rules, GError **error) {
    HdNetworkService service;
    if (!json_is_string(target)) {
        return refuse(error, "its target must be text, such as \"127.0.0.1:18000\"");
    }
    if (!parse_endpoint(shown, &service.shown, error) ||
        !check_leaves_guest(&service.shown, error)) {
        return false;
    }
    if (!parse_endpoint(json_string_value(target), &service.target, error)) {
        g_prefix_error(error, "its target: ");
        return false;
    }
    if (hd_policy_find_service(rules, &service.shown)) {
        return refuse(error, "it is given twice");
    }
    g_array_append_val(rules->services, service);
    return true;
}

static bool read_services(json_t *object, HdRules *rules, GError **error) {
    if (object && (!json_is_object(object) || json_object_size(object) > HD_RULES_MAX_SERVICES)) {
        return refuse(error,
                      "\"services\" must be an object of at most %d fields, such as "
                      "{\"erp.internal:8000\":\"127.0.0.1:18000\"}",
                      HD_RULES_MAX_SERVICES);
    }
    const char *key;
    const json_t *target;
    json_object_foreach (object, key, target) {
        if (!read_service(key, target, rules, error)) {
            g_autofree char *shown = g_utf8_substring(key, 0, MIN(g_utf8_strlen(key, -1), 80));
            g_prefix_error(error, "the service \"%s\": ", shown);
            return false;
        }
    }
    return true;
}

HdRules *hd_rules_from_json(const json_t *json, GError **error) {
    g_autoptr(HdRules) rules = g_rc_box_new(HdRules);
    rules->allow = g_array_new(FALSE, FALSE, sizeof(HdRule));
    rules->services = g_array_new(FALSE, FALSE, sizeof(HdNetworkService));
    return read_allow(hd_json_get(json, "allow"), rules->allow, error) &&
                   read_services(hd_json_get(json, "services"), rules, error)
               ? g_steal_pointer(&rules)
               : NULL;
}

static json_t *rule_to_json(const HdRule *rule) {
    g_autoptr(GString) text = g_string_new(rule->name);
    if (rule->kind == HD_RULE_NAMES_BELOW) {
        g_string_prepend(text, *rule->name ? "*." : "*");
    } else if (rule->kind == HD_RULE_RANGE) {
        g_string_append(text, hd_ipv4_format(rule->range.first).text);
        if (rule->range.prefix_bits < 32) {
            g_string_append_printf(text, "/%d", rule->range.prefix_bits);
        }
    }
    if (rule->first_port == rule->last_port) {
        return json_sprintf("%s:%d", text->str, rule->first_port);
    }
    return rule->first_port == 1 && rule->last_port == UINT16_MAX
               ? json_sprintf("%s:*", text->str)
               : json_sprintf("%s:%d-%d", text->str, rule->first_port, rule->last_port);
}

static char *format_endpoint(const HdEndpoint *endpoint) {
    HdIpv4Text address = hd_ipv4_format(endpoint->address);
    return g_strdup_printf("%s:%d", *endpoint->name ? endpoint->name : address.text,
                           endpoint->port);
}

json_t *hd_rules_to_json(const HdRules *rules) {
    json_t *allow = json_array();
    for (guint i = 0; i < rules->allow->len; i++) {
        json_array_append_new(allow, rule_to_json(&g_array_index(rules->allow, HdRule, i)));
    }
    json_t *services = json_object();
    for (guint i = 0; i < rules->services->len; i++) {
        const HdNetworkService *service = &g_array_index(rules->services, HdNetworkService, i);
        g_autofree char *shown = format_endpoint(&service->shown);
        g_autofree char *target = format_endpoint(&service->target);
        json_object_set_new(services, shown, json_string(target));
    }
    return json_pack("{s:o, s:o}", "allow", allow, "services", services);
}

HdRules *hd_rules_ref(HdRules *rules) {
    return g_rc_box_acquire(rules);
}

static void rules_clear(void *data) {
    HdRules *rules = data;
    g_array_unref(rules->allow);
    g_array_unref(rules->services);
}

void hd_rules_unref(HdRules *rules) {
    g_rc_box_release_full(rules, rules_clear);
}

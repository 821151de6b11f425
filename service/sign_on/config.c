#include "service/sign_on/config.h"

#include <gio/gio.h>

enum {
    DEFAULT_SESSION_S = 8 * 60 * 60,
    MAX_SESSION_S = 7 * 24 * 60 * 60,
};

bool hd_sign_on_is_safe_url(const char *url) {
    g_autoptr(GUri) uri = url ? g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL) : NULL;
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    if (!host || !*host || g_uri_get_userinfo(uri) || g_uri_get_fragment(uri)) {
        return false;
    }
    g_autoptr(GInetAddress) address = g_inet_address_new_from_string(host);
    bool is_loopback =
        address ? g_inet_address_get_is_loopback(address) : g_str_equal(host, "localhost");
    const char *scheme = g_uri_get_scheme(uri);
    return g_str_equal(scheme, "https") || (is_loopback && g_str_equal(scheme, "http"));
}

static const GPtrArray *read_list(const HdYaml *map, const char *key, GError **error) {
    const HdYaml *list = hd_yaml_get(map, key);
    return hd_yaml_require(map, key, error) && hd_yaml_expect(list, HD_YAML_LIST, error) &&
                   (list->children->len > 0 || hd_yaml_fail(list, error, "'%s' is empty", key))
               ? list->children
               : NULL;
}

static bool read_permissions(const HdYaml *group, HdPermissions *permissions, GError **error) {
    const GPtrArray *names = read_list(group, "permissions", error);
    if (!names) {
        return false;
    }
    g_autoptr(json_t) object = json_pack("{s:[]}", "permissions");
    for (guint i = 0; i < names->len; i++) {
        const HdYaml *name = names->pdata[i];
        json_array_append_new(json_object_get(object, "permissions"),
                              json_string(name->text ? name->text : ""));
    }
    g_autoptr(GError) mistake = NULL;
    return hd_permissions_read(object, permissions, &mistake) ||
           hd_yaml_fail(hd_yaml_get(group, "permissions"), error, "%s", mistake->message);
}

static bool read_group(const HdYaml *group, GArray *grants, GError **error) {
    HdGrant grant = {HD_GRANT_EVERYONE};
    if (!hd_yaml_allow(group, HD_STRINGS("permissions", "identities"), error) ||
        !read_permissions(group, &grant.permissions, error)) {
        return false;
    }
    if (grant.permissions & HD_PERMISSION_ADMIN) {
        g_array_append_val(grants, grant);
        return !hd_yaml_get(group, "identities") ||
               hd_yaml_fail(group, error, "an admin reaches every identity: remove 'identities'");
    }
    const GPtrArray *patterns = read_list(group, "identities", error);
    for (guint i = 0; patterns && i < patterns->len; i++) {
        const HdYaml *pattern = patterns->pdata[i];
        if (!hd_yaml_match(pattern, "[A-Za-z0-9._@*-]{1,64}",
                           "an identity's name, in which * stands for any text", error)) {
            return false;
        }
        grant.pattern = pattern->text;
        g_array_append_val(grants, grant);
    }
    return patterns != NULL;
}

static bool read_groups(HdSignOnConfig *config, GError **error) {
    const HdYaml *groups = hd_yaml_get(config->root, "groups");
    bool ok = hd_yaml_expect(groups, HD_YAML_MAP, error);
    for (guint i = 0; ok && i < groups->children->len; i++) {
        const HdYaml *group = groups->children->pdata[i];
        GArray *grants = g_array_new(FALSE, FALSE, sizeof(HdGrant));
        g_hash_table_insert(config->groups, group->key, grants);
        ok = read_group(group, grants, error);
    }
    return ok;
}

static bool read_line(const HdYaml *root, const char *key, const char **value, GError **error) {
    return hd_yaml_read_text(root, key, "[^[:cntrl:]]{1,1024}",
                             "one line of up to 1,024 characters", value, error);
}

static bool read_settings(HdSignOnConfig *config, GError **error) {
    const HdYaml *root = config->root;
    return hd_yaml_allow(root,
                         HD_STRINGS("issuer", "client_id", "client_secret_file", "label", "scopes",
                                    "name_claim", "groups_claim", "session_seconds", "groups"),
                         error) &&
           hd_yaml_require(root, "issuer", error) && hd_yaml_require(root, "client_id", error) &&
           hd_yaml_require(root, "groups", error) &&
           read_line(root, "issuer", &config->issuer, error) &&
           (hd_sign_on_is_safe_url(config->issuer) ||
            hd_yaml_fail(hd_yaml_get(root, "issuer"), error,
                         "'issuer' must be an https URL; http is allowed only on loopback")) &&
           read_line(root, "client_id", &config->client_id, error) &&
           read_line(root, "client_secret_file", &config->client_secret_file, error) &&
           read_line(root, "label", &config->label, error) &&
           read_line(root, "name_claim", &config->name_claim, error) &&
           read_line(root, "groups_claim", &config->groups_claim, error) &&
           read_line(root, "scopes", &config->scopes, error) &&
           hd_yaml_read_text(root, "scopes", "(?:[!-~]+ )*openid(?: [!-~]+)*",
                             "words with spaces between them, one of which is openid",
                             &config->scopes, error) &&
           hd_yaml_read_int(root, "session_seconds", 1, MAX_SESSION_S, &config->session_s, error);
}

HdSignOnConfig *hd_sign_on_config_parse(const char *file_name, GBytes *text, GError **error) {
    g_autoptr(HdSignOnConfig) config = g_new(HdSignOnConfig, 1);
    *config = (HdSignOnConfig){
        hd_yaml_parse(file_name, text, error),
        .label = "single sign-on",
        .scopes = "openid email profile",
        .name_claim = "email",
        .groups_claim = "groups",
        .session_s = DEFAULT_SESSION_S,
        .groups =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref),
    };
    return config->root && read_settings(config, error) && read_groups(config, error)
               ? g_steal_pointer(&config)
               : NULL;
}

void hd_sign_on_config_free(HdSignOnConfig *config) {
    g_hash_table_unref(config->groups);
    g_clear_pointer(&config->root, hd_yaml_free);
    g_free(config);
}

static void add_grants(const HdSignOnConfig *config, const json_t *group, GArray *grants) {
    const GArray *given = json_is_string(group)
                              ? g_hash_table_lookup(config->groups, json_string_value(group))
                              : NULL;
    if (given) {
        g_array_append_vals(grants, given->data, given->len);
    }
}

GArray *hd_sign_on_config_grants(const HdSignOnConfig *config, const json_t *claim) {
    GArray *grants = g_array_new(FALSE, FALSE, sizeof(HdGrant));
    add_grants(config, claim, grants);
    for (size_t i = 0; i < json_array_size(claim); i++) {
        add_grants(config, json_array_get(claim, i), grants);
    }
    return grants;
}

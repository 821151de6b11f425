#include "desktop/network/rules_change.h"

enum {
    MAX_CHANGES = HD_RULES_MAX_ALLOW + HD_RULES_MAX_SERVICES
};

/* Both are as hd_rules_to_json gives them, and `one` holds a single rule or service. */
typedef bool (*Edit)(json_t *all, const json_t *one, GError **error);

static json_t *spell(const char *text, GError **error) {
    g_auto(GStrv) sides = g_strsplit(text, "=", 2);
    g_autoptr(json_t) written = strchr(text, '=')
                                    ? json_pack("{s:{s:s}}", "services", sides[0], sides[1])
                                    : json_pack("{s:[s]}", "allow", text);
    g_autoptr(HdRules) rules = hd_rules_from_json(written, error);
    return rules ? hd_rules_to_json(rules) : NULL;
}

/* The size of the list if it is not there. */
static size_t position_of(const json_t *list, const json_t *rule) {
    size_t i = 0;
    while (i < json_array_size(list) && !json_equal(json_array_get(list, i), rule)) {
        i++;
    }
    return i;
}

static bool add_one(json_t *all, const json_t *one, GError **error) {
    json_t *allow = json_object_get(all, "allow"), *services = json_object_get(all, "services");
    json_t *rule = json_array_get(json_object_get(one, "allow"), 0), *target;
    if (rule && position_of(allow, rule) == json_array_size(allow)) {
        json_array_append(allow, rule);
    }
    const char *shown;
    json_object_foreach (json_object_get(one, "services"), shown, target) {
        const json_t *present = json_object_get(services, shown);
        if (present && !json_equal(present, target)) {
            return hd_fail(error, HD_ERROR_CONFLICT,
                           "the service %s already leads to %s: remove that first", shown,
                           json_string_value(present));
        }
        json_object_set(services, shown, target);
    }
    return (json_array_size(allow) <= HD_RULES_MAX_ALLOW &&
            json_object_size(services) <= HD_RULES_MAX_SERVICES) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "there is room for %d rules and %d services: remove some first",
                   HD_RULES_MAX_ALLOW, HD_RULES_MAX_SERVICES);
}

/* A misspelt removal must not look as if it had closed something. */
static bool remove_one(json_t *all, const json_t *one, GError **error) {
    json_t *allow = json_object_get(all, "allow"), *services = json_object_get(all, "services");
    json_t *rule = json_array_get(json_object_get(one, "allow"), 0), *target;
    if (rule && position_of(allow, rule) == json_array_size(allow)) {
        return hd_fail(error, HD_ERROR_NOT_FOUND, "there is no rule %s%s", json_string_value(rule),
                       json_object_get(services, json_string_value(rule))
                           ? ": name a service with its target, as NAME:PORT=ADDRESS:PORT"
                           : "");
    }
    while (rule && json_array_remove(allow, position_of(allow, rule)) == 0) {
        /* Rules that were set all at once may repeat. */
    }
    const char *shown;
    json_object_foreach (json_object_get(one, "services"), shown, target) {
        if (!json_equal(json_object_get(services, shown), target)) {
            return hd_fail(error, HD_ERROR_NOT_FOUND, "there is no service %s that leads to %s",
                           shown, json_string_value(target));
        }
        json_object_del(services, shown);
    }
    return true;
}

static bool edit_each(json_t *all, const json_t *change, const char *field, Edit edit,
                      GError **error) {
    const json_t *list = hd_json_get(change, field);
    bool is_list = !list || (json_is_array(list) && json_array_size(list) <= MAX_CHANGES);
    for (size_t i = 0; is_list && i < json_array_size(list); i++) {
        const char *text = json_string_value(json_array_get(list, i));
        g_autoptr(json_t) one = text ? spell(text, error) : NULL;
        if (text && (!one || !edit(all, one, error))) {
            return false;
        }
        is_list = text != NULL;
    }
    return is_list || hd_fail(error, HD_ERROR_INVALID_REQUEST,
                              "\"%s\" must be a list of at most %d rules, such as "
                              "[\"erp.example.com:443\"]",
                              field, MAX_CHANGES);
}

HdRules *hd_rules_change(const HdRules *rules, const json_t *change, GError **error) {
    g_autoptr(json_t) all = hd_rules_to_json(rules);
    return edit_each(all, change, "remove", remove_one, error) &&
                   edit_each(all, change, "add", add_one, error)
               ? hd_rules_from_json(all, error)
               : NULL;
}

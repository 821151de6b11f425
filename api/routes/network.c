/* What the desktops of an identity, or one desktop, may reach. */
#include "api/route.h"

#include "desktop/network/rules_change.h"
#include "provisioner/network.h"

static json_t *show_identity(HdContext *context, GError **error) {
    HdProvisioner *provisioner = context->api->provisioner;
    const char *id = context->identity.id.text;
    json_t *exceptions = json_array();
    const GPtrArray *desktops = hd_provisioner_desktops(provisioner);
    for (guint i = 0; i < desktops->len; i++) {
        const HdDesktopRecord *record = hd_desktop_record(desktops->pdata[i]);
        bool is_own = false;
        if (g_str_equal(record->identity_id.text, id)) {
            hd_rules_unref(hd_network_rules_get(provisioner, id, record->id.text, &is_own));
        }
        if (is_own) {
            json_array_append_new(exceptions, json_string(record->id.text));
        }
    }
    g_autoptr(HdRules) rules = hd_network_rules_get(provisioner, id, NULL, NULL);
    json_t *json = hd_rules_to_json(rules);
    json_object_set_new(json, "desktops_with_own_rules", exceptions);
    return json;
}

/* Nothing waits between this and the storing of what it gives, so no other change is lost. */
static HdRules *read_rules(const HdContext *context, const char *identity_id,
                           const char *desktop_id, GError **error) {
    if (g_str_equal(context->route->method, "PUT")) {
        return hd_rules_from_json(context->body, error);
    }
    if (!json_array_size(json_object_get(context->body, "add")) &&
        !json_array_size(json_object_get(context->body, "remove"))) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "give a list of rules in \"add\" or \"remove\"");
        return NULL;
    }
    g_autoptr(HdRules) present =
        hd_network_rules_get(context->api->provisioner, identity_id, desktop_id, NULL);
    return hd_rules_change(present, context->body, error);
}

static HD_WAITS json_t *set_identity(HdContext *context, GError **error) {
    g_autoptr(HdRules) rules = read_rules(context, context->identity.id.text, NULL, error);
    return rules && hd_network_rules_set(context->api->provisioner, context->identity.id.text, NULL,
                                         rules, error)
               ? show_identity(context, error)
               : NULL;
}

static json_t *show_desktop(HdContext *context, GError **error) {
    const HdDesktopRecord *record = hd_desktop_record(context->desktop);
    bool is_own = false;
    g_autoptr(HdRules) rules = hd_network_rules_get(
        context->api->provisioner, record->identity_id.text, record->id.text, &is_own);
    json_t *json = hd_rules_to_json(rules);
    json_object_set_new(json, "source", json_string(is_own ? "desktop" : "identity"));
    json_object_set_new(json, "last_sent_at",
                        hd_json_time(hd_network_sent_ms(hd_desktop_network(context->desktop))));
    return json;
}

static HD_WAITS json_t *replace_own(HdContext *context, HdRules *rules, GError **error) {
    const HdDesktopRecord *record = hd_desktop_record(context->desktop);
    return hd_network_rules_set(context->api->provisioner, record->identity_id.text,
                                record->id.text, rules, error)
               ? show_desktop(context, error)
               : NULL;
}

static HD_WAITS json_t *set_desktop(HdContext *context, GError **error) {
    g_autoptr(HdRules) rules = read_rules(context, hd_desktop_owner_id(context->desktop),
                                          hd_desktop_id(context->desktop), error);
    return rules ? replace_own(context, rules, error) : NULL;
}

static HD_WAITS json_t *inherit(HdContext *context, GError **error) {
    return replace_own(context, NULL, error);
}

#define OF_IDENTITY "/v1/identities/{identity}/network"
#define OF_DESKTOP "/v1/desktops/{desktop}/network"

#define NETWORK_GET HD_OPERATION("network.get", VIEW, ANYONE)
#define NETWORK_SET HD_OPERATION("network.set", NOTHING, ADMIN)

// clang-format off
/* hd_rules_from_json checks them. */
static const HdParameter rules_fields[] = {
    {"allow", HD_TYPE_OTHER, HD_IS_AUDITED,
     .schema = HD_JSON({"type": "array", "items": {"type": "string"},
                        "examples": [["erp.example.test:8000", "192.0.2.0/24:3200-3299"]]})},
    {"services", HD_TYPE_OTHER, HD_IS_AUDITED,
     "Addresses of the host's, each shown to the guest under a name.",
     .schema = HD_JSON({"type": "object", "additionalProperties": {"type": "string"},
                        "examples": [{"erp.internal:8000": "127.0.0.1:18000"}]})},
    {NULL},
};

/* hd_rules_change checks them. */
static const HdParameter change_fields[] = {
    {"add", HD_TYPE_OTHER, HD_IS_AUDITED, "Rules, and services as `NAME:PORT=ADDRESS:PORT`.",
     .schema = HD_JSON({"type": "array", "items": {"type": "string"},
                        "examples": [["*.example.test:443", "erp.internal:80=127.0.0.1:8000"]]})},
    {"remove", HD_TYPE_OTHER, HD_IS_AUDITED, "The same. One that is not there is `not_found`.",
     .schema = HD_JSON({"type": "array", "items": {"type": "string"}})},
    {NULL},
};

const HdRoute hd_network_routes[] = {
    {"GET", OF_IDENTITY, NETWORK_GET, show_identity,
        "getIdentityNetwork", "Show what an identity's desktops may reach",
        .reply = HD_REF("IdentityNetwork")},
    {"PUT", OF_IDENTITY, NETWORK_SET, set_identity,
        "setIdentityNetwork", "Set what an identity's desktops may reach",
        .fields = rules_fields, .body_name = "NetworkRules", .reply = HD_REF("IdentityNetwork"),
        .audit = {.answered = HD_STRINGS("source"), .is_urgent = true}},
    {"PATCH", OF_IDENTITY, NETWORK_SET, set_identity,
        "changeIdentityNetwork", "Add and remove single rules of an identity",
        .fields = change_fields, .body_name = "NetworkChange", .reply = HD_REF("IdentityNetwork"),
        .audit = {.is_urgent = true}},
    {"GET", OF_DESKTOP, NETWORK_GET, show_desktop,
        "getDesktopNetwork", "Show what a desktop may reach",
        .reply = HD_REF("DesktopNetwork")},
    {"PUT", OF_DESKTOP, NETWORK_SET, set_desktop,
        "setDesktopNetwork", "Give a desktop rules of its own, in place of its identity's",
        .fields = rules_fields, .body_name = "NetworkRules", .reply = HD_REF("DesktopNetwork"),
        .audit = {.answered = HD_STRINGS("source"), .is_urgent = true}},
    {"PATCH", OF_DESKTOP, NETWORK_SET, set_desktop,
        "changeDesktopNetwork", "Add and remove single rules of a desktop",
        "One that followed its identity starts from a copy of those rules, and follows no longer.",
        .fields = change_fields, .body_name = "NetworkChange", .reply = HD_REF("DesktopNetwork"),
        .audit = {.answered = HD_STRINGS("source"), .is_urgent = true}},
    {"DELETE", OF_DESKTOP, NETWORK_SET, inherit,
        "resetDesktopNetwork", "Put a desktop back under its identity's rules",
        .reply = HD_REF("DesktopNetwork"),
        .audit = {.answered = HD_STRINGS("source"), .is_urgent = true}},
    {NULL},
};
// clang-format on

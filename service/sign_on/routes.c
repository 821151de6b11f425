/* Signing in through the provider. Signing out is revoking the session's key. */
#include "api/route.h"

#include "service/sign_on/sign_on.h"

enum {
    BODY_MAX_BYTES = 32 * 1024,
    FIELD_MAX_BYTES = 8 * 1024,
};

static json_t *show(HdContext *context, GError **error) {
    const HdSignOn *sign_on = context->api->sign_on;
    return json_pack("{s:s?}", "label", sign_on ? hd_sign_on_config(sign_on)->label : NULL);
}

static bool check_set_up(const HdContext *context, GError **error) {
    return context->api->sign_on ||
           hd_fail(error, HD_ERROR_NOT_FOUND,
                   "this service has no single sign-on: serve with --sign-on, or use a token");
}

static HD_WAITS json_t *start(HdContext *context, GError **error) {
    HdAddress address;
    if (!check_set_up(context, error) ||
        !hd_address_of(context->api->public_address, context->request, &address, error)) {
        return NULL;
    }
    g_autofree char *console = hd_address_url(&address, "http", "/");
    return hd_sign_on_start(context->api->sign_on, console,
                            hd_context_boolean(context, "reauthenticate"), error);
}

/* The audit record is to say who did what, so the name must be one that the provider vouches for.
 */
static char *name_of(const HdSignOnConfig *config, const json_t *claims, GError **error) {
    const char *claim = json_string_value(json_object_get(claims, config->name_claim));
    if (!claim || !*claim) {
        hd_error_set(error, HD_ERROR_FORBIDDEN,
                     "the provider gave no claim \"%s\" to name you by: an admin must check "
                     "name_claim and scopes",
                     config->name_claim);
        return NULL;
    }
    if (g_str_equal(config->name_claim, "email") &&
        json_is_false(json_object_get(claims, "email_verified"))) {
        hd_error_set(error, HD_ERROR_FORBIDDEN, "the provider has not verified your email address");
        return NULL;
    }
    g_autofree char *ascii = g_str_to_ascii(claim, "C");
    char *name = g_strcanon(g_strndup(ascii, HD_NAME_MAX_BYTES),
                            G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._@-", '_');
    name[0] = g_ascii_isalnum(name[0]) ? name[0] : 'x';
    return name;
}

static bool record(HdContext *context, const HdLogin *login, const HdNewKey *key, GError **error) {
    HdApi *api = context->api;
    HdActor actor;
    if (!hd_actor_from_token(api->identities, key->token, key->key.created_ms, &actor, error)) {
        return false;
    }
    g_autoptr(json_t) details =
        json_pack("{s:s, s:s, s:s, s:o, s:o}", "address", hd_request_peer(context->request),
                  "issuer", login->issuer, "subject", login->subject, "expires_at",
                  hd_json_time(login->expires_ms), "grants", hd_login_grants_to_json(&actor));
    /* It is urgent because an admin must be able to come in and free a full disk. */
    HdAuditEntry entry = {&actor, context->route->operation.name, .details = details,
                          .is_urgent = true};
    return hd_audit_add(api->audit, &entry, error);
}

static HD_WAITS json_t *admit(HdContext *context, const json_t *claims, GError **error) {
    HdApi *api = context->api;
    const HdSignOnConfig *config = hd_sign_on_config(api->sign_on);
    g_autofree char *name = name_of(config, claims, error);
    if (!name) {
        return NULL;
    }
    const json_t *groups = hd_json_get(claims, config->groups_claim);
    g_autoptr(GArray) grants = hd_sign_on_config_grants(config, groups);
    if (!groups) {
        hd_error_set(error, HD_ERROR_FORBIDDEN,
                     "the provider named no groups for %s: an admin must check that it sends the "
                     "claim \"%s\"",
                     name, config->groups_claim);
        return NULL;
    }
    if (grants->len == 0) {
        hd_error_set(error, HD_ERROR_FORBIDDEN,
                     "the account %s is in no group that may use Hotdesk: ask an admin", name);
        return NULL;
    }
    int64_t now_ms = hd_clock_now_ms();
    HdLogin login = {config->issuer, json_string_value(json_object_get(claims, "sub")), name,
                     grants, now_ms + (int64_t)config->session_s * 1000};
    HdNewKey key;
    return hd_login_create(api->identities, &login, now_ms, &key, error) &&
                   record(context, &login, &key, error) && hd_database_sync(api->database, error)
               ? json_pack("{s:s, s:s, s:o}", "token", key.token, "key_id", key.key.id.text,
                           "expires_at", hd_json_time(login.expires_ms))
               : NULL;
}

static HD_WAITS json_t *finish(HdContext *context, GError **error) {
    g_autoptr(json_t) claims =
        check_set_up(context, error)
            ? hd_sign_on_finish(context->api->sign_on, hd_context_text(context, "ticket"),
                                hd_context_text(context, "state"), hd_context_text(context, "code"),
                                error)
            : NULL;
    return claims ? admit(context, claims, error) : NULL;
}

// clang-format off
#define FOR_STRANGERS \
    .flags = HD_ROUTE_OPEN, .max_body_bytes = BODY_MAX_BYTES, .audit = {.when = HD_RECORD_NEVER}, \
    .openapi = HD_JSON({"security": []})

const HdRoute hd_sign_on_routes[] = {
    {"GET", "/v1/sign-on", HD_OPERATION("sign_on.get", NOTHING, ANYONE), show,
        "getSignOn", "Tell whether there is single sign-on",
        .reply = HD_JSON({
            "required": {
                "label": {
                    "type": ["string", "null"],
                    "description": "What people call the provider. Null if there is none."}}}),
        FOR_STRANGERS},
    {"POST", "/v1/sign-on/start", HD_OPERATION("sign_on.start", NOTHING, ANYONE), start,
        "startSignOn", "Begin to sign in through the provider",
        "The provider sends the browser back to the console, with `code` and `state` in the query.",
        .fields = HD_PARAMETERS(
            {"reauthenticate", HD_TYPE_BOOLEAN,
             .about = "Have the provider ask who it is, even if it remembers."}),
        .reply = HD_JSON({
            "required": {
                "url": {"type": "string", "description": "Where to send the browser."},
                "ticket": {"type": "string", "description": "To keep for the second step."}}}),
        FOR_STRANGERS},
    {"POST", "/v1/sign-on/finish", HD_OPERATION("sign_on.finish", NOTHING, ANYONE), finish,
        "finishSignOn", "Trade the provider's answer for a session",
        "A session is a short-lived key. Revoke it to sign out.",
        .fields = HD_PARAMETERS(
            {"ticket", HD_TYPE_TEXT, HD_IS_REQUIRED, .max = FIELD_MAX_BYTES},
            {"state", HD_TYPE_TEXT, HD_IS_REQUIRED, .max = FIELD_MAX_BYTES},
            {"code", HD_TYPE_TEXT, HD_IS_REQUIRED, .max = FIELD_MAX_BYTES}),
        .status = 201,
        .reply = HD_JSON({
            "required": {
                "token": {"type": "string"},
                "key_id": {"type": "string"},
                "expires_at": {"$ref": "Time"}}}),
        FOR_STRANGERS},
    {NULL},
};
// clang-format on

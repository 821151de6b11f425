/* An identity's secrets. No route gives a value back. */
#include "api/route.h"

#include "identity/secret.h"

#define BODY_MAX_BYTES ((size_t)64 * 1024)

/* The usual errors for a body quote from it. */
static HD_WAITS json_t *read_body(HdContext *context, GError **error) {
    g_autoptr(GBytes) text = hd_request_read_all(context->request, BODY_MAX_BYTES, error);
    if (!text ||
        !hd_actor_check(context->api->identities, &context->actor, hd_clock_now_ms(), error)) {
        return NULL;
    }
    g_autoptr(json_t) body =
        hd_json_parse(g_bytes_get_data(text, NULL), g_bytes_get_size(text), NULL);
    if (!body || !hd_parameters_allow(context->route->fields, body, NULL)) {
        hd_error_set(error, body ? HD_ERROR_INVALID_REQUEST : HD_ERROR_INVALID_JSON,
                     "the body must be a JSON object with \"value\" or \"totp_seed\", and no other "
                     "fields than \"window\" and \"window_class\"");
        return NULL;
    }
    return g_steal_pointer(&body);
}

/* An empty one is refused, as it may be an unset variable and would allow every window. */
static bool check_pattern(const json_t *body, const char *field, GError **error) {
    const char *text = json_string_value(json_object_get(body, field));
    return !text || *text ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "\"%s\" must not be empty: leave it out to allow any window", field);
}

static bool read_secret(const HdContext *context, HdSecret *secret, const char **value,
                        GError **error) {
    bool is_totp = hd_json_get(context->body, "totp_seed") != NULL;
    if (is_totp == (hd_json_get(context->body, "value") != NULL)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST, "give either \"value\" or \"totp_seed\"");
    }
    if (!hd_context_check_fields(context, error)) {
        return false;
    }
    secret->kind = is_totp ? HD_SECRET_TOTP : HD_SECRET_VALUE;
    *value = hd_context_text(context, is_totp ? "totp_seed" : "value");
    const char *window = hd_context_text(context, "window");
    const char *window_class = hd_context_text(context, "window_class");
    g_strlcpy(secret->window, window ? window : "", sizeof secret->window);
    g_strlcpy(secret->window_class, window_class ? window_class : "", sizeof secret->window_class);
    return true;
}

static HD_WAITS json_t *set_secret(HdContext *context, GError **error) {
    HdSecret secret = {.updated_ms = hd_clock_now_ms()};
    const char *value = NULL;
    g_strlcpy(secret.name, context->id, sizeof secret.name);
    context->body = read_body(context, error);
    return context->body && hd_name_check(context->id, "secret name", error) &&
                   read_secret(context, &secret, &value, error) &&
                   hd_secret_set(context->api->identities, context->identity.id.text, &secret,
                                 value, error) &&
                   hd_database_sync(context->api->database, error)
               ? hd_secret_to_json(&secret)
               : NULL;
}

static json_t *list_secrets(HdContext *context, GError **error) {
    int limit;
    return hd_context_page_limit(context, &limit, error)
               ? hd_secret_list(context->api->identities, context->identity.id.text, limit,
                                hd_request_parameter(context->request, "cursor"))
               : NULL;
}

static HD_WAITS json_t *delete_secret(HdContext *context, GError **error) {
    return hd_secret_delete(context->api->identities, context->identity.id.text, context->id,
                            error) &&
                   hd_database_sync(context->api->database, error)
               ? hd_deleted(context->id)
               : NULL;
}

// clang-format off
#define WRITE_ONLY HD_JSON({"writeOnly": true})

const HdRoute hd_secret_routes[] = {
    {"PUT", "/v1/identities/{identity}/secrets/{id}", HD_OPERATION("secret.set", NOTHING, ADMIN),
        set_secret,
        "setSecret", "Store a password or a TOTP seed, which no route gives back",
        .fields = HD_PARAMETERS(
            {"value", HD_TYPE_TEXT, .max = HD_SECRET_MAX_BYTES, .schema = WRITE_ONLY},
            {"totp_seed", HD_TYPE_TEXT, .cap = HD_SECRET_MAX_BYTES, .schema = WRITE_ONLY,
             .about = "In place of a value. Base32, or an `otpauth://totp/` URI."},
            {"window", HD_TYPE_TEXT, .cap = HD_SECRET_WINDOW_MAX_BYTES, .check = check_pattern,
             .about = "The whole title of the window for it. `*` is anything."},
            {"window_class", HD_TYPE_TEXT, .cap = HD_SECRET_WINDOW_MAX_BYTES,
             .check = check_pattern, .about = "The same for the window's class."}),
        .flags = HD_ROUTE_RAW_BODY, .reply = HD_REF("Secret"),
        .published_path = "/v1/identities/{name}/secrets/{key}",
        .audit = {.answered = HD_STRINGS("kind", "window", "window_class")}},
    {"GET", "/v1/identities/{identity}/secrets", HD_OPERATION("secret.list", SECRETS, SELF),
        list_secrets,
        "listSecrets", "List an identity's secrets, without their values",
        .page = "Secret"},
    {"DELETE", "/v1/identities/{identity}/secrets/{id}",
        HD_OPERATION("secret.delete", NOTHING, ADMIN), delete_secret,
        "deleteSecret", "Delete a secret",
        .reply = HD_REF("Deleted"), .published_path = "/v1/identities/{name}/secrets/{key}",
        .audit = {.is_urgent = true}},
    {NULL},
};
// clang-format on

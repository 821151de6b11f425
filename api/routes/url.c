/* Issuing and revoking pre-signed URLs. */
#include "api/route.h"

#include "api/query.h"
#include "identity/url.h"
#include "identity/url_list.h"
#include "session/connections.h"

static json_t *link_to(const HdAddress *address, const char *scheme, const char *start,
                       const char *id, const char *middle, const char *query) {
    g_autofree char *path = g_strconcat(start, id, middle, query, NULL);
    g_autofree char *url = hd_address_url(address, scheme, path);
    return json_string(url);
}

static bool check_scope(const json_t *body, const char *name, GError **error) {
    HdScope scope;
    return hd_scope_parse(json_string_value(json_object_get(body, name)), &scope, error);
}

static json_t *issue(HdContext *context, GError **error) {
    const char *id = hd_desktop_id(context->desktop);
    const char *scope = hd_context_text(context, "scope");
    HdAddress address;
    HdUrlOptions options = {id,
                            .expires_in_s = hd_context_integer(context, "expires_in"),
                            .holder = hd_context_text(context, "holder"),
                            .host = address.host,
                            .prefix = address.prefix,
                            .port = (int)hd_context_integer_or(context, "port", 0)};
    hd_scope_parse(scope, &options.scope, NULL);
    if (!hd_address_of(context->api->public_address, context->request, &address, error)) {
        return NULL;
    }
    g_autoptr(HdIssuedUrl) url =
        hd_url_issue(context->api->identities, &context->actor, &options, hd_clock_now_ms(), error);
    if (!url) {
        return NULL;
    }
    if (options.scope == HD_SCOPE_PORT) {
        return json_pack("{s:s, s:s, s:i, s:o, s:o, s:o}", "id", url->id.text, "scope", scope,
                         "port", options.port, "ws_url",
                         link_to(&address, "ws", "/v1/desktops/", id, "/port?", url->ws_query),
                         "http_url", link_to(&address, "http", HD_PROXY_PATH, url->token, "/", ""),
                         "expires_at", hd_json_time(url->expires_ms));
    }
    return json_pack("{s:s, s:s, s:o, s:o, s:o, s:o}", "id", url->id.text, "scope", scope, "ws_url",
                     link_to(&address, "ws", "/v1/desktops/", id, "/ws?", url->ws_query), "vnc_url",
                     link_to(&address, "ws", "/v1/desktops/", id, "/vnc?", url->vnc_query),
                     "watch_url", link_to(&address, "http", "/watch#", id, "?", url->ws_query),
                     "expires_at", hd_json_time(url->expires_ms));
}

/* Of the desktop in the path, or else of those that the query leaves. */
static json_t *list(HdContext *context, GError **error) {
    g_autoptr(json_t) ids = json_array();
    g_autoptr(json_t) connections = json_object();
    HdUrlFilter filter = {ids, connections};
    HdId owner = {0};
    if (!hd_context_page_limit(context, &filter.limit, error) ||
        !hd_context_read_cursor(context, &filter.cursor, error) ||
        (!context->desktop && !hd_context_list_owner(context, &owner, error))) {
        return NULL;
    }
    const GPtrArray *desktops = hd_provisioner_desktops(context->api->provisioner);
    for (guint i = 0; i < desktops->len; i++) {
        const HdDesktop *desktop = desktops->pdata[i];
        if (context->desktop
                ? desktop == context->desktop
                : !*owner.text || g_str_equal(owner.text, hd_desktop_owner_id(desktop))) {
            json_array_append_new(ids, json_string(hd_desktop_id(desktop)));
            hd_hub_count_connections(context->api->hub, hd_desktop_id(desktop), connections);
        }
    }
    return hd_url_list(context->api->identities, filter, hd_clock_now_ms());
}

static HD_WAITS json_t *revoke_one(HdContext *context, GError **error) {
    HdIdentityStore *identities = context->api->identities;
    HdId id = hd_id_from(NULL);
    hd_url_find(identities, context->id, &id, NULL);
    HdDesktop *desktop = hd_provisioner_find(context->api->provisioner, id.text);
    HdTarget target = {desktop ? hd_desktop_owner_id(desktop) : NULL, id.text};
    return hd_context_check_target(context, context->route->operation, target, "URL", context->id,
                                   error) &&
                   hd_session_permit_revoking(hd_hub_session(context->api->hub, desktop),
                                              &context->actor, context->id, error) &&
                   hd_url_revoke(identities, context->id, error)
               ? hd_context_revoked(context, context->id, error)
               : NULL;
}

static HD_WAITS json_t *revoke_all(HdContext *context, GError **error) {
    const char *id = hd_desktop_id(context->desktop);
    return hd_session_permit_revoking(context->session, &context->actor, NULL, error) &&
                   hd_url_revoke_all(context->api->identities, id, hd_clock_now_ms(), error)
               ? hd_context_revoked(context, id, error)
               : NULL;
}

// clang-format off
const HdRoute hd_url_routes[] = {
    {"POST", "/v1/desktops/{desktop}/urls", HD_OPERATION("url.issue", VIEW, ANYONE), issue,
        "createUrl", "Sign URLs for a desktop with the caller's key",
        .fields = HD_PARAMETERS(
            {"scope", HD_TYPE_TEXT, HD_IS_REQUIRED | HD_IS_AUDITED, .cap = 64,
             .schema = HD_REF("Scope"), .check = check_scope},
            {"port", HD_TYPE_INTEGER, HD_IS_AUDITED, "Of the guest's loopback, for the scope `port`.",
             .min = 1, .max = UINT16_MAX},
            {"expires_in", HD_TYPE_INTEGER, HD_IS_AUDITED_LAST, .min = 1,
             .max = HD_URL_MAX_EXPIRES_S, .fallback = HD_URL_DEFAULT_EXPIRES_S},
            {"holder", HD_TYPE_TEXT, HD_IS_AUDITED, "Who it is for.", .max = HD_HOLDER_MAX_BYTES,
             .cap = HD_PARAMETER_TEXT_BYTES}),
        .status = 201, .reply = HD_JSON({"anyOf": [{"$ref": "Url"}, {"$ref": "PortUrl"}]}),
        .audit = {.answered = HD_STRINGS("id", "expires_at")}},
    {"GET", "/v1/desktops/{desktop}/urls", HD_OPERATION("url.list", VIEW, ANYONE), list,
        "listUrls", "List a desktop's issued URLs, without their signatures",
        "Newest first. One that is revoked is left out, as is one that has expired and has no socket.",
        .page = "IssuedUrl"},
    {"GET", "/v1/urls", HD_OPERATION("url.list_all", VIEW, ADMIN), list,
        "listAllUrls", "List the issued URLs of all desktops",
        .query = HD_PARAMETERS({"identity", HD_TYPE_TEXT, .about = "Only those of its desktops."}),
        .page = "IssuedUrl"},
    {"DELETE", "/v1/desktops/{desktop}/urls", HD_OPERATION("url.revoke_all", ACT, ANYONE),
        revoke_all,
        "revokeUrls", "Revoke all of a desktop's URLs, those signed offline too",
        .reply = HD_REF("Revoked"), .audit = {.is_urgent = true}},
    {"DELETE", "/v1/urls/{id}", HD_OPERATION("url.revoke", ACT, ANYONE), revoke_one,
        "revokeUrl", "Revoke a URL, and close its sockets",
        .flags = HD_ROUTE_AUTHORIZES_ITSELF, .reply = HD_REF("Revoked"),
        .audit = {.is_urgent = true}},
    {NULL},
};
// clang-format on

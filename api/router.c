#include "api/route.h"

#include "api/audit.h"
#include "api/metrics.h"
#include "api/openapi/document.h"
#include "api/ports/proxy.h"
#include "api/web.h"

static void context_clear(HdContext *context) {
    g_clear_pointer(&context->session, hd_session_unref);
    g_clear_pointer(&context->body, json_decref);
    g_clear_pointer(&context->id, g_free);
    hd_claim_clear(&context->claim);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdContext, context_clear)

static bool matches(const char *pattern, const char *path) {
    while (*pattern && *path) {
        if (*pattern == '{' && *path != '/') {
            pattern = strchr(pattern, '}') + 1;
            path += strcspn(path, "/");
        } else if (*pattern++ != *path++) {
            return false;
        }
    }
    return !*pattern && !*path;
}

const HdRoute *hd_routes_find(const HdRouteList *lists, const char *method, const char *path) {
    for (const HdRouteList *list = lists; list->tag; list++) {
        for (const HdRoute *route = list->routes; route->method; route++) {
            if (g_str_equal(route->method, method) && g_str_equal(route->path, path)) {
                return route;
            }
        }
    }
    return NULL;
}

static const HdRoute *find_route(const HdApi *api, HdRequest *request, const char *path,
                                 GError **error) {
    const char *method = hd_request_method(request);
    g_autoptr(GString) allowed = g_string_new(NULL);
    for (const HdRouteList *list = api->routes; list->tag; list++) {
        for (const HdRoute *route = list->routes; route->method; route++) {
            if (!route->handle || !matches(route->path, path)) {
                continue;
            }
            if (g_str_equal(route->method, g_str_equal(method, "HEAD") ? "GET" : method)) {
                return route;
            }
            g_string_append_printf(allowed, "%s%s", allowed->len ? ", " : "", route->method);
        }
    }
    if (allowed->len) {
        hd_request_allow(request, allowed->str);
        hd_error_set(error, HD_ERROR_METHOD_NOT_ALLOWED, "%.200s takes %s, not %s", path,
                     allowed->str, method);
    } else {
        hd_error_set(error, HD_ERROR_NOT_FOUND, "there is no route %.200s", path);
    }
    return NULL;
}

static bool sign_in(HdContext *context, GError **error) {
    const char *header = hd_request_header(context->request, "authorization");
    bool is_bearer = header && g_ascii_strncasecmp(header, "Bearer ", strlen("Bearer ")) == 0;
    if (hd_actor_from_token(context->api->identities, is_bearer ? header + strlen("Bearer ") : NULL,
                            hd_clock_now_ms(), &context->actor, error)) {
        return hd_edge_admit(context->request, &context->actor, 0, error);
    }
    if (header) {
        hd_edge_count_failure(context->api->edge, hd_request_peer(context->request),
                              g_get_monotonic_time() / 1000, error);
    }
    return false;
}

static bool resolve(HdContext *context, const char *word, const char *value, HdOperation operation,
                    GError **error) {
    if (g_str_equal(word, "{desktop}")) {
        context->desktop = hd_context_find_desktop(context, value, operation, error);
        context->session = context->desktop
                               ? hd_session_ref(hd_hub_session(context->api->hub, context->desktop))
                               : NULL;
        return context->desktop != NULL;
    }
    if (g_str_equal(word, "{snapshot}")) {
        return hd_context_find_snapshot(context, value, operation, &context->snapshot, error);
    }
    HdIdentityKind kind =
        g_str_equal(word, "{operator}") ? HD_IDENTITY_OPERATOR : HD_IDENTITY_AGENT;
    return hd_context_find_identity(context, kind, value, operation, &context->identity, error);
}

static bool find_target(HdContext *context, const HdRoute *route, const char *path,
                        GError **error) {
    g_auto(GStrv) words = g_strsplit(route->path, "/", -1);
    g_auto(GStrv) values = g_strsplit(path, "/", -1);
    bool authorized = route->flags & HD_ROUTE_AUTHORIZES_ITSELF;
    for (size_t i = 0; words[i]; i++) {
        if (g_str_equal(words[i], "{id}")) {
            context->id = g_strdup(values[i]);
        } else if (words[i][0] == '{') {
            if (!resolve(context, words[i], values[i], route->operation, error)) {
                return false;
            }
            authorized = true;
        }
    }
    return authorized || hd_context_authorize(context, route->operation, (HdTarget){0}, error);
}

static HD_WAITS bool read_body(HdContext *context, const HdRoute *route, GError **error) {
    HdClaim *claim = &context->claim;
    *claim = hd_claim_begin(hd_hub_shares(context->api->hub), &context->actor);
    if (!hd_claim_add(claim, HD_CLAIM_REQUEST_BYTES, error)) {
        return false;
    }
    if (route->flags & HD_ROUTE_RAW_BODY) {
        return true;
    }
    size_t max_bytes = route->max_body_bytes ? route->max_body_bytes : HD_BODY_MAX_BYTES;
    g_autoptr(GBytes) text = hd_payload_read(context->request, claim, max_bytes, error);
    if (text) {
        context->body = g_bytes_get_size(text)
                            ? hd_payload_parse(text, hd_json_parse, claim, true, error)
                            : json_object();
    }
    /* The key may have been revoked while a slow body came. */
    return context->body &&
           ((route->flags & HD_ROUTE_OPEN) ||
            hd_actor_check(context->api->identities, &context->actor, hd_clock_now_ms(), error));
}

static HD_WAITS json_t *dispatch(HdContext *context, const char *path, GError **error) {
    const HdRoute *route = find_route(context->api, context->request, path, error);
    context->route = route;
    bool is_admitted = route && ((route->flags & HD_ROUTE_OPEN) || sign_in(context, error));
    /* One who is frozen, or has too many connections, is no stranger to the record. */
    context->trail.is_signed_in = *context->actor.identity.id.text != '\0';
    return is_admitted && read_body(context, route, error) &&
                   find_target(context, route, path, error)
               ? hd_context_run(context, error)
               : NULL;
}

HD_WAITS void hd_api_handle(HdRequest *request, void *data) {
    HdApi *api = data;
    if (hd_request_proxied_target(request)) {
        hd_port_proxy_serve(api, request);
        return;
    }
    const char *path = hd_address_local_path(api->public_address, request);
    int64_t started_us = g_get_monotonic_time();
    g_auto(HdContext) context = {api, request, .status = 200};
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) reply = NULL;
    if (hd_api_is_socket_path(api, request)) {
        hd_request_share_with(request, "*"); /* a signed URL works from any page */
        failure = hd_api_explain_socket(api, request);
    } else if (!hd_request_is_from_router(request) &&
               !hd_edge_screen(api->edge, api->public_address, request)) {
        return;
    } else if (g_str_equal(path, "/healthz")) {
        reply = json_pack("{s:b, s:s}", "ok", true, "version", HD_VERSION);
    } else if (g_str_equal(path, "/openapi.json")) {
        reply = hd_openapi_reply(api, request, &failure);
    } else if (!hd_web_serve(request, path)) {
        reply = dispatch(&context, path, &failure);
        hd_context_audit_end(&context, reply, failure);
    }
    if (reply) {
        g_autoptr(GBytes) content = hd_payload_print(reply, context.bulk_bytes);
        g_clear_pointer(&reply, json_decref);
        hd_context_send(&context, "application/json", content);
    } else if (failure) {
        hd_request_fail(request, failure);
    }
    hd_context_report(&context, failure, started_us);
}

// clang-format off
/* hd_api_handle answers these, without a token. */
const HdRoute hd_open_routes[] = {
    {"GET", "/healthz",
        .name = "getHealth", "Tell whether the service is alive",
        .reply = HD_JSON({
            "required": {"ok": {"type": "boolean"}, "version": {"type": "string"}}}),
        .openapi = HD_JSON({"security": []})},
    {"GET", "/openapi.json",
        .name = "getOpenApi", "Get this file",
        .reply = HD_JSON({"type": "object"}), .openapi = HD_JSON({"security": []})},
    {"GET", "/",
        .name = "getConsole", "The console",
        .openapi = HD_JSON({
            "security": [],
            "responses": {
                "200": {"description": "A page for a browser.", "content": {"text/html": {}}}}})},
    {"GET", "/watch",
        .name = "getWatchPage", "The page that a `watch_url` opens",
        .openapi = HD_JSON({
            "security": [],
            "responses": {
                "200": {"description": "A page for a browser.", "content": {"text/html": {}}}}})},
    {NULL},
};
// clang-format on

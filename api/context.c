#include "api/audit.h"

#include "common/nearest.h"

enum {
    DEFAULT_PAGE_ITEMS = 100
};

static bool begin(HdContext *context, GError **error) {
    return hd_context_audit_begin(context, error) && hd_context_check_fields(context, error);
}

/* What is answered before the router looks has no route, and is for everyone. */
static bool may_reply(const HdContext *context, GError **error) {
    const HdRoute *route = context->route;
    return !route || context->is_authorized ||
           hd_fail(error, HD_ERROR_INTERNAL, "%s %s replied without authorising the request",
                   route->method, route->path);
}

static bool resembles_a_filter(const HdRouteList *lists, const char *name) {
    HdNearest nearest = {name};
    for (; lists->routes; lists++) {
        for (const HdRoute *route = lists->routes; route->method; route++) {
            for (const HdParameter *filter = route->query; route->page && filter && filter->name;
                 filter++) {
                hd_nearest_offer_if_close(&nearest, filter->name);
            }
        }
    }
    /* One or two characters are close to any short name. */
    return nearest.name && (strlen(name) > 2 || nearest.distance == 0);
}

/* A list that passed over a filter would give too much, and its caller might go on to delete it.
 * Other parameters, such as one that defeats a cache, must stay harmless. */
static bool check_filters(const HdContext *context, GError **error) {
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (const HdParameter *filter = context->route->query; filter && filter->name; filter++) {
        g_ptr_array_add(known, (char *)filter->name);
    }
    g_ptr_array_add(known, "limit");
    g_ptr_array_add(known, "cursor");
    g_ptr_array_add(known, NULL);
    for (const HdField *given = hd_request_query(context->request); given->name; given++) {
        if (given->value && *given->value &&
            !g_strv_contains((const char *const *)known->pdata, given->name) &&
            resembles_a_filter(context->api->routes, given->name)) {
            g_autofree char *names = g_strjoinv(", ", (char **)known->pdata);
            return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                           "unknown parameter \"%.80s\"; those here are: %s", given->name, names);
        }
    }
    return true;
}

HD_WAITS json_t *hd_context_run(HdContext *context, GError **error) {
    const HdRoute *route = context->route;
    if ((route->fields && !hd_parameters_allow(route->fields, context->body, error)) ||
        (route->page && !check_filters(context, error)) ||
        (!(route->flags & HD_ROUTE_AUTHORIZES_ITSELF) && !begin(context, error))) {
        return NULL;
    }
    context->status = route->status ? route->status : context->status;
    g_autoptr(json_t) reply =
        (context->api->wrap ? context->api->wrap : route->handle)(context, error);
    return (!reply && *error) || may_reply(context, error) ? g_steal_pointer(&reply) : NULL;
}

bool hd_context_authorize(HdContext *context, HdOperation operation, HdTarget target,
                          GError **error) {
    bool is_allowed = hd_authorize(&context->actor, operation, target, error);
    hd_context_audit_target(context, target, is_allowed);
    if (!is_allowed || g_strcmp0(target.owner_id, "") == 0) {
        return is_allowed; /* nothing follows for a target that is missing */
    }
    if ((context->route->flags & HD_ROUTE_AUTHORIZES_ITSELF) && !begin(context, error)) {
        return false;
    }
    context->is_authorized = true;
    return true;
}

/* What is missing is authorised as if it were a stranger's, so the two cannot be told apart. */
bool hd_context_check_target(HdContext *context, HdOperation operation, HdTarget target,
                             const char *kind, const char *id, GError **error) {
    g_autoptr(GError) refusal = NULL;
    bool exists = target.owner_id != NULL;
    target.owner_id = exists ? target.owner_id : "";
    if (!hd_context_authorize(context, operation, target, &refusal) &&
        !hd_error_is(refusal, HD_ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    return (exists && !refusal) ||
           hd_fail(error, HD_ERROR_NOT_FOUND, "there is no %s %.80s", kind, id);
}

HdDesktop *hd_context_find_desktop(HdContext *context, const char *id, HdOperation operation,
                                   GError **error) {
    HdDesktop *desktop = hd_provisioner_find(context->api->provisioner, id);
    HdTarget target = {desktop ? hd_desktop_owner_id(desktop) : NULL, id};
    return hd_context_check_target(context, operation, target, "desktop", id, error) ? desktop
                                                                                     : NULL;
}

bool hd_context_find_snapshot(HdContext *context, const char *id, HdOperation operation,
                              HdSnapshot *snapshot, GError **error) {
    bool found = hd_snapshot_find(context->api->provisioner, id, snapshot);
    HdTarget target =
        found ? (HdTarget){snapshot->identity_id.text, snapshot->desktop_id.text} : (HdTarget){0};
    return hd_context_check_target(context, operation, target, "snapshot", id, error);
}

bool hd_context_find_identity(HdContext *context, HdIdentityKind kind, const char *name,
                              HdOperation operation, HdIdentity *identity, GError **error) {
    bool found = hd_identity_find(context->api->identities, kind, name, identity, NULL);
    return hd_context_check_target(context, operation, (HdTarget){found ? identity->id.text : NULL},
                                   kind == HD_IDENTITY_AGENT ? "identity" : "operator", name,
                                   error);
}

bool hd_context_page_limit(const HdContext *context, int *limit, GError **error) {
    const char *text = hd_request_parameter(context->request, "limit");
    guint64 number = DEFAULT_PAGE_ITEMS;
    if (text && !g_ascii_string_to_unsigned(text, 10, 1, HD_PAGE_MAX_ITEMS, &number, NULL)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "\"limit\" must be a whole number from 1 to %d", HD_PAGE_MAX_ITEMS);
    }
    *limit = (int)number;
    return true;
}

bool hd_context_list_owner(HdContext *context, HdId *owner, GError **error) {
    const char *name = hd_request_parameter(context->request, "identity");
    HdIdentity identity = {.id = hd_id_from(hd_authorize_list_owner(&context->actor))};
    if (name && *name &&
        !hd_context_find_identity(context, HD_IDENTITY_AGENT, name, HD_OPERATION_IDENTITY_GET,
                                  &identity, error)) {
        return false;
    }
    *owner = identity.id;
    return true;
}

HD_WAITS json_t *hd_context_send(HdContext *context, const char *media_type, GBytes *content) {
    if (!may_reply(context, NULL)) {
        return NULL; /* hd_context_run gives the error */
    }
    hd_claim_force(&context->claim, g_bytes_get_size(content));
    hd_request_respond(context->request, context->status,
                       HD_FIELDS({"Content-Type", media_type}, {"Cache-Control", "no-store"},
                                 {"X-Content-Type-Options", "nosniff"}),
                       content);
    return NULL;
}

static HD_WAITS bool begin_download(HdRequest *request, const char *media_type,
                                    const char *file_name, GError **error) {
    g_autofree char *disposition =
        file_name ? g_strdup_printf("attachment; filename=\"%s\"", file_name) : NULL;
    return hd_request_begin(request, 200,
                            HD_FIELDS({"Content-Type", media_type}, {"Cache-Control", "no-store"},
                                      {"X-Content-Type-Options", "nosniff"},
                                      {disposition ? "Content-Disposition" : NULL, disposition}),
                            HD_UNKNOWN_LENGTH, error);
}

HD_WAITS bool hd_context_send_piece(HdContext *context, const char *media_type,
                                    const char *file_name, const void *piece, size_t size,
                                    GError **error) {
    HdRequest *request = context->request;
    return may_reply(context, error) &&
           hd_actor_check(context->api->identities, &context->actor, hd_clock_now_ms(), error) &&
           (hd_request_status(request) || begin_download(request, media_type, file_name, error)) &&
           (size == 0 || hd_request_write(request, piece, size, error));
}

HD_WAITS json_t *hd_context_revoked(HdContext *context, const char *id, GError **error) {
    hd_hub_check_actors(context->api->hub);
    return hd_database_sync(context->api->database, error)
               ? json_pack("{s:s, s:b}", "id", id, "revoked", true)
               : NULL;
}

json_t *hd_deleted(const char *id) {
    return json_pack("{s:s, s:b}", "id", id, "deleted", true);
}

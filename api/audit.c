#include "api/audit.h"

#define MAX_PROXIED_PATH_BYTES 256

void hd_context_audit_target(HdContext *context, HdTarget target, bool is_allowed) {
    HdTrail *trail = &context->trail;
    trail->is_refused = trail->is_refused || !is_allowed;
    if (*trail->owner_id.text || !target.owner_id) {
        return;
    }
    /* An agent must not learn from its record which desktop another's snapshot or URL is of. */
    bool is_known = is_allowed || !target.desktop_id ||
                    strstr(hd_request_path(context->request), target.desktop_id);
    trail->owner_id = hd_id_from(target.owner_id);
    trail->desktop_id =
        hd_id_from(is_known && hd_id_is_valid(target.desktop_id, "dsk") ? target.desktop_id : NULL);
}

static HdAuditEntry entry_of(const HdContext *context, const json_t *details) {
    const HdTrail *trail = &context->trail;
    const HdRoute *route = context->route;
    const HdAuditRule *rule = &route->audit;
    return (HdAuditEntry){
        trail->is_signed_in ? &context->actor : NULL,
        rule->event ? rule->event : route->operation.name,
        {trail->owner_id.text, trail->desktop_id.text},
        .details = details,
        .started_seq = trail->started_seq,
        .is_urgent = rule->is_urgent,
        .outlives_erasure = rule->outlives_erasure,
    };
}

/* The path itself could hold a name, and would keep it past erasure. */
static json_t *describe_request(const HdContext *context) {
    return json_pack("{s:o, s:s}", "route",
                     json_sprintf("%s %s", context->route->method, context->route->path), "address",
                     hd_request_peer(context->request));
}

static void add_parameters(const HdContext *context, HdParameterFlags flag, json_t *details) {
    const HdRoute *route = context->route;
    for (const HdParameter *field = route->fields; field && field->name; field++) {
        json_t *value = hd_json_get(context->body, field->name);
        if (value && (field->flags & flag)) {
            json_object_set(details, field->name, value);
        }
    }
    for (const HdParameter *parameter = route->query; parameter && parameter->name; parameter++) {
        const char *value = hd_request_parameter(context->request, parameter->name);
        if (value && (parameter->flags & flag)) {
            json_object_set_new(details, parameter->name, hd_json_text(value, -1));
        }
    }
}

static json_t *describe_asked(const HdContext *context) {
    json_t *details = describe_request(context);
    if (context->id) {
        json_object_set_new(details, "id", hd_json_text(context->id, -1));
    }
    if (*context->snapshot.id.text) {
        json_object_set_new(details, "snapshot", json_string(context->snapshot.id.text));
    }
    if (context->route->audit.on_start) {
        context->route->audit.on_start(context, details);
    }
    add_parameters(context, HD_IS_AUDITED, details);
    add_parameters(context, HD_IS_AUDITED_LAST, details);
    return details;
}

bool hd_context_audit_begin(HdContext *context, GError **error) {
    HdTrail *trail = &context->trail;
    const HdAuditRule *rule = &context->route->audit;
    bool is_plain_read =
        rule->when == HD_RECORD_UNLESS_GET && g_str_equal(context->route->method, "GET");
    if (trail->has_begun || is_plain_read || rule->when == HD_RECORD_NEVER) {
        return true;
    }
    trail->has_begun = true;
    g_autoptr(json_t) details = describe_asked(context);
    HdAuditEntry entry = entry_of(context, details);
    if (rule->when == HD_RECORD_SPARINGLY) {
        return hd_audit_add_deduplicated(context->api->audit, &entry, error);
    }
    entry.outcome = HD_AUDIT_STARTED;
    trail->started_seq = hd_audit_append(context->api->audit, &entry, error);
    return trail->started_seq != 0;
}

static void tell_of_success(HdContext *context, const json_t *reply) {
    const HdAuditRule *rule = &context->route->audit;
    g_autoptr(json_t) details = json_object();
    for (const char *const *name = rule->answered; name && *name; name++) {
        if (hd_json_get(reply, *name)) {
            json_object_set(details, *name, json_object_get(reply, *name));
        }
    }
    HdAuditEntry entry = entry_of(context, details);
    if (rule->on_success) {
        rule->on_success(context, reply, &entry, details);
    }
    hd_audit_add_or_warn(context->api->audit, &entry);
}

/* A message may quote a name or a label, so it is kept only where erasing their desktop reaches it,
 * or where it speaks of rights alone. */
static void tell_of_failure(HdContext *context, const GError *failure) {
    const HdTrail *trail = &context->trail;
    g_autoptr(json_t) details = trail->started_seq ? NULL : describe_request(context);
    HdAuditEntry entry = entry_of(context, details);
    int status = hd_error_status(failure);
    bool keeps_message =
        status == 401 || status == 403 || (*trail->desktop_id.text && !entry.outlives_erasure);
    g_autoptr(GError) told =
        g_error_new_literal(failure->domain, failure->code, keeps_message ? failure->message : "");
    entry.error = told;
    entry.outcome = trail->is_refused ? HD_AUDIT_REFUSED : hd_audit_outcome_of(failure);
    if (trail->started_seq) {
        hd_audit_add_or_warn(context->api->audit, &entry);
    } else if (entry.outcome == HD_AUDIT_REFUSED) {
        hd_audit_refuse(context->api->audit, &entry);
    }
}

void hd_context_audit_end(HdContext *context, const json_t *reply, const GError *failure) {
    if (context->route && failure) {
        tell_of_failure(context, failure);
    } else if (context->route && context->trail.started_seq) {
        tell_of_success(context, reply);
    }
}

/* A query may hold a password. */
static json_t *describe_connection(const HdRequest *request, const HdActor *actor) {
    const char *target = hd_request_proxied_target(request);
    json_t *details = json_pack("{s:s, s:s}", "protocol",
                                target ? "http" : strrchr(hd_request_path(request), '/') + 1,
                                "address", hd_request_peer(request));
    if (actor && actor->url.port) {
        json_object_set_new(details, "port", json_integer(actor->url.port));
    }
    if (target) {
        size_t length = MIN(strcspn(target, "?"), MAX_PROXIED_PATH_BYTES);
        json_object_set_new(details, "method", json_string(hd_request_method(request)));
        json_object_set_new(details, "path", hd_json_text(target, (gssize)length));
    }
    return details;
}

bool hd_api_audit_connect(HdApi *api, const HdRequest *request, const HdActor *actor,
                          const char *desktop_id, const GError *refusal, GError **error) {
    const HdDesktop *desktop = hd_provisioner_find(api->provisioner, desktop_id);
    g_autoptr(json_t) details = describe_connection(request, actor);
    HdAuditEntry entry = {actor,
                          HD_OPERATION_CONNECT.name,
                          {desktop ? hd_desktop_owner_id(desktop) : NULL, desktop_id},
                          .details = details,
                          .error = refusal};
    if (!refusal) {
        return hd_audit_add(api->audit, &entry, error);
    }
    /* The key that a refused URL names is only a claim, but the best lead there is. */
    const char *credential = hd_request_parameter(request, "X-Amz-Credential");
    g_autofree char *key_id = credential ? g_strndup(credential, strcspn(credential, "/")) : NULL;
    if (!actor && hd_id_is_valid(key_id, "key")) {
        json_object_set_new(details, "claimed_key_id", json_string(key_id));
    }
    hd_audit_refuse(api->audit, &entry);
    g_propagate_error(error, g_error_copy(refusal));
    return false;
}

/* Identities, operators, keys and quotas. */
#include "api/route.h"

#include "identity/key.h"
#include "identity/limits.h"
#include "provisioner/quota.h"

static json_t *whoami(HdContext *context, GError **error) {
    json_t *json = hd_actor_to_json(&context->actor);
    json_object_set_new(json, "permissions", hd_permissions_to_json(context->actor.permissions));
    return json;
}

static bool read_key_options(const json_t *body, HdKeyOptions *options, GError **error) {
    int64_t expires_in_s = 0;
    *options = (HdKeyOptions){0};
    bool ok = hd_permissions_read(body, &options->permissions, error) &&
              hd_json_read_int(body, "expires_in", 1, HD_MAX_LIFETIME_S, &expires_in_s, error);
    options->expires_ms = expires_in_s ? hd_clock_now_ms() + expires_in_s * 1000 : 0;
    return ok;
}

static json_t *enrol(HdContext *context, HdIdentityKind kind, GError **error) {
    const char *name = NULL;
    HdKeyOptions options;
    HdIdentity identity;
    HdNewKey key;
    if (!hd_json_require(context->body, "name", error) ||
        !hd_json_read_string(context->body, "name", 1024, &name, error) ||
        !read_key_options(context->body, &options, error)) {
        return NULL;
    }
    return hd_key_enrol(context->api->identities, &context->actor, kind, name, options,
                        hd_clock_now_ms(), &identity, &key, error) &&
                   hd_database_sync(context->api->database, error)
               ? hd_new_key_to_json(&key, &identity)
               : NULL;
}

static json_t *create_identity(HdContext *context, GError **error) {
    return enrol(context, HD_IDENTITY_AGENT, error);
}

static json_t *create_operator(HdContext *context, GError **error) {
    return enrol(context, HD_IDENTITY_OPERATOR, error);
}

static json_t *list(HdContext *context, HdIdentityKind kind, GError **error) {
    int limit;
    return hd_context_page_limit(context, &limit, error)
               ? hd_identity_list(context->api->identities, kind, limit,
                                  hd_request_parameter(context->request, "cursor"))
               : NULL;
}

static void add_frozen_at(const HdContext *context, json_t *identity) {
    const char *id = json_string_value(json_object_get(identity, "id"));
    HdLimits limits = hd_limits_get(context->api->identities, id, hd_clock_now_ms());
    json_object_set_new(identity, "frozen_at", hd_json_time(limits.frozen_ms));
}

static json_t *list_identities(HdContext *context, GError **error) {
    json_t *page = list(context, HD_IDENTITY_AGENT, error), *identity;
    size_t i;
    json_array_foreach (json_object_get(page, "items"), i, identity) {
        add_frozen_at(context, identity);
    }
    return page;
}

static json_t *list_operators(HdContext *context, GError **error) {
    return list(context, HD_IDENTITY_OPERATOR, error);
}

static json_t *quota_to_json(HdQuota quota) {
    return json_pack("{s:I, s:I, s:I, s:I, s:I}", "desktops", (json_int_t)quota.desktops,
                     "snapshots", (json_int_t)quota.snapshots, "snapshot_bytes",
                     (json_int_t)quota.snapshot_bytes, "disk_bytes", (json_int_t)quota.disk_bytes,
                     "memory_bytes", (json_int_t)quota.memory_bytes);
}

static json_t *get_quota(HdContext *context, GError **error) {
    const char *id = context->identity.id.text;
    json_t *json = quota_to_json(hd_quota_get(context->api->provisioner, id));
    json_object_set_new(json, "used", quota_to_json(hd_quota_used(context->api->provisioner, id)));
    return json;
}

static json_t *set_quota(HdContext *context, GError **error) {
    const char *id = context->identity.id.text;
    HdQuota quota = hd_quota_get(context->api->provisioner, id);
    return hd_json_read_int(context->body, "desktops", 0, HD_QUOTA_MAX_DESKTOPS, &quota.desktops,
                            error) &&
                   hd_json_read_int(context->body, "snapshots", 0, HD_QUOTA_MAX_SNAPSHOTS,
                                    &quota.snapshots, error) &&
                   hd_json_read_int(context->body, "snapshot_bytes", 0, G_MAXINT64,
                                    &quota.snapshot_bytes, error) &&
                   hd_json_read_int(context->body, "disk_bytes", 0, G_MAXINT64, &quota.disk_bytes,
                                    error) &&
                   hd_json_read_int(context->body, "memory_bytes", 0, G_MAXINT64,
                                    &quota.memory_bytes, error) &&
                   hd_quota_set(context->api->provisioner, id, &quota, error)
               ? get_quota(context, error)
               : NULL;
}

static json_t *get_identity(HdContext *context, GError **error) {
    json_t *json = hd_identity_to_json(&context->identity);
    add_frozen_at(context, json);
    json_object_set_new(json, "quota", get_quota(context, error));
    return json;
}

static json_t *delete_operator(HdContext *context, GError **error) {
    return hd_identity_remove(context->api->identities, &context->identity, error)
               ? hd_context_revoked(context, context->identity.id.text, error)
               : NULL;
}

static json_t *create_key(HdContext *context, GError **error) {
    HdKeyOptions options;
    HdNewKey key;
    return read_key_options(context->body, &options, error) &&
                   hd_key_create(context->api->identities, &context->actor, &context->identity,
                                 options, hd_clock_now_ms(), &key, error) &&
                   hd_database_sync(context->api->database, error)
               ? hd_new_key_to_json(&key, &context->identity)
               : NULL;
}

static json_t *list_keys(HdContext *context, GError **error) {
    int limit;
    return hd_context_page_limit(context, &limit, error)
               ? hd_key_list(context->api->identities, &context->identity, limit,
                             hd_request_parameter(context->request, "cursor"))
               : NULL;
}

static bool find_key_owner(HdContext *context, HdOperation operation, HdIdentity *owner,
                           GError **error) {
    bool found = hd_key_owner(context->api->identities, context->id, owner);
    return hd_context_check_target(context, operation, (HdTarget){found ? owner->id.text : NULL},
                                   "key", context->id, error);
}

static json_t *revoke_key(HdContext *context, GError **error) {
    HdIdentity owner;
    return find_key_owner(context, HD_OPERATION_KEY_REVOKE, &owner, error) &&
                   hd_key_revoke(context->api->identities, &context->actor, &owner, context->id,
                                 hd_clock_now_ms(), error)
               ? hd_context_revoked(context, context->id, error)
               : NULL;
}

static json_t *rotate_key(HdContext *context, GError **error) {
    HdIdentity owner;
    HdKeyOptions options;
    HdNewKey key;
    int64_t overlap_s = 0;
    if (!find_key_owner(context, HD_OPERATION_KEY_ROTATE, &owner, error) ||
        !read_key_options(context->body, &options, error) ||
        !hd_json_read_int(context->body, "overlap", 0, HD_MAX_LIFETIME_S, &overlap_s, error) ||
        !hd_key_rotate(context->api->identities, &context->actor, &owner, context->id, options,
                       overlap_s * 1000, hd_clock_now_ms(), &key, error)) {
        return NULL;
    }
    g_autoptr(json_t) durable = hd_context_revoked(context, context->id, error);
    return durable ? hd_new_key_to_json(&key, &owner) : NULL;
}

static json_t *update_key(HdContext *context, GError **error) {
    HdIdentity owner;
    HdKeyOptions options;
    g_autoptr(json_t) key = find_key_owner(context, HD_OPERATION_KEY_UPDATE, &owner, error) &&
                                    read_key_options(context->body, &options, error)
                                ? hd_key_narrow(context->api->identities, &context->actor, &owner,
                                                context->id, options, hd_clock_now_ms(), error)
                                : NULL;
    g_autoptr(json_t) durable = key ? hd_context_revoked(context, context->id, error) : NULL;
    return durable ? g_steal_pointer(&key) : NULL;
}

#define KEY_FIELDS "permissions", "expires_in"

const HdRoute hd_identity_routes[] = {
    {"GET", "/v1/whoami", HD_OPERATION_WHOAMI, whoami},
    {"POST", "/v1/identities", HD_OPERATION_IDENTITY_CREATE, create_identity,
     HD_STRINGS("name", KEY_FIELDS), 201},
    {"GET", "/v1/identities", HD_OPERATION_IDENTITY_LIST, list_identities},
    {"GET", "/v1/identities/{identity}", HD_OPERATION_IDENTITY_GET, get_identity},
    {"GET", "/v1/identities/{identity}/quota", HD_OPERATION_QUOTA_GET, get_quota},
    {"PUT", "/v1/identities/{identity}/quota", HD_OPERATION_QUOTA_SET, set_quota,
     HD_STRINGS("desktops", "snapshots", "snapshot_bytes", "disk_bytes", "memory_bytes")},
    {"POST", "/v1/identities/{identity}/keys", HD_OPERATION_KEY_CREATE, create_key,
     HD_STRINGS(KEY_FIELDS), 201},
    {"GET", "/v1/identities/{identity}/keys", HD_OPERATION_KEY_LIST, list_keys},
    {"DELETE", "/v1/keys/{id}", HD_OPERATION_KEY_REVOKE, revoke_key,
     .flags = HD_ROUTE_AUTHORIZES_ITSELF},
    {"PATCH", "/v1/keys/{id}", HD_OPERATION_KEY_UPDATE, update_key, HD_STRINGS(KEY_FIELDS),
     .flags = HD_ROUTE_AUTHORIZES_ITSELF},
    {"POST", "/v1/keys/{id}/rotate", HD_OPERATION_KEY_ROTATE, rotate_key,
     HD_STRINGS("overlap", KEY_FIELDS), 201, HD_ROUTE_AUTHORIZES_ITSELF},
    {"POST", "/v1/operators", HD_OPERATION_OPERATOR_CREATE, create_operator,
     HD_STRINGS("name", KEY_FIELDS), 201},
    {"GET", "/v1/operators", HD_OPERATION_OPERATOR_LIST, list_operators},
    {"POST", "/v1/operators/{operator}/keys", HD_OPERATION_KEY_CREATE, create_key,
     HD_STRINGS(KEY_FIELDS), 201},
    {"GET", "/v1/operators/{operator}/keys", HD_OPERATION_KEY_LIST, list_keys},
    {"DELETE", "/v1/operators/{operator}", HD_OPERATION_OPERATOR_DELETE, delete_operator},
    {NULL},
};

/* Identities, operators, keys and quotas. */
#include "api/route.h"

#include "identity/key.h"
#include "identity/limits.h"
#include "identity/login.h"
#include "provisioner/limits/quota.h"

static json_t *whoami(HdContext *context, GError **error) {
    const HdActor *actor = &context->actor;
    HdKey key = {0};
    hd_key_get(context->api->identities, actor->key_id.text, &key);
    HdIdentityKind role = hd_actor_is_admin(actor) ? HD_IDENTITY_ADMIN : actor->identity.kind;
    json_t *json = hd_actor_to_json(actor);
    json_object_update_new(json, json_pack("{s:o, s:s, s:o, s:b, s:o?}", "permissions",
                                           hd_permissions_to_json(actor->permissions), "role",
                                           hd_identity_kind_name(role), "expires_at",
                                           hd_json_time(key.expires_ms), "is_session",
                                           hd_key_is_login(&key), "grants",
                                           actor->limited ? hd_login_grants_to_json(actor) : NULL));
    return json;
}

static bool check_permissions(const json_t *body, const char *name, GError **error) {
    HdPermissions permissions;
    return hd_permissions_read(body, &permissions, error);
}

static HdKeyOptions key_options(const HdContext *context) {
    int64_t expires_in_s = hd_context_integer(context, "expires_in");
    HdKeyOptions options = {.expires_ms =
                                expires_in_s ? hd_clock_now_ms() + expires_in_s * 1000 : 0};
    hd_permissions_read(context->body, &options.permissions, NULL);
    return options;
}

static HD_WAITS json_t *enrol(HdContext *context, HdIdentityKind kind, GError **error) {
    const char *name = hd_context_text(context, "name");
    HdIdentity identity;
    HdNewKey key;
    return hd_key_enrol(context->api->identities, &context->actor, kind, name, key_options(context),
                        hd_clock_now_ms(), &identity, &key, error) &&
                   hd_database_sync(context->api->database, error)
               ? hd_new_key_to_json(&key, &identity)
               : NULL;
}

static HD_WAITS json_t *create_identity(HdContext *context, GError **error) {
    return enrol(context, HD_IDENTITY_AGENT, error);
}

/* So that its record begins with who made it. */
static void file_under_identity(HdContext *context, const json_t *reply, HdAuditEntry *entry,
                                json_t *details) {
    if (hd_identity_find(context->api->identities, HD_IDENTITY_AGENT,
                         hd_context_text(context, "name"), &context->identity, NULL)) {
        entry->target.owner_id = context->identity.id.text;
    }
}

static HD_WAITS json_t *create_operator(HdContext *context, GError **error) {
    return enrol(context, HD_IDENTITY_OPERATOR, error);
}

static json_t *list(HdContext *context, HdIdentityKind kind, GError **error) {
    int limit;
    if (!hd_context_page_limit(context, &limit, error)) {
        return NULL;
    }
    json_t *items = json_array(), *item;
    g_autofree char *cursor = g_strdup(hd_request_parameter(context->request, "cursor"));
    do {
        g_autoptr(json_t) page =
            hd_identity_list(context->api->identities, kind, limit + 1, cursor);
        size_t i;
        json_array_foreach (json_object_get(page, "items"), i, item) {
            const char *id = json_string_value(json_object_get(item, "id"));
            if (json_array_size(items) <= (size_t)limit &&
                hd_actor_may_see(&context->actor, id, context->route->operation.permission)) {
                json_array_append(items, item);
            }
        }
        g_free(cursor);
        cursor = g_strdup(json_string_value(json_object_get(page, "next")));
    } while (cursor && json_array_size(items) <= (size_t)limit);
    return hd_page_new(items, limit, "name");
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
    json_t *page = list(context, HD_IDENTITY_OPERATOR, error), *person;
    size_t i;
    json_array_foreach (json_object_get(page, "items"), i, person) {
        const char *id = json_string_value(json_object_get(person, "id"));
        bool is_admin = hd_key_any_is_admin(context->api->identities, id, hd_clock_now_ms());
        json_object_set_new(person, "is_admin", json_boolean(is_admin));
    }
    return page;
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

static HD_WAITS json_t *set_quota(HdContext *context, GError **error) {
    const char *id = context->identity.id.text;
    HdQuota quota = hd_quota_get(context->api->provisioner, id);
    quota.desktops = hd_context_integer_or(context, "desktops", quota.desktops);
    quota.snapshots = hd_context_integer_or(context, "snapshots", quota.snapshots);
    quota.snapshot_bytes = hd_context_integer_or(context, "snapshot_bytes", quota.snapshot_bytes);
    quota.disk_bytes = hd_context_integer_or(context, "disk_bytes", quota.disk_bytes);
    quota.memory_bytes = hd_context_integer_or(context, "memory_bytes", quota.memory_bytes);
    return hd_quota_set(context->api->provisioner, id, &quota, error) ? get_quota(context, error)
                                                                      : NULL;
}

static json_t *get_identity(HdContext *context, GError **error) {
    json_t *json = hd_identity_to_json(&context->identity);
    add_frozen_at(context, json);
    json_object_set_new(json, "quota", get_quota(context, error));
    return json;
}

static HD_WAITS json_t *delete_operator(HdContext *context, GError **error) {
    return hd_identity_remove(context->api->identities, &context->identity, error)
               ? hd_context_revoked(context, context->identity.id.text, error)
               : NULL;
}

static HD_WAITS json_t *create_key(HdContext *context, GError **error) {
    HdNewKey key;
    return hd_key_create(context->api->identities, &context->actor, &context->identity,
                         key_options(context), hd_clock_now_ms(), &key, error) &&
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

static bool find_key_owner(HdContext *context, HdIdentity *owner, GError **error) {
    bool found = hd_key_owner(context->api->identities, context->id, owner);
    return hd_context_check_target(context, context->route->operation,
                                   (HdTarget){found ? owner->id.text : NULL}, "key", context->id,
                                   error);
}

static HD_WAITS json_t *revoke_key(HdContext *context, GError **error) {
    HdIdentity owner;
    return find_key_owner(context, &owner, error) &&
                   hd_key_revoke(context->api->identities, &context->actor, &owner, context->id,
                                 hd_clock_now_ms(), error)
               ? hd_context_revoked(context, context->id, error)
               : NULL;
}

static HD_WAITS json_t *rotate_key(HdContext *context, GError **error) {
    HdIdentity owner;
    HdNewKey key;
    if (!find_key_owner(context, &owner, error) ||
        !hd_context_check_field(context, "overlap", error) ||
        !hd_key_rotate(context->api->identities, &context->actor, &owner, context->id,
                       key_options(context), hd_context_integer(context, "overlap") * 1000,
                       hd_clock_now_ms(), &key, error)) {
        return NULL;
    }
    g_autoptr(json_t) durable = hd_context_revoked(context, context->id, error);
    return durable ? hd_new_key_to_json(&key, &owner) : NULL;
}

static HD_WAITS json_t *update_key(HdContext *context, GError **error) {
    HdIdentity owner;
    g_autoptr(json_t) key =
        find_key_owner(context, &owner, error)
            ? hd_key_narrow(context->api->identities, &context->actor, &owner, context->id,
                            key_options(context), hd_clock_now_ms(), error)
            : NULL;
    g_autoptr(json_t) durable = key ? hd_context_revoked(context, context->id, error) : NULL;
    return durable ? g_steal_pointer(&key) : NULL;
}

#define KEY_CREATE HD_OPERATION("key.create", NOTHING, SELF)
#define KEY_LIST HD_OPERATION("key.list", NOTHING, SELF)

// clang-format off
#define KEY_FIELDS \
    {"permissions", HD_TYPE_OTHER, HD_IS_AUDITED, "No more than the caller's own.", \
     .schema = HD_REF("Permissions"), .check = check_permissions}, \
    {"expires_in", HD_TYPE_INTEGER, HD_IS_AUDITED, .min = 1, .cap = HD_MAX_LIFETIME_S}

static const HdParameter identity_fields[] = {
    {"name", HD_TYPE_TEXT, HD_IS_REQUIRED, .schema = HD_REF("Name")},
    KEY_FIELDS,
    {NULL},
};

const HdRoute hd_identity_routes[] = {
    {"GET", "/v1/whoami", HD_OPERATION_WHOAMI, whoami,
        "whoami", "Show whose token this is",
        .reply = HD_JSON({
            "required": {
                "kind": {"$ref": "IdentityKind"},
                "name": {"type": "string"},
                "key_id": {"type": "string"},
                "permissions": {"$ref": "Permissions"},
                "role": {"$ref": "IdentityKind"},
                "expires_at": {"$ref": "TimeOrNull"},
                "is_session": {"type": "boolean"},
                "grants": {
                    "type": ["array", "null"], "items": {"$ref": "Grant"},
                    "description": "Null unless some permissions reach only some identities."}}})},
    {"POST", "/v1/identities", HD_OPERATION("identity.create", NOTHING, ADMIN), create_identity,
        "createIdentity", "Make an identity for an agent, with its first key",
        .fields = identity_fields, .body_name = "NewIdentity", .status = 201,
        .reply = HD_REF("NewKey"),
        .audit = {.answered = HD_STRINGS("access_key_id"), .on_success = file_under_identity}},
    {"GET", "/v1/identities", HD_OPERATION("identity.list", VIEW, PEOPLE), list_identities,
        "listIdentities", "List agents' identities",
        .page = "Identity"},
    {"GET", "/v1/identities/{identity}", HD_OPERATION_IDENTITY_GET, get_identity,
        "getIdentity", "Show an identity",
        .reply = HD_REF("Identity")},
    {"GET", "/v1/identities/{identity}/quota", HD_OPERATION("quota.get", NOTHING, ANYONE),
        get_quota,
        "getQuota", "Show how much an identity may hold, and holds",
        .reply = HD_REF("Quota")},
    {"PUT", "/v1/identities/{identity}/quota", HD_OPERATION("quota.set", NOTHING, ADMIN),
        set_quota,
        "setQuota", "Change the parts of a quota that are given",
        .fields = HD_PARAMETERS(
            {"desktops", HD_TYPE_INTEGER, HD_IS_AUDITED, .cap = HD_QUOTA_MAX_DESKTOPS},
            {"snapshots", HD_TYPE_INTEGER, HD_IS_AUDITED, .cap = HD_QUOTA_MAX_SNAPSHOTS},
            {"snapshot_bytes", HD_TYPE_INTEGER, HD_IS_AUDITED, "A quota of 0 is no limit."},
            {"disk_bytes", HD_TYPE_INTEGER, HD_IS_AUDITED,
             "Of its desktops' disks. 0 is no limit."},
            {"memory_bytes", HD_TYPE_INTEGER, HD_IS_AUDITED, "Of its machines. 0 is no limit."}),
        .reply = HD_REF("Quota")},
    {"POST", "/v1/identities/{identity}/keys", KEY_CREATE, create_key,
        "createKey", "Add a key to an identity",
        .fields = HD_PARAMETERS(KEY_FIELDS), .body_name = "KeyOptions", .status = 201,
        .reply = HD_REF("NewKey"),
        .audit = {.answered = HD_STRINGS("access_key_id", "permissions")}},
    {"GET", "/v1/identities/{identity}/keys", KEY_LIST, list_keys,
        "listKeys", "List an identity's keys",
        .page = "Key"},
    {"DELETE", "/v1/keys/{id}", HD_OPERATION("key.revoke", NOTHING, SELF), revoke_key,
        "revokeKey", "Revoke a key, and the URLs that it signed",
        .flags = HD_ROUTE_AUTHORIZES_ITSELF, .reply = HD_REF("Revoked"),
        .audit = {.is_urgent = true}},
    {"PATCH", "/v1/keys/{id}", HD_OPERATION("key.update", NOTHING, SELF), update_key,
        "narrowKey", "Take permissions or time from a key",
        .fields = HD_PARAMETERS(KEY_FIELDS), .body_name = "KeyOptions",
        .flags = HD_ROUTE_AUTHORIZES_ITSELF, .reply = HD_REF("Key"), .audit = {.is_urgent = true}},
    {"POST", "/v1/keys/{id}/rotate", HD_OPERATION("key.rotate", NOTHING, SELF), rotate_key,
        "rotateKey", "Replace a key by a new one",
        .fields = HD_PARAMETERS(
            {"overlap", HD_TYPE_INTEGER, HD_IS_AUDITED | HD_IS_DEFERRED,
             "How long the old one works on.", .cap = HD_MAX_LIFETIME_S,
             .schema = HD_JSON({"default": 0})},
            KEY_FIELDS),
        .status = 201, .flags = HD_ROUTE_AUTHORIZES_ITSELF, .reply = HD_REF("NewKey"),
        .audit = {.answered = HD_STRINGS("access_key_id", "permissions"), .is_urgent = true}},
    {"POST", "/v1/operators", HD_OPERATION("operator.create", NOTHING, ADMIN), create_operator,
        "createOperator", "Make an identity for a person, with its first key",
        .fields = identity_fields, .body_name = "NewIdentity", .status = 201,
        .reply = HD_REF("NewKey"), .audit = {.answered = HD_STRINGS("name", "access_key_id")}},
    {"GET", "/v1/operators", HD_OPERATION("operator.list", NOTHING, ADMIN), list_operators,
        "listOperators", "List operators",
        .page = "Identity"},
    {"POST", "/v1/operators/{operator}/keys", KEY_CREATE, create_key,
        "createOperatorKey", "Add a key to an operator",
        .fields = HD_PARAMETERS(KEY_FIELDS), .body_name = "KeyOptions", .status = 201,
        .reply = HD_REF("NewKey"),
        .audit = {.answered = HD_STRINGS("access_key_id", "permissions")}},
    {"GET", "/v1/operators/{operator}/keys", KEY_LIST, list_keys,
        "listOperatorKeys", "List an operator's keys",
        .page = "Key"},
    {"DELETE", "/v1/operators/{operator}", HD_OPERATION("operator.delete", NOTHING, ADMIN),
        delete_operator,
        "deleteOperator", "Delete an operator, and revoke their keys",
        .reply = HD_REF("Revoked"), .audit = {.is_urgent = true}},
    {NULL},
};
// clang-format on

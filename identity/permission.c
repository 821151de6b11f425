#include "identity/permission.h"

/* In the order of their bits. */
static const char *const permission_names[] = {
    "view",       "act",   "exec",  "files", "snapshot", "secrets",
    "recordings", "audit", "admin", "root",  NULL,
};

static const struct {
    const char *name;
    HdPermissions permissions;
} scopes[] = {
    [HD_SCOPE_NONE] = {NULL, 0},
    [HD_SCOPE_VIEW] = {"view", HD_PERMISSION_VIEW},
    [HD_SCOPE_CONTROL] = {"control", HD_PERMISSION_VIEW | HD_PERMISSION_ACT},
    [HD_SCOPE_ASSIST] = {"assist", HD_PERMISSION_VIEW | HD_PERMISSION_ACT},
    [HD_SCOPE_PORT] = {"port", HD_PERMISSION_EXEC},
};

HdPermissions hd_permissions_named(const char *name) {
    for (unsigned bit = 0; permission_names[bit]; bit++) {
        if (g_strcmp0(name, permission_names[bit]) == 0) {
            return 1U << bit == HD_PERMISSION_ADMIN ? HD_PERMISSIONS_OF_ADMIN : 1U << bit;
        }
    }
    return 0;
}

bool hd_permissions_read(const json_t *object, HdPermissions *permissions, GError **error) {
    json_t *list = hd_json_get(object, "permissions");
    if (!list) {
        return true;
    }
    HdPermissions named = 0;
    bool valid = json_array_size(list) > 0;
    for (size_t i = 0; valid && i < json_array_size(list); i++) {
        HdPermissions permission = hd_permissions_named(json_string_value(json_array_get(list, i)));
        named |= permission;
        valid = permission != 0;
    }
    if (!valid) {
        g_autofree char *known = g_strjoinv(", ", (char **)permission_names);
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "\"permissions\" must be a list of one or more of: %s", known);
    }
    *permissions = named;
    return true;
}

json_t *hd_permissions_to_json(HdPermissions permissions) {
    json_t *list = json_array();
    for (unsigned bit = 0; permission_names[bit]; bit++) {
        if (permissions & (1U << bit)) {
            json_array_append_new(list, json_string(permission_names[bit]));
        }
    }
    return list;
}

const char *hd_permissions_first_name(HdPermissions permissions) {
    g_assert(permissions & HD_PERMISSIONS_OF_ADMIN);
    return permission_names[g_bit_nth_lsf(permissions, -1)];
}

bool hd_scope_parse(const char *name, HdScope *scope, GError **error) {
    for (size_t i = HD_SCOPE_VIEW; i < G_N_ELEMENTS(scopes); i++) {
        if (g_strcmp0(name, scopes[i].name) == 0) {
            *scope = (HdScope)i;
            return true;
        }
    }
    return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "\"scope\" must be view, control or assist, or else port");
}

const char *hd_scope_name(HdScope scope) {
    return scopes[scope].name;
}

HdPermissions hd_scope_permissions(HdScope scope) {
    return scopes[scope].permissions;
}

/* What a key may do, and the part of that which a URL passes on. The numbers are stored. */
#pragma once

#include "common/json.h"

typedef enum {
    HD_PERMISSION_VIEW = 1 << 0,
    HD_PERMISSION_ACT = 1 << 1,
    HD_PERMISSION_EXEC = 1 << 2,
    HD_PERMISSION_FILES = 1 << 3,
    HD_PERMISSION_SNAPSHOT = 1 << 4,
    HD_PERMISSION_SECRETS = 1 << 5,
    HD_PERMISSION_RECORDINGS = 1 << 6,
    HD_PERMISSION_AUDIT = 1 << 7,
    HD_PERMISSION_ADMIN = 1 << 8, /* an operator's role, which brings all the others with it */
    HD_PERMISSION_ROOT = 1 << 9,
} HdPermission;

/* A set of HdPermission. */
typedef unsigned HdPermissions;

#define HD_PERMISSIONS_DEFAULT 0x3fU
#define HD_PERMISSIONS_ALL 0x2ffU /* but the role */
#define HD_PERMISSIONS_OF_ADMIN (HD_PERMISSIONS_ALL | HD_PERMISSION_ADMIN)

/* What the name stands for; 0 if it is unknown or NULL. */
HdPermissions hd_permissions_named(const char *name);

/* Reads the field `permissions`, a list of at least one name. Leaves `*permissions` alone if the
 * field is absent or null. */
bool hd_permissions_read(const json_t *object, HdPermissions *permissions, GError **error);
json_t *hd_permissions_to_json(HdPermissions permissions);

/* The name of the first permission in a set that is not empty. */
const char *hd_permissions_first_name(HdPermissions permissions);

typedef enum {
    HD_SCOPE_NONE, /* not a URL */
    HD_SCOPE_VIEW,
    HD_SCOPE_CONTROL,
    HD_SCOPE_ASSIST,
    HD_SCOPE_PORT,
} HdScope;

bool hd_scope_parse(const char *name, HdScope *scope, GError **error);

/* NULL for HD_SCOPE_NONE. */
const char *hd_scope_name(HdScope scope);

/* What a URL of this scope grants, and so what its signing key must hold. */
HdPermissions hd_scope_permissions(HdScope scope);

/* Identities: agents, which own desktops; operators, who are people that look after them; and the
 * one admin. All share one set of names, in which "admin" is taken. */
#pragma once

#include "common/id.h"
#include "common/page.h"
#include "identity/store.h"

/* The numbers are stored. */
typedef enum {
    HD_IDENTITY_AGENT,
    HD_IDENTITY_OPERATOR,
    HD_IDENTITY_ADMIN,
} HdIdentityKind;

/* A plain value. */
typedef struct {
    HdId id; /* idn_ */
    HdIdentityKind kind;
    char name[HD_NAME_MAX_BYTES + 1];
    int64_t created_ms;
} HdIdentity;

/* "agent", "operator" or "admin". */
const char *hd_identity_kind_name(HdIdentityKind kind);

/* Makes the identity, its directory and its data key; hd_key_enrol adds a first key as well.
 * A name that is taken is HD_ERROR_CONFLICT. */
bool hd_identity_create(HdIdentityStore *store, HdIdentityKind kind, const char *name,
                        int64_t now_ms, HdIdentity *identity, GError **error);

/* HD_ERROR_NOT_FOUND unless there is one of that kind and name. */
bool hd_identity_find(HdIdentityStore *store, HdIdentityKind kind, const char *name,
                      HdIdentity *identity, GError **error);
bool hd_identity_get(HdIdentityStore *store, const char *id, HdIdentity *identity, GError **error);

/* Destroys the data key, the keys, the URLs that they signed and the directory. Remove the
 * identity's desktops first. If it fails half-way, it can be called again. */
bool hd_identity_remove(HdIdentityStore *store, const HdIdentity *identity, GError **error);

/* HOME/identities/ID. The caller frees it. */
char *hd_identity_directory(HdIdentityStore *store, const char *id);

/* {id, kind, name, created_at} */
json_t *hd_identity_to_json(const HdIdentity *identity);

/* {items, next} by name. `cursor` is NULL or an earlier page's `next`. `limit` is brought into
 * 1 to HD_PAGE_MAX_ITEMS. */
json_t *hd_identity_list(HdIdentityStore *store, HdIdentityKind kind, int limit,
                         const char *cursor);

/* What creating, forking and changing a desktop read from a body alike. */
#pragma once

#include "api/route.h"
#include "desktop/guest/guest.h"
#include "provisioner/lifecycle/lifecycle.h"
#include "provisioner/limits/quota.h"
#include "provisioner/store/labels.h"
#include "provisioner/store/settings.h"

/* Making a desktop from a snapshot asks for both, by either route. */
#define HD_OPERATION_DESKTOP_CREATE HD_OPERATION("desktop.create", ACT, SELF)
#define HD_OPERATION_SNAPSHOT_FORK HD_OPERATION("snapshot.fork", SNAPSHOT, ANYONE)

// clang-format off
#define HD_OWNER_FIELD \
    {"identity", HD_TYPE_TEXT, HD_IS_DEFERRED, "Whose it is to be. Only the admin gives this."}

/* They are audited from the reply, as a name is. */
#define HD_LABELS_FIELD \
    {"labels", HD_TYPE_OTHER, .about = "To find it by. They replace all that it had.", \
     .check = hd_labels_check, \
     .schema = "{\"type\":\"object\",\"maxProperties\":" G_STRINGIFY(HD_LABELS_MAX_COUNT) \
               ",\"propertyNames\":{\"pattern\":\"" HD_LABEL_NAME_FORM "\"}" \
               ",\"additionalProperties\":{\"type\":\"string\"}}"}

/* The settings as HdParameter. It comes last in a list, which it ends. */
#define HD_SETTING_FIELDS \
    HD_LABELS_FIELD, HD_DESKTOP_SETTINGS(HD_GUEST_FIELD, HD_NUMBER_FIELD) {NULL}
#define HD_GUEST_FIELD(field, option, value, help, type, ...) \
    {field, type, HD_IS_AUDITED, __VA_ARGS__},
#define HD_NUMBER_FIELD(field, option, value, help, about, maximum, ...) \
    {field, HD_TYPE_INTEGER, HD_IS_AUDITED, about, .cap = (maximum)},

#define HD_SIDE_SCHEMA(min, max) \
    "{\"type\":\"integer\",\"minimum\":" G_STRINGIFY(min) ",\"maximum\":" G_STRINGIFY(max) "}"
#define HD_SCREEN_SCHEMA \
    "{\"required\":{\"width\":" HD_SIDE_SCHEMA(HD_GUEST_MIN_WIDTH, HD_GUEST_MAX_WIDTH) \
    ",\"height\":" HD_SIDE_SCHEMA(HD_GUEST_MIN_HEIGHT, HD_GUEST_MAX_HEIGHT) "}}"
// clang-format on

bool hd_screen_field_check(const json_t *body, const char *name, GError **error);

/* Whose a new desktop will be: the body's `identity`, which only the admin may make another's; else
 * the owner of `snapshot`, unless that is NULL; else the caller. */
bool hd_context_new_owner(HdContext *context, const HdSnapshot *snapshot, HdId *owner,
                          GError **error);

/* Makes the entry tell of a new desktop, as a reply has `described` it. False if it is gone. */
bool hd_context_audit_new_desktop(HdContext *context, const json_t *described, HdAuditEntry *entry,
                                  json_t *details);

/* The desktop as the API shows it. It may have been deleted meanwhile. */
json_t *hd_context_describe(HdContext *context, HdDesktop *desktop);

/* Erasure, and legal holds. */
#include "api/route.h"

#include "identity/legal_hold.h"
#include "identity/vault.h"
#include "provisioner/store/lineage.h"
#include "service/erasure/erasure.h"

/* The identity or the desktop that the path names. That desktop may have been deleted, so the
 * router cannot find it. */
typedef struct {
    HdId owner;
    const char *desktop_id;
    const char *id;
} Subject;

static bool find_subject(HdContext *context, Subject *subject, GError **error) {
    if (!context->id) {
        *subject = (Subject){context->identity.id, NULL, context->identity.id.text};
        return true;
    }
    const char *id = context->id;
    HdId owner = hd_lineage_owner(context->api->database, hd_id_is_valid(id, "dsk") ? id : "");
    *subject = (Subject){owner, id, id};
    if (hd_context_check_target(context, context->route->operation,
                                (HdTarget){*owner.text ? owner.text : NULL, id}, "desktop", id,
                                error)) {
        return true;
    }
    if (hd_error_is(*error, HD_ERROR_NOT_FOUND) &&
        hd_vault_is_destroyed(context->api->identities, id)) {
        g_prefix_error(error, "it was erased, so ");
    }
    return false;
}

/* A "dry_run" in the query must not be overlooked, and the erasure run. */
static bool check_dry_run(const HdContext *context, GError **error) {
    return (!hd_request_query(context->request)->name ||
            hd_fail(error, HD_ERROR_INVALID_REQUEST,
                    "this route takes no query: put {\"dry_run\":true} in the body")) &&
           hd_context_check_field(context, "dry_run", error);
}

static HD_WAITS json_t *erase(HdContext *context, GError **error) {
    Subject subject;
    bool dry_run = hd_context_boolean(context, "dry_run");
    return find_subject(context, &subject, error) && check_dry_run(context, error)
               ? hd_erase(context->api->eraser, &context->actor, subject.id, dry_run, error)
               : NULL;
}

static HD_WAITS json_t *place_hold(HdContext *context, GError **error) {
    Subject subject;
    if (!find_subject(context, &subject, error)) {
        return NULL;
    }
    const char *reason = hd_context_text(context, "reason");
    g_autoptr(json_t) hold = hd_legal_hold_place(context->api->identities,
                                                 (HdTarget){subject.owner.text, subject.desktop_id},
                                                 reason ? reason : "", hd_clock_now_ms(), error);
    return hold && hd_database_sync(context->api->database, error) ? g_steal_pointer(&hold) : NULL;
}

static HD_WAITS json_t *release_hold(HdContext *context, GError **error) {
    Subject subject;
    return find_subject(context, &subject, error) &&
                   hd_legal_hold_release(context->api->identities, subject.id, error) &&
                   hd_database_sync(context->api->database, error)
               ? json_pack("{s:s, s:b}", "id", subject.id, "released", true)
               : NULL;
}

static json_t *list_holds(HdContext *context, GError **error) {
    int limit;
    return hd_context_page_limit(context, &limit, error)
               ? hd_legal_hold_list(context->api->identities, limit,
                                    hd_request_parameter(context->request, "cursor"))
               : NULL;
}

#define IDENTITY "/v1/identities/{identity}"
#define DESKTOP "/v1/desktops/{id}"

#define HOLD_PLACE HD_OPERATION("hold.place", NOTHING, ADMIN)
#define HOLD_RELEASE HD_OPERATION("hold.release", NOTHING, ADMIN)

// clang-format off
static const HdParameter erase_fields[] = {
    {"dry_run", HD_TYPE_BOOLEAN, HD_IS_AUDITED | HD_IS_DEFERRED,
     .schema = HD_JSON({"default": false})},
    {NULL},
};

static const HdParameter hold_fields[] = {
    {"reason", HD_TYPE_TEXT, HD_IS_AUDITED, .max = HD_LEGAL_HOLD_REASON_MAX_BYTES},
    {NULL},
};

const HdRoute hd_erasure_routes[] = {
    {"POST", IDENTITY "/erase", HD_OPERATION("identity.erase", NOTHING, ADMIN), erase,
        "eraseIdentity", "Destroy an identity and all that descends from it",
        .fields = erase_fields, .reply = HD_REF("Erasure"),
        .audit = {.is_urgent = true, .outlives_erasure = true}},
    {"POST", DESKTOP "/erase", HD_OPERATION("desktop.erase", NOTHING, ADMIN), erase,
        "eraseDesktop", "Destroy a desktop and all that descends from it",
        .fields = erase_fields, .flags = HD_ROUTE_AUTHORIZES_ITSELF, .reply = HD_REF("Erasure"),
        .audit = {.is_urgent = true, .outlives_erasure = true}},
    {"PUT", IDENTITY "/hold", HOLD_PLACE, place_hold,
        "holdIdentity", "Put an identity under a legal hold",
        .fields = hold_fields, .reply = HD_REF("Hold"), .audit = {.is_urgent = true}},
    {"PUT", DESKTOP "/hold", HOLD_PLACE, place_hold,
        "holdDesktop", "Put a desktop under a legal hold",
        .fields = hold_fields, .flags = HD_ROUTE_AUTHORIZES_ITSELF, .reply = HD_REF("Hold"),
        .audit = {.is_urgent = true}},
    {"DELETE", IDENTITY "/hold", HOLD_RELEASE, release_hold,
        "releaseIdentityHold", "Release an identity's legal hold",
        .reply = HD_REF("Released"), .audit = {.is_urgent = true}},
    {"DELETE", DESKTOP "/hold", HOLD_RELEASE, release_hold,
        "releaseDesktopHold", "Release a desktop's legal hold",
        .flags = HD_ROUTE_AUTHORIZES_ITSELF, .reply = HD_REF("Released"),
        .audit = {.is_urgent = true}},
    {"GET", "/v1/holds", HD_OPERATION("hold.list", NOTHING, ADMIN), list_holds,
        "listHolds", "List the legal holds",
        .page = "Hold"},
    {NULL},
};
// clang-format on

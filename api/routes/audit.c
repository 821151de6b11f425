/* Reading the audit record. */
#include "api/route.h"

#include "api/query.h"
#include "audit/read.h"
#include "identity/vault.h"

#define AUDIT_READ HD_OPERATION("audit.read", AUDIT, ANYONE)

/* The filter borrows from this, and from the request. */
typedef struct {
    HdAuditFilter filter;
    HdId owner;
} Query;

/* A misspelt filter would give more than was asked for, and look like the answer. */
static bool check_names(const HdContext *context, const char *const *known, GError **error) {
    g_autoptr(json_t) names = json_object();
    for (const HdField *field = hd_request_query(context->request); field->name; field++) {
        json_object_set_new(names, field->name, json_true());
    }
    return hd_json_allow(names, known, error);
}

/* An identity that was erased has no name any more, so its id serves too. */
static bool read_owner(HdContext *context, HdId *owner, GError **error) {
    const char *id = hd_context_parameter(context, "identity");
    if (hd_id_is_valid(id, "idn") && !hd_authorize_list_owner(&context->actor)) {
        *owner = hd_id_from(id);
        return true;
    }
    return hd_context_list_owner(context, owner, error);
}

static bool check_desktop(HdContext *context, const char *id, GError **error) {
    if (!hd_id_is_valid(id, "dsk")) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"desktop\" must be a desktop's id");
    }
    HdId owner = hd_vault_desktop_owner(context->api->identities, id);
    return !hd_authorize_list_owner(&context->actor) ||
           hd_context_check_target(context, AUDIT_READ,
                                   (HdTarget){*owner.text ? owner.text : NULL, id}, "desktop", id,
                                   error);
}

static bool read_time(const HdContext *context, const char *name, int64_t *time_ms,
                      GError **error) {
    const char *given = hd_context_parameter(context, name);
    if (!given) {
        return true;
    }
    /* The "+" of an offset that was not escaped has become a space. */
    g_autofree char *text = g_strdelimit(g_strdup(given), " ", '+');
    bool ok = hd_clock_parse(text, time_ms);
    *time_ms = MAX(*time_ms, 1);
    return ok || hd_fail(error, HD_ERROR_INVALID_REQUEST,
                         "\"%s\" must be a time such as 2026-01-31T12:00:00Z, or a date", name);
}

static bool check_one_of(const char *name, const char *value, const char *const *choices,
                         GError **error) {
    g_autofree char *listed = g_strjoinv(", ", (char **)choices);
    return !value || g_strv_contains(choices, value) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"%s\" must be one of %s", name, listed);
}

#define FILTERS "identity", "desktop", "event", "outcome", "since", "until", "cursor"

static bool read_query(HdContext *context, Query *query, GError **error) {
    HdAuditFilter *filter = &query->filter;
    *filter = (HdAuditFilter){NULL, hd_context_parameter(context, "desktop"),
                              hd_context_parameter(context, "event"),
                              hd_context_parameter(context, "outcome")};
    if (!read_owner(context, &query->owner, error)) {
        return false;
    }
    filter->identity_id = *query->owner.text ? query->owner.text : NULL;
    return (!filter->desktop_id || check_desktop(context, filter->desktop_id, error)) &&
           check_one_of("outcome", filter->outcome,
                        HD_STRINGS("started", "ok", "failed", "refused"), error) &&
           read_time(context, "since", &filter->since_ms, error) &&
           read_time(context, "until", &filter->until_ms, error) &&
           hd_context_read_number(context, "cursor",
                                  "an earlier page's \"next\", or an entry's \"seq\"",
                                  &filter->cursor, error);
}

static HD_WAITS json_t *list(HdContext *context, GError **error) {
    const char *order = hd_context_parameter(context, "order");
    Query query;
    int limit;
    if (!check_names(context, HD_STRINGS(FILTERS, "limit", "order"), error) ||
        !read_query(context, &query, error) || !hd_context_page_limit(context, &limit, error) ||
        !check_one_of("order", order, HD_STRINGS("oldest", "newest"), error)) {
        return NULL;
    }
    query.filter.newest_first = g_strcmp0(order, "newest") == 0;
    return hd_audit_list(context->api->audit, query.filter, limit);
}

static HD_WAITS bool send_lines(const void *data, size_t size, void *context, GError **error) {
    return hd_context_send_piece(context, "application/x-ndjson", "audit.jsonl", data, size, error);
}

static HD_WAITS json_t *export_record(HdContext *context, GError **error) {
    Query query;
    if (check_names(context, HD_STRINGS(FILTERS), error) && read_query(context, &query, error) &&
        hd_audit_export(context->api->audit, query.filter, send_lines, context, error)) {
        hd_request_end(context->request);
    }
    return NULL;
}

static HD_WAITS json_t *checkpoint(HdContext *context, GError **error) {
    return hd_audit_checkpoint(context->api->audit, error);
}

// clang-format off
#define FILTER_PARAMETERS \
    {"identity", HD_TYPE_TEXT, .about = "A name or, for one that was erased, an id."}, \
    {"desktop", HD_TYPE_TEXT, HD_IS_AUDITED}, \
    {"event", HD_TYPE_TEXT, HD_IS_AUDITED}, \
    {"outcome", HD_TYPE_OTHER, HD_IS_AUDITED, .schema = HD_REF("AuditOutcome")}, \
    {"since", HD_TYPE_TEXT, HD_IS_AUDITED, "A time or a date."}, \
    {"until", HD_TYPE_TEXT, HD_IS_AUDITED, "A time or a date, excluded."}

const HdRoute hd_audit_routes[] = {
    {"GET", "/v1/audit", AUDIT_READ, list,
        "listAudit", "List entries of the audit record",
        .query = HD_PARAMETERS(
            FILTER_PARAMETERS,
            {"order", HD_TYPE_TEXT, .fallback_text = "oldest",
             .schema = HD_JSON({"enum": ["oldest", "newest"]})}),
        .page = "AuditEntry", .audit = {.when = HD_RECORD_SPARINGLY, .is_urgent = true}},
    {"GET", "/v1/audit/export", HD_OPERATION("audit.export", AUDIT, ANYONE), export_record,
        "exportAudit", "Get entries as signed JSON Lines, which can be verified elsewhere",
        .query = HD_PARAMETERS(
            FILTER_PARAMETERS,
            {"cursor", HD_TYPE_TEXT, .about = "The `seq` to start after."}),
        .openapi = HD_MEDIA("The lines.", "application/x-ndjson": {}),
        .audit = {.when = HD_RECORD_ALWAYS}},
    {"GET", "/v1/audit/checkpoint", AUDIT_READ, checkpoint,
        "getAuditCheckpoint", "Get the newest entry's signed hash, to keep elsewhere",
        .reply = HD_REF("AuditCheckpoint"),
        .audit = {.when = HD_RECORD_SPARINGLY, .is_urgent = true}},
    {NULL},
};
// clang-format on

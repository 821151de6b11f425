/* Reading the audit record. */
#include "api/route.h"

#include "api/query.h"
#include "api/routes/audit_csv.h"
#include "api/routes/audit_names.h"
#include "identity/tables.h"
#include "identity/vault.h"

/* The filter borrows from this, and from the request. */
typedef struct {
    HdAuditFilter filter;
    const HdActor *reader;
    HdId owner;
    const char *actor;
    json_t *desktops; /* that have had the name that was asked for, by id */
} Query;

static void query_clear(Query *query) {
    json_decref(query->desktops);
    json_decref(query->filter.test.terms);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Query, query_clear)

/* The service and strangers have no name, and go by their kind. */
static bool is_by(const json_t *actor, const char *name) {
    const char *own = json_string_value(json_object_get(actor, "name"));
    const char *holder = json_string_value(json_object_get(actor, "holder"));
    return g_strcmp0(own ? own : json_string_value(json_object_get(actor, "kind")), name) == 0 ||
           g_strcmp0(holder, name) == 0;
}

static bool passes(const json_t *entry, const void *data) {
    const Query *query = data;
    const char *identity_id = json_string_value(json_object_get(entry, "identity_id"));
    return hd_actor_may_see(query->reader, identity_id, HD_PERMISSION_AUDIT) &&
           (!query->actor || is_by(json_object_get(entry, "actor"), query->actor)) &&
           (!query->desktops ||
            json_object_get(query->desktops, json_string_value(json_object_get(entry, "desktop"))));
}

/* A misspelt filter would give more than was asked for, and look like the answer. */
static bool check_names(const HdContext *context, const char *const *known, GError **error) {
    g_autoptr(json_t) names = json_object();
    for (const HdField *field = hd_request_query(context->request); field->name; field++) {
        json_object_set_new(names, field->name, json_true());
    }
    return hd_json_allow(names, known, error);
}

/* A person owns no desktop, so a person's name as the `identity` can only mean the actor. */
static bool names_person(const HdContext *context, const char *name) {
    HdIdentity identity;
    return name && !hd_authorize_list_owner(&context->actor) &&
           hd_identity_tables_find_identity(context->api->database, name, &identity) &&
           identity.kind != HD_IDENTITY_AGENT;
}

/* An identity that was erased has no name any more, so its id serves too. */
static bool read_owner(HdContext *context, Query *query, GError **error) {
    const char *id = hd_context_parameter(context, "identity");
    HdId *owner = &query->owner;
    if (!query->actor && names_person(context, id)) {
        query->actor = id;
        return true;
    }
    if (hd_id_is_valid(id, "idn") && !hd_authorize_list_owner(&context->actor)) {
        *owner = hd_id_from(id);
        return true;
    }
    return hd_context_list_owner(context, owner, error);
}

static bool check_desktop(HdContext *context, const char *id, GError **error) {
    HdId owner = hd_vault_desktop_owner(context->api->identities, id);
    return !hd_authorize_list_owner(&context->actor) ||
           hd_context_check_target(context, HD_OPERATION_AUDIT_READ,
                                   (HdTarget){*owner.text ? owner.text : NULL, id}, "desktop", id,
                                   error);
}

static HD_WAITS bool read_desktop(HdContext *context, Query *query, GError **error) {
    const char *given = hd_context_parameter(context, "desktop");
    if (!given || hd_id_is_valid(given, "dsk")) {
        query->filter.desktop_id = given;
        return !given || check_desktop(context, given, error);
    }
    query->desktops = hd_audit_find_desktops(context, given, error);
    if (!query->desktops) {
        return false;
    }
    if (json_object_size(query->desktops) == 1) {
        query->filter.desktop_id = json_object_iter_key(json_object_iter(query->desktops));
    }
    return json_object_size(query->desktops) > 0 ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "\"desktop\" must be an id, or a name that a desktop has had, such as books or "
                   "invoices/books");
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

#define FILTERS "identity", "actor", "desktop", "event", "outcome", "since", "until", "cursor"

static HD_WAITS bool read_query(HdContext *context, Query *query, GError **error) {
    HdAuditFilter *filter = &query->filter;
    filter->event = hd_context_parameter(context, "event");
    filter->outcome = hd_context_parameter(context, "outcome");
    query->reader = &context->actor;
    query->actor = hd_context_parameter(context, "actor");
    if (!read_owner(context, query, error) || !read_desktop(context, query, error)) {
        return false;
    }
    filter->identity_id = *query->owner.text ? query->owner.text : NULL;
    filter->test =
        (HdAuditTest){passes, query,
                      json_pack("{s:s*, s:s*}", "actor", query->actor, "desktop_name",
                                query->desktops ? hd_context_parameter(context, "desktop") : NULL)};
    if (query->reader->limited & HD_PERMISSION_AUDIT) {
        json_object_set_new(filter->test.terms, "visible_to",
                            json_string(query->reader->key_id.text));
    }
    return check_one_of("outcome", filter->outcome,
                        HD_STRINGS("started", "ok", "failed", "refused"), error) &&
           read_time(context, "since", &filter->since_ms, error) &&
           read_time(context, "until", &filter->until_ms, error) &&
           hd_context_read_number(context, "cursor",
                                  "an earlier page's \"next\", or an entry's \"seq\"",
                                  &filter->cursor, error);
}

static HD_WAITS json_t *list(HdContext *context, GError **error) {
    const char *order = hd_context_parameter(context, "order");
    g_auto(Query) query = {0};
    int limit;
    if (!check_names(context, HD_STRINGS(FILTERS, "limit", "order"), error) ||
        !read_query(context, &query, error) || !hd_context_page_limit(context, &limit, error) ||
        !check_one_of("order", order, HD_STRINGS("oldest", "newest"), error)) {
        return NULL;
    }
    query.filter.newest_first = g_strcmp0(order, "newest") == 0;
    return hd_audit_list_named(context, query.filter, limit, error);
}

static HD_WAITS bool send_lines(const void *data, size_t size, void *context, GError **error) {
    return hd_context_send_piece(context, "application/x-ndjson", "audit.jsonl", data, size, error);
}

static HD_WAITS json_t *export_record(HdContext *context, GError **error) {
    g_auto(Query) query = {0};
    bool is_csv;
    if (check_names(context, HD_STRINGS(FILTERS, "format"), error) &&
        hd_context_read_choice(context, "format", "jsonl", "csv", &is_csv, error) &&
        read_query(context, &query, error) &&
        (is_csv ? hd_audit_send_csv(context, query.filter, error)
                : hd_audit_export(context->api->audit, query.filter, send_lines, context, error))) {
        hd_request_end(context->request);
    }
    return NULL;
}

static HD_WAITS json_t *checkpoint(HdContext *context, GError **error) {
    return hd_audit_checkpoint(context->api->audit, error);
}

/* A name would stay in the record past its erasure, so only an id is kept. */
static void audit_desktop(const HdContext *context, json_t *details) {
    const char *given = hd_context_parameter(context, "desktop");
    if (hd_id_is_valid(given, "dsk")) {
        json_object_set_new(details, "desktop", json_string(given));
    }
}

// clang-format off
#define FILTER_PARAMETERS \
    {"identity", HD_TYPE_TEXT, .about = "A name or, for one that was erased, an id."}, \
    {"actor", HD_TYPE_TEXT, .about = "A name, a URL's holder, `service` or `stranger`."}, \
    {"desktop", HD_TYPE_TEXT, .about = "An id, a name, or IDENTITY/NAME."}, \
    {"event", HD_TYPE_TEXT, HD_IS_AUDITED}, \
    {"outcome", HD_TYPE_OTHER, HD_IS_AUDITED, .schema = HD_REF("AuditOutcome")}, \
    {"since", HD_TYPE_TEXT, HD_IS_AUDITED, "A time or a date."}, \
    {"until", HD_TYPE_TEXT, HD_IS_AUDITED, "A time or a date, excluded."}

const HdRoute hd_audit_routes[] = {
    {"GET", "/v1/audit", HD_OPERATION_AUDIT_READ, list,
        "listAudit", "List entries of the audit record",
        .query = HD_PARAMETERS(
            FILTER_PARAMETERS,
            {"order", HD_TYPE_TEXT, .fallback_text = "oldest",
             .schema = HD_JSON({"enum": ["oldest", "newest"]})}),
        .page = "AuditEntry",
        .audit = {.when = HD_RECORD_SPARINGLY, .is_urgent = true, .on_start = audit_desktop}},
    {"GET", "/v1/audit/export", HD_OPERATION("audit.export", AUDIT, ANYONE), export_record,
        "exportAudit", "Get entries as signed JSON Lines, which can be verified, or as CSV",
        .query = HD_PARAMETERS(
            FILTER_PARAMETERS,
            {"cursor", HD_TYPE_TEXT, .about = "The `seq` to start after."},
            {"format", HD_TYPE_TEXT, HD_IS_AUDITED, .fallback_text = "jsonl",
             .schema = HD_JSON({"enum": ["jsonl", "csv"]})}),
        .openapi = HD_MEDIA("The file.", "application/x-ndjson": {}, "text/csv": {}),
        .audit = {.when = HD_RECORD_ALWAYS, .on_start = audit_desktop}},
    {"GET", "/v1/audit/checkpoint", HD_OPERATION_AUDIT_READ, checkpoint,
        "getAuditCheckpoint", "Get the newest entry's signed hash, to keep elsewhere",
        .reply = HD_REF("AuditCheckpoint"),
        .audit = {.when = HD_RECORD_SPARINGLY, .is_urgent = true}},
    {NULL},
};
// clang-format on

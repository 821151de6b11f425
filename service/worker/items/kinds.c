/* What `items` holds of each kind of thing. A tag is a filter that it passes, as NAME=VALUE. */
#include "service/worker/items/private.h"

#include "identity/url_list.h"
#include "identity/vault.h"
#include "recording/summary.h"
#include "service/jobs/private.h"
#include "session/connections.h"

/* Part of the stored format. */
#define SEAL_CONTEXT "an item's private fields"

typedef struct {
    HdId identity_id;
    HdId parent_id;
    int64_t created_ms;
    int64_t bytes;
    int64_t listed_until_ms;
    json_t *tags;
} Columns;

typedef struct {
    const char *name;
    json_t *(*describe)(HdWorker *worker, const char *id, Columns *columns);
    const char *tagged[4];  /* fields of the document, which lists filter by */
    const char *private[3]; /* fields that the home keeps only encrypted, or only in memory */
    bool is_named;          /* uniquely, within its identity */
} Kind;

static json_t *describe_desktop(HdWorker *worker, const char *id, Columns *columns) {
    HdDesktop *desktop = hd_provisioner_find(worker->api->provisioner, id);
    if (!desktop) {
        return NULL;
    }
    columns->identity_id = hd_desktop_record(desktop)->identity_id;
    columns->created_ms = hd_desktop_record(desktop)->created_ms;
    json_t *document = hd_session_describe(hd_hub_session(worker->api->hub, desktop)), *value;
    const char *label;
    json_object_foreach (json_object_get(document, "labels"), label, value) {
        json_array_append_new(columns->tags, json_sprintf("label=%s", label));
        json_array_append_new(columns->tags,
                              json_sprintf("label=%s=%s", label, json_string_value(value)));
    }
    return document;
}

static json_t *describe_snapshot(HdWorker *worker, const char *id, Columns *columns) {
    HdSnapshot snapshot;
    if (!hd_snapshot_find(worker->api->provisioner, id, &snapshot)) {
        return NULL;
    }
    columns->identity_id = snapshot.identity_id;
    columns->created_ms = snapshot.created_ms;
    columns->bytes = snapshot.bytes;
    return hd_snapshot_to_json(worker->api->provisioner, &snapshot);
}

static json_t *describe_recording(HdWorker *worker, const char *id, Columns *columns) {
    HdRecording recording;
    if (!hd_recording_find(worker->api->recorder, id, &recording)) {
        return NULL;
    }
    columns->identity_id = recording.identity_id;
    columns->created_ms = recording.started_ms;
    return hd_recording_to_json(worker->api->recorder, &recording);
}

static json_t *describe_job(HdWorker *worker, const char *id, Columns *columns) {
    HdStoredJob job;
    if (!hd_job_get(worker->api->database, id, &job)) {
        return NULL;
    }
    columns->identity_id = job.identity_id;
    columns->created_ms = job.created_ms;
    return hd_job_to_json(worker->api, &job);
}

/* A run that is damaged is not listed, but must still be found to be deleted. */
static json_t *describe_run(HdWorker *worker, const char *id, Columns *columns) {
    HdRun run;
    if (!hd_run_get(worker->api->database, id, &run)) {
        return NULL;
    }
    columns->identity_id = run.identity_id;
    columns->parent_id = run.job_id;
    columns->created_ms = run.created_ms;
    json_t *document = hd_run_to_json(worker->api->jobs, &run, NULL);
    columns->listed_until_ms = document ? G_MAXINT64 : 0;
    return document ? document : json_object();
}

/* So too a URL that is revoked or expired, as revoking it again is no error. */
static json_t *describe_url(HdWorker *worker, const char *id, Columns *columns) {
    HdApi *api = worker->api;
    g_autoptr(HdQuery) query = hd_database_query(
        api->database, "SELECT desktop_id, created_ms, rowid FROM urls WHERE id = ?", "s", id);
    const HdDesktop *desktop = hd_query_next(query)
                                   ? hd_provisioner_find(api->provisioner, hd_query_text(query, 0))
                                   : NULL;
    if (!desktop) {
        return NULL;
    }
    columns->identity_id = hd_desktop_record(desktop)->identity_id;
    columns->parent_id = hd_desktop_record(desktop)->id;
    columns->created_ms = hd_query_int(query, 1);
    g_autoptr(json_t) desktop_ids = json_pack("[s]", hd_desktop_id(desktop));
    g_autoptr(json_t) connections = json_object();
    hd_hub_count_connections(api->hub, hd_desktop_id(desktop), connections);
    HdUrlFilter filter = {desktop_ids, connections, .cursor = hd_query_int(query, 2) + 1,
                          .limit = 1};
    g_autoptr(json_t) page = hd_url_list(api->identities, filter, 0);
    json_t *document = json_array_get(json_object_get(page, "items"), 0);
    if (g_strcmp0(hd_row_text(document, "id"), id) != 0) {
        columns->listed_until_ms = 0;
        return json_object();
    }
    if (!json_object_get(connections, id)) {
        hd_clock_parse(hd_row_text(document, "expires_at"), &columns->listed_until_ms);
    }
    return json_incref(document);
}

static const Kind kinds[] = {
    {"desktop", describe_desktop, {"name"}, {"control", "help"}, .is_named = true},
    {"snapshot", describe_snapshot, {"desktop", "label"}},
    {"recording", describe_recording, {"desktop"}},
    {"job", describe_job, .is_named = true},
    {"run", describe_run, {"job", "state"}, {"error", "file_name"}},
    {"url", describe_url},
};

/* Moves the private fields that hold anything into one, "sealed". */
static void seal(HdWorker *worker, const Kind *kind, HdId identity_id, json_t *document) {
    g_autoptr(json_t) fields = json_object();
    for (const char *const *name = kind->private; *name; name++) {
        json_t *value = hd_json_get(document, *name);
        if (value && !(json_is_array(value) && json_array_size(value) == 0)) {
            json_object_set(fields, *name, value);
            json_object_del(document, *name);
        }
    }
    g_auto(HdCipherKey) key = {0};
    if (json_object_size(fields) > 0 &&
        hd_vault_load_data_key(worker->api->identities, identity_id.text, &key, NULL)) {
        g_autofree char *text = hd_json_dump(fields);
        g_autoptr(GBytes) sealed = hd_vault_seal(&key, SEAL_CONTEXT, text, strlen(text));
        json_object_set_new(document, "sealed", hd_bytes_to_json(sealed));
    }
}

json_t *hd_item_describe(HdWorker *worker, const char *kind_name, const char *id) {
    const Kind *kind = kinds;
    while (!g_str_equal(kind->name, kind_name)) {
        kind++;
    }
    g_autoptr(json_t) tags = json_array();
    Columns columns = {.listed_until_ms = G_MAXINT64, .tags = tags};
    json_t *document = kind->describe(worker, id, &columns);
    if (!document) {
        return NULL;
    }
    for (const char *const *name = kind->tagged; *name; name++) {
        const char *value = hd_row_text(document, *name);
        json_array_append_new(tags, json_sprintf("%s=%s", *name, value ? value : ""));
    }
    seal(worker, kind, columns.identity_id, document);
    return json_pack(
        "{s:s, s:s?, s:o, s:I, s:O, s:I, s:I, s:o}", "identity_id", columns.identity_id.text,
        "name", kind->is_named ? hd_row_text(document, "name") : NULL, "parent_id",
        hd_json_text_or_null(columns.parent_id.text), "created_ms", (json_int_t)columns.created_ms,
        "tags", tags, "bytes", (json_int_t)columns.bytes, "listed_until_ms",
        (json_int_t)columns.listed_until_ms, "document", document);
}

json_t *hd_item_show(HdWorker *worker, const json_t *row) {
    json_t *document = json_object_get(row, "document");
    if (hd_row_text(document, "sealed")) {
        g_auto(HdCipherKey) key = {0};
        g_autoptr(GBytes) sealed = hd_row_bytes(document, "sealed");
        g_autoptr(GBytes) text = hd_vault_load_data_key(worker->api->identities,
                                                        hd_row_text(row, "identity_id"), &key, NULL)
                                     ? hd_vault_open(&key, SEAL_CONTEXT, sealed, NULL)
                                     : NULL;
        if (!text) {
            return NULL;
        }
        json_object_del(document, "sealed");
        json_object_update_new(
            document, hd_json_parse(g_bytes_get_data(text, NULL), g_bytes_get_size(text), NULL));
    }
    return json_incref(document);
}

/* What an erasure reaches, as the API shows it. */
#include "service/erasure/private.h"

#include "identity/legal_hold.h"
#include "provisioner/recovery/quarantine.h"
#include "provisioner/store/commit_table.h"
#include "provisioner/store/lineage.h"
#include "provisioner/store/purge.h"
#include "recording/index.h"

/* Each list is an object by id while it is gathered, as an identity and its desktops overlap. */
typedef struct {
    const HdEraser *eraser;
    json_t *desktops;
    json_t *snapshots;
    json_t *recordings;
    json_t *holds;
    json_t *images;
} Report;

static json_t *name_of(const HdEraser *eraser, const char *identity_id) {
    HdIdentity identity = {0};
    hd_identity_get(eraser->identities, identity_id, &identity, NULL);
    return hd_json_text_or_null(identity.name);
}

static void add_hold(Report *report, const char *id) {
    json_t *hold = hd_legal_hold_show(report->eraser->identities, id);
    if (hold) {
        json_object_set_new(report->holds, id, hold);
    }
}

static void add_desktop(Report *report, const char *id, const char *owner_id) {
    const HdEraser *eraser = report->eraser;
    const HdDesktop *desktop = hd_provisioner_find(eraser->provisioner, id);
    json_object_set_new(
        report->desktops, id,
        json_pack("{s:s, s:o, s:s?, s:b}", "id", id, "identity", name_of(eraser, owner_id), "name",
                  desktop ? hd_desktop_record(desktop)->name : NULL, "deleted", !desktop));
    HdRecording recording;
    if (hd_index_find(eraser->database, id, &recording)) {
        json_object_set_new(report->recordings, recording.id.text, json_string(recording.id.text));
    }
}

static void add(Report *report, const char *id) {
    const HdEraser *eraser = report->eraser;
    HdId owner = hd_lineage_owner(eraser->database, id);
    add_hold(report, id);
    add_hold(report, owner.text);
    if (hd_id_is_valid(id, "dsk") && *owner.text) {
        add_desktop(report, id, owner.text);
    }
    g_autoptr(GArray) commits = hd_commit_table_list(eraser->database, id);
    for (guint i = 0; i < commits->len; i++) {
        const char *name = g_array_index(commits, HdCommit, i).label.name;
        json_object_set_new(report->images, name, json_string(name));
    }
    g_autoptr(GArray) snapshots = hd_purge_list_snapshots(eraser->provisioner, id);
    for (guint i = 0; i < snapshots->len; i++) {
        const char *snapshot_id = g_array_index(snapshots, HdId, i).text;
        json_object_set_new(report->snapshots, snapshot_id, json_string(snapshot_id));
    }
}

/* Takes `object`. */
static json_t *values_of(json_t *object) {
    json_t *values = json_array();
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        json_array_append(values, value);
    }
    json_decref(object);
    return values;
}

static json_t *list_quarantined(const HdEraser *eraser, const GArray *ids) {
    g_autoptr(GArray) items = hd_purge_list_quarantined(eraser->provisioner, ids);
    json_t *list = json_array();
    for (guint i = 0; i < items->len; i++) {
        json_array_append_new(list, json_string(g_array_index(items, HdQuarantined, i).id.text));
    }
    return list;
}

json_t *hd_erasure_report(const HdEraser *eraser, const GArray *ids, bool dry_run) {
    Report report = {eraser,        json_object(), json_object(),
                     json_object(), json_object(), json_object()};
    for (guint i = 0; i < ids->len; i++) {
        add(&report, g_array_index(ids, HdId, i).text);
    }
    const char *id = g_array_index(ids, HdId, 0).text;
    return json_pack("{s:s, s:o, s:b, s:o, s:o, s:o, s:o, s:o, s:o}", "id", id, "identity",
                     name_of(eraser, id), "dry_run", dry_run, "desktops",
                     values_of(report.desktops), "snapshots", values_of(report.snapshots), "images",
                     values_of(report.images), "recordings", values_of(report.recordings),
                     "quarantined", list_quarantined(eraser, ids), "holds",
                     values_of(report.holds));
}

/* What the files of this part share. */
#pragma once

#include "audit/shared.h"
#include "fleet/items.h"
#include "provisioner/limits/quota.h"
#include "service/jobs/tables.h"
#include "service/worker/items/items.h"

struct HdItems {
    HdLock publishing;
    GError *failure; /* of the last attempt at that, or NULL */
    HdCondition changed;
    json_t *released;       /* ids of reservations, which end with the next publishing */
    json_t *connected_urls; /* their sockets by id, as last published */
    json_t *capabilities;   /* of each desktop by id, when they were last looked at */
    GHashTable *elsewhere;  /* HdQuota by identity: what it uses on other workers */
    HdSharedQuota shared_quota;
    int64_t free_desktops; /* as the gauge shows it */
    int64_t catch_up;      /* the latest that this worker has yet to answer, or 0 */
    HdCondition asked;
    HdAuditStore audit_store;
    HdLock sharing_audit;
    HdLock putting_files;
};

extern const char *const hd_items_migrations[];

/* Bytes travel as base64. */
static inline GBytes *hd_row_bytes(const json_t *row, const char *column) {
    gsize size;
    guchar *data = g_base64_decode(hd_row_text(row, column), &size);
    return g_bytes_new_take(data, size);
}

static inline json_t *hd_bytes_to_json(GBytes *bytes) {
    g_autofree char *text = g_base64_encode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    return json_string(text);
}

/* kinds.c. The item's row as publish_items takes it, or NULL if the home does not hold it. */
json_t *hd_item_describe(HdWorker *worker, const char *kind, const char *id);

/* A row of hd_items_list as the API shows it; NULL if its identity is erased. */
json_t *hd_item_show(HdWorker *worker, const json_t *row);

/* publish.c. The second notes every change from then on, and all that the home holds as changed. */
bool hd_items_migrate_home(HdWorker *worker, GError **error);
bool hd_items_watch_home(HdWorker *worker, GError **error);
void hd_items_mark(HdWorker *worker, const char *id);
HD_WAITS void hd_items_keep_publishing(void *worker);

/* catch_up.c. Waits, for a few seconds at most, until all live workers have published what they
 * had, also what changes too often to be published at once. */
HD_WAITS bool hd_items_catch_up(HdWorker *worker, GError **error);
void hd_items_answer_catch_ups(HdWorker *worker);

/* usage.c */
HD_WAITS bool hd_items_report(HdWorker *worker, GError **error);
HD_WAITS void hd_items_keep_reporting(void *worker);
HD_WAITS bool hd_items_learn_usage(HdWorker *worker, const char *identity_id, GError **error);
HdQuota hd_items_used_elsewhere(void *worker, const char *identity_id);

/* names.c. The functions of HdSharedQuota. */
HD_WAITS bool hd_items_reserve_desktops(void *worker, HdReservation *reservation, int64_t limit,
                                        int64_t *used, GError **error);
void hd_items_release(void *worker, const HdReservation *reservation);

/* audit_store.c. The second waits until the fleet's record has all of this worker's entries. */
bool hd_items_open_audit(HdWorker *worker, GError **error);
HD_WAITS bool hd_items_share_audit(HdWorker *worker, GError **error);

/* job_mover.c. Puts the files of a job in the store. */
HD_WAITS void hd_items_replicate_job(HdWorker *worker, const HdStoredJob *job);

/* runs.c */
extern const HdRoute hd_items_peer_routes[];
void hd_items_serve_runs(HdWorker *worker);

/* Wrappers, in the files above. */
HD_WAITS json_t *hd_items_wrap_audit(HdStep step, GError **error);
HD_WAITS json_t *hd_items_wrap_list(HdStep step, GError **error);
HD_WAITS json_t *hd_items_wrap_quota(HdStep step, GError **error);
HD_WAITS json_t *hd_items_wrap_create(HdStep step, GError **error);
HD_WAITS json_t *hd_items_wrap_job(HdStep step, GError **error);
HD_WAITS json_t *hd_items_wrap_upload(HdStep step, GError **error);
HD_WAITS json_t *hd_items_wrap_new_job(HdStep step, GError **error);

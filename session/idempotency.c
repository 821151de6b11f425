#include "session/idempotency.h"

#include "identity/vault.h"
#include "session/private.h"

/* `sealed` is JSON under the desktop's key: {digest}, and `outcome` once there is one. In the
 * clear, even the digest would let a short text that was typed be guessed. A fork's row has its
 * snapshot's id as `desktop_id`. */
static const char *const migrations[] = {
    "CREATE TABLE idempotency_keys ("
    "  desktop_id TEXT NOT NULL, key TEXT NOT NULL, sealed BLOB NOT NULL,"
    "  expires_ms INTEGER NOT NULL, PRIMARY KEY (desktop_id, key)) STRICT;"
    "CREATE INDEX idempotency_keys_by_expiry ON idempotency_keys (expires_ms)",
    NULL,
};

/* An outcome with its pictures. The hub keeps them oldest first. */
typedef struct {
    HdId identity_id;
    HdId subject_id;
    char *key;
    HdOutcome outcome;
    size_t bytes;
    int64_t expires_ms;
} Kept;

bool hd_idempotency_migrate(HdDatabase *database, GError **error) {
    return hd_database_migrate(database, "session", migrations, error);
}

HdIdempotency hd_idempotency_new(const char *identity_id, const char *subject_id, const char *key,
                                 const json_t *deeds) {
    g_autofree char *text = json_dumps(deeds, JSON_COMPACT | JSON_SORT_KEYS);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    HdIdempotency request = {identity_id, subject_id, key};
    g_strlcpy(request.digest, digest, sizeof request.digest);
    return request;
}

HdIdempotency hd_idempotency_of(const HdDesktop *desktop, const char *key, const json_t *message) {
    g_autoptr(json_t) deeds =
        json_pack("[O?O?O?]", hd_json_get(message, "actions"), hd_json_get(message, "dialect"),
                  hd_json_get(message, "size"));
    return hd_idempotency_new(hd_desktop_owner_id(desktop), hd_desktop_id(desktop), key, deeds);
}

static int compare_keys(const void *left, const void *right) {
    const HdIdempotency *one = left, *other = right;
    return !g_str_equal(one->key, other->key) || !g_str_equal(one->subject_id, other->subject_id);
}

HD_WAITS void hd_idempotency_lock(HdHub *hub, const HdIdempotency *request) {
    while (g_list_find_custom(hub->locked_keys, request, compare_keys)) {
        hd_condition_wait(&hub->key_unlocked, HD_NO_DEADLINE);
    }
    hub->locked_keys = g_list_prepend(hub->locked_keys, (void *)request);
}

void hd_idempotency_unlock(HdHub *hub, const HdIdempotency *request) {
    hub->locked_keys = g_list_remove(hub->locked_keys, request);
    hd_condition_notify(&hub->key_unlocked);
}

static const Kept *find_kept(const HdHub *hub, const HdIdempotency *request, int64_t now_ms) {
    for (GList *link = hub->outcomes.tail; link; link = link->prev) {
        const Kept *kept = link->data;
        if (kept->expires_ms > now_ms && g_str_equal(kept->key, request->key) &&
            g_str_equal(kept->subject_id.text, request->subject_id)) {
            return kept;
        }
    }
    return NULL;
}

static void drop_kept(HdHub *hub, GList *link) {
    g_autofree Kept *kept = link->data;
    g_queue_delete_link(&hub->outcomes, link);
    hd_tally_add(&hub->outcome_bytes, kept->identity_id.text, -(int64_t)kept->bytes);
    hd_outcome_clear(&kept->outcome);
    g_free(kept->key);
}

/* Whoever holds the most loses its oldest, so one identity's pictures cannot push out another's. */
static void make_room(HdHub *hub) {
    while (hub->outcome_bytes.total > (int64_t)HD_IDEMPOTENCY_MAX_PICTURE_BYTES) {
        const char *identity_id = hd_tally_largest(&hub->outcome_bytes);
        GList *link = hub->outcomes.head;
        while (!g_str_equal(((Kept *)link->data)->identity_id.text, identity_id)) {
            link = link->next;
        }
        drop_kept(hub, link);
    }
}

static HdOutcome copy_outcome(const HdOutcome *outcome) {
    return (HdOutcome){json_deep_copy(outcome->json), g_ptr_array_ref(outcome->pictures)};
}

/* Part of the stored format, as it is authenticated with the row. */
static char *context_of(const HdIdempotency *request) {
    return g_strdup_printf("the idempotency key \"%s\" of %s", request->key, request->subject_id);
}

static bool load_key(HdHub *hub, const HdIdempotency *request, HdCipherKey *key, GError **error) {
    HdIdentityStore *store = hub->options.identities;
    return hd_id_is_valid(request->subject_id, "dsk")
               ? hd_vault_ensure_desktop_key(store, request->identity_id, request->subject_id, key,
                                             error)
               : hd_vault_load_data_key(store, request->identity_id, key, error);
}

/* `outcome` may be NULL. */
static GBytes *seal(HdHub *hub, const HdIdempotency *request, json_t *outcome, GError **error) {
    g_auto(HdCipherKey) key = {0};
    if (!load_key(hub, request, &key, error)) {
        return NULL;
    }
    g_autoptr(json_t) row = json_pack("{s:s, s:O*}", "digest", request->digest, "outcome", outcome);
    g_autofree char *text = hd_json_dump(row);
    g_autofree char *context = context_of(request);
    return hd_vault_seal(&key, context, text, strlen(text));
}

static json_t *unseal(HdHub *hub, const HdIdempotency *request, GBytes *sealed, GError **error) {
    g_auto(HdCipherKey) key = {0};
    if (!load_key(hub, request, &key, error)) {
        return NULL;
    }
    g_autofree char *context = context_of(request);
    g_autoptr(GBytes) text = hd_vault_open(&key, context, sealed, error);
    return text ? hd_json_parse(g_bytes_get_data(text, NULL), g_bytes_get_size(text), error) : NULL;
}

static GBytes *find_sealed(HdHub *hub, const HdIdempotency *request, int64_t now_ms) {
    g_autoptr(HdQuery) query = hd_database_query(
        hub->options.database,
        "SELECT sealed FROM idempotency_keys WHERE desktop_id = ? AND key = ? AND expires_ms > ?",
        "ssi", request->subject_id, request->key, now_ms);
    return hd_query_next(query) ? hd_query_bytes(query, 0) : NULL;
}

bool hd_idempotency_recall(HdHub *hub, const HdIdempotency *request, int64_t now_ms,
                           HdOutcome *outcome, GError **error) {
    g_autoptr(GBytes) sealed = find_sealed(hub, request, now_ms);
    if (!sealed) {
        return true;
    }
    g_autoptr(json_t) row = unseal(hub, request, sealed, error);
    if (!row) {
        return false;
    }
    if (g_strcmp0(json_string_value(json_object_get(row, "digest")), request->digest) != 0) {
        return hd_fail(error, HD_ERROR_IDEMPOTENCY_CONFLICT,
                       "this idempotency key was used for another request within the last 10 "
                       "minutes: choose a new one");
    }
    json_t *stored = json_object_get(row, "outcome");
    if (!stored) {
        return hd_fail(
            error, HD_ERROR_OUTCOME_UNKNOWN,
            "the service died while it ran the request with this idempotency key, so "
            "part of it may have happened: look at the screen, then go on with a new key");
    }
    const Kept *kept = find_kept(hub, request, now_ms);
    *outcome =
        kept ? copy_outcome(&kept->outcome) : (HdOutcome){json_incref(stored), hd_pictures_new()};
    return true;
}

/* However long the request runs, its key must outlast it. */
bool hd_idempotency_begin(HdHub *hub, const HdIdempotency *request, int64_t now_ms,
                          GError **error) {
    g_autoptr(GBytes) sealed = seal(hub, request, NULL, error);
    return sealed &&
           hd_database_run(hub->options.database, error,
                           "REPLACE INTO idempotency_keys VALUES (?, ?, ?, ?)", "ssbi",
                           request->subject_id, request->key, g_bytes_get_data(sealed, NULL),
                           g_bytes_get_size(sealed), now_ms + (int64_t)24 * 60 * 60 * 1000);
}

static json_t *without_frames(const json_t *outcome) {
    json_t *copy = json_deep_copy(outcome);
    json_object_del(copy, "frame");
    size_t i;
    json_t *result;
    json_array_foreach (json_object_get(copy, "results"), i, result) {
        json_object_del(result, "frame");
    }
    return copy;
}

void hd_idempotency_finish(HdHub *hub, const HdIdempotency *request, const HdOutcome *outcome,
                           int64_t now_ms) {
    HdDatabase *database = hub->options.database;
    int64_t expires_ms = now_ms + HD_IDEMPOTENCY_LIFETIME_MS;
    g_autoptr(json_t) stored = without_frames(outcome->json);
    g_autoptr(GBytes) sealed = seal(hub, request, stored, NULL);
    /* The row is gone if its desktop was deleted meanwhile, and then no picture may stay either. */
    bool is_stored =
        sealed &&
        hd_database_run(database, NULL,
                        "UPDATE idempotency_keys SET sealed = ?, expires_ms = ? WHERE desktop_id = "
                        "? AND key = ?",
                        "biss", g_bytes_get_data(sealed, NULL), g_bytes_get_size(sealed),
                        expires_ms, request->subject_id, request->key) &&
        hd_database_changes(database) > 0;
    if (!is_stored || outcome->pictures->len == 0) {
        return;
    }
    Kept *kept = g_new(Kept, 1);
    *kept = (Kept){hd_id_from(request->identity_id), hd_id_from(request->subject_id),
                   g_strdup(request->key),           copy_outcome(outcome),
                   g_bytes_get_size(sealed),         expires_ms};
    for (guint i = 0; i < outcome->pictures->len; i++) {
        kept->bytes += g_bytes_get_size(outcome->pictures->pdata[i]);
    }
    g_queue_push_tail(&hub->outcomes, kept);
    hd_tally_add(&hub->outcome_bytes, request->identity_id, (int64_t)kept->bytes);
    make_room(hub);
}

static json_t *verdict_of(const json_t *result) {
    json_t *code = json_object_get(json_object_get(result, "error"), "code");
    return json_pack("{s:O, s:o*}", "ok", json_object_get(result, "ok"), "error",
                     code ? json_pack("{s:O, s:s}", "code", code, "message",
                                      "it ran in private, so no more is kept")
                          : NULL);
}

void hd_idempotency_finish_bare(HdHub *hub, const HdIdempotency *request, const HdOutcome *outcome,
                                int64_t now_ms) {
    g_auto(HdOutcome) bare = {verdict_of(outcome->json), hd_pictures_new()};
    json_t *verdicts = json_array(), *result;
    size_t i;
    json_array_foreach (json_object_get(outcome->json, "results"), i, result) {
        json_array_append_new(verdicts, verdict_of(result));
    }
    json_object_set_new(bare.json, "results", verdicts);
    hd_idempotency_finish(hub, request, &bare, now_ms);
}

void hd_idempotency_abandon(HdHub *hub, const HdIdempotency *request) {
    hd_database_run(hub->options.database, NULL,
                    "DELETE FROM idempotency_keys WHERE desktop_id = ? AND key = ?", "ss",
                    request->subject_id, request->key);
}

void hd_idempotency_expire(HdHub *hub, int64_t now_ms) {
    hd_database_run(hub->options.database, NULL,
                    "DELETE FROM idempotency_keys WHERE expires_ms <= ?", "i", now_ms);
    while (hub->outcomes.head && ((Kept *)hub->outcomes.head->data)->expires_ms <= now_ms) {
        drop_kept(hub, hub->outcomes.head);
    }
}

void hd_idempotency_forget(HdHub *hub, const char *desktop_id) {
    hd_database_run(hub->options.database, NULL,
                    "DELETE FROM idempotency_keys WHERE desktop_id = ?", "s", desktop_id);
    for (GList *link = hub->outcomes.head, *next; link; link = next) {
        next = link->next;
        if (g_str_equal(((Kept *)link->data)->subject_id.text, desktop_id)) {
            drop_kept(hub, link);
        }
    }
}

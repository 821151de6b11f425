/* The chain's rules, and checkpoints. */
#include "audit/verify.h"

#include "common/clock.h"

#include <inttypes.h>

enum {
    /* Asking for a checkpoint adds an entry, unless its caller had one within ten minutes. */
    CHECKPOINT_LAG_MS = 15 * 60 * 1000
};

typedef struct {
    int64_t seq;
    HdAuditHash hash;
    int64_t time_ms; /* when it was taken; 0 if it does not say */
} Checkpoint;

void hd_audit_check_clear(HdAuditCheck *check) {
    g_clear_pointer(&check->checkpoints, g_array_unref);
}

bool hd_audit_check_trust(HdAuditCheck *check, const char *hex, GError **error) {
    HdAuditPublicKey key;
    if (!hd_audit_unhex(hex, &key, sizeof key)) {
        return hd_fail(
            error, HD_ERROR_INVALID_REQUEST,
            "a public key is the 64 hexadecimal digits in a checkpoint's \"public_key\"");
    }
    if (check->has_key && memcmp(&key, &check->key, sizeof key) != 0) {
        return hd_fail(error, HD_ERROR_DAMAGED,
                       "the key %s is not the expected one: it is another home's", hex);
    }
    check->key = key;
    check->has_key = true;
    return true;
}

static bool add_checkpoint(HdAuditCheck *check, const json_t *json, GError **error) {
    json_int_t version = 0, seq = 0;
    const char *hash = NULL, *signature_hex = NULL, *key = NULL;
    Checkpoint checkpoint = {0};
    HdAuditSignature signature;
    if (json_unpack((json_t *)json, "{s:I, s:I, s:s, s:s, s:s}", "version", &version, "seq", &seq,
                    "hash", &hash, "signature", &signature_hex, "public_key", &key) != 0 ||
        version != HD_AUDIT_VERSION || seq < 1 ||
        !hd_audit_unhex(hash, &checkpoint.hash, sizeof checkpoint.hash) ||
        !hd_audit_unhex(signature_hex, &signature, sizeof signature)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "that is no checkpoint, or one from a later Hotdesk: give what `hotdesk "
                       "audit checkpoint` printed");
    }
    if (!hd_audit_check_trust(check, key, error)) {
        return false;
    }
    const char *time = json_string_value(json_object_get(json, "time"));
    if (time) {
        hd_clock_parse(time, &checkpoint.time_ms);
    }
    checkpoint.seq = seq;
    g_array_append_val(check->checkpoints, checkpoint);
    return hd_audit_is_signed(&check->key, &checkpoint.hash, &signature) ||
           hd_fail(error, HD_ERROR_DAMAGED, "the checkpoint of entry %lld was changed", seq);
}

static int newest_first(const void *left, const void *right) {
    int64_t one = ((const Checkpoint *)left)->seq, other = ((const Checkpoint *)right)->seq;
    return (one < other) - (one > other);
}

bool hd_audit_check_expect(HdAuditCheck *check, const char *text, GError **error) {
    if (!check->checkpoints) {
        check->checkpoints = g_array_new(FALSE, FALSE, sizeof(Checkpoint));
    }
    do {
        json_error_t stop;
        g_autoptr(json_t) json = json_loads(text, JSON_DISABLE_EOF_CHECK, &stop);
        if (!add_checkpoint(check, json, error)) {
            return false;
        }
        text += stop.position;
        text += strspn(text, " \t\r\n");
    } while (*text);
    g_array_sort(check->checkpoints, newest_first);
    return true;
}

static const Checkpoint *next_checkpoint(const HdAuditCheck *check) {
    const GArray *left = check->checkpoints;
    return left && left->len ? &g_array_index(left, Checkpoint, left->len - 1) : NULL;
}

static bool differ(const HdAuditHash *one, const HdAuditHash *other) {
    return memcmp(one, other, sizeof *one) != 0;
}

static bool check_place(const HdAuditCheck *check, int64_t seq, const HdAuditHash *previous,
                        GError **error) {
    if (seq <= check->last_seq) {
        return hd_fail(error, HD_ERROR_DAMAGED,
                       "entry %" PRId64 " is out of order: it follows entry %" PRId64, seq,
                       check->last_seq);
    }
    if (seq == check->last_seq + 1) {
        return !differ(previous, &check->last_hash) ||
               hd_fail(error, HD_ERROR_DAMAGED,
                       "entry %" PRId64 " does not follow from the one before it: entries were "
                       "moved or replaced",
                       seq);
    }
    return check->is_filtered ||
           hd_fail(error, HD_ERROR_DAMAGED,
                   "there is a gap: entry %" PRId64 " is missing, and the next is %" PRId64,
                   check->last_seq + 1, seq);
}

/* Goes on to the entry with this number and hash. */
static bool reach(HdAuditCheck *check, int64_t seq, const HdAuditHash *hash, GError **error) {
    for (const Checkpoint *due; (due = next_checkpoint(check)) && due->seq == seq;) {
        if (differ(&due->hash, hash)) {
            return hd_fail(error, HD_ERROR_DAMAGED,
                           "entry %" PRId64 " is not the one in the checkpoint: the record was cut "
                           "or rewritten before it",
                           seq);
        }
        g_array_set_size(check->checkpoints, check->checkpoints->len - 1);
        check->checkpoints_met++;
    }
    check->last_seq = seq;
    check->last_hash = *hash;
    return true;
}

bool hd_audit_check_entry(HdAuditCheck *check, const HdAuditLink *link, GError **error) {
    if (!check_place(check, link->seq, &link->previous, error)) {
        return false;
    }
    HdAuditHash hash = hd_audit_link_hash(link);
    if (differ(&hash, &link->hash)) {
        return hd_fail(error, HD_ERROR_DAMAGED,
                       "entry %" PRId64 " was changed: it does not match its hash", link->seq);
    }
    if (!hd_audit_is_signed(&check->key, &hash, &link->signature)) {
        return hd_fail(error, HD_ERROR_DAMAGED,
                       "entry %" PRId64
                       " was changed, or is another home's: its signature is wrong",
                       link->seq);
    }
    check->entries++;
    check->ends_in_gap = false;
    return reach(check, link->seq, &hash, error);
}

/* Whoever has the signing key could backdate a gap, but not a checkpoint that is kept elsewhere. */
static int64_t newest_in(const HdAuditCheck *check, const HdAuditGap *gap) {
    int64_t newest_ms = gap->newest_ms;
    for (guint left = check->checkpoints ? check->checkpoints->len : 0; left > 0; left--) {
        const Checkpoint *checkpoint = &g_array_index(check->checkpoints, Checkpoint, left - 1);
        if (checkpoint->seq > gap->last_seq) {
            break;
        }
        newest_ms = MAX(newest_ms, checkpoint->time_ms - CHECKPOINT_LAG_MS);
    }
    return newest_ms;
}

bool hd_audit_check_gap(HdAuditCheck *check, const HdAuditGap *gap, GError **error) {
    if (!hd_audit_gap_is_signed(gap, &check->key)) {
        return hd_fail(error, HD_ERROR_DAMAGED,
                       "entries %" PRId64 " to %" PRId64 " are said to have expired, but that was "
                       "changed, or is another home's: its signature is wrong",
                       gap->first_seq, gap->last_seq);
    }
    /* A running service may have removed entries since they were checked. */
    bool overlaps = gap->first_seq <= check->last_seq && gap->last_seq > check->last_seq;
    if (!overlaps && !check_place(check, gap->first_seq, &gap->previous, error)) {
        return false;
    }
    int64_t newest_ms = newest_in(check, gap);
    if (check->kept_since_ms && newest_ms >= check->kept_since_ms) {
        g_autofree char *newest = hd_clock_format(newest_ms);
        return hd_fail(error, HD_ERROR_DAMAGED,
                       "entries %" PRId64 " to %" PRId64 " were removed within the retention "
                       "period: they reach to %s",
                       gap->first_seq, gap->last_seq, newest);
    }
    for (const Checkpoint *due; (due = next_checkpoint(check)) && due->seq < gap->last_seq;) {
        g_array_set_size(check->checkpoints, check->checkpoints->len - 1);
        check->checkpoints_expired++;
    }
    check->expired += gap->last_seq - check->last_seq;
    check->newest_expired_ms = MAX(check->newest_expired_ms, newest_ms);
    check->ends_in_gap = true;
    return reach(check, gap->last_seq, &gap->hash, error);
}

bool hd_audit_check_end(const HdAuditCheck *check, GError **error) {
    const Checkpoint *due = next_checkpoint(check);
    if (due && check->is_filtered) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "this export is filtered, and lacks the checkpoint's entry %" PRId64
                       ": check it with --key, or export the whole record",
                       due->seq);
    }
    if (due) {
        return hd_fail(error, HD_ERROR_DAMAGED,
                       "the tail is cut: the record ends at entry %" PRId64
                       ", and a checkpoint has entry %" PRId64,
                       check->last_seq, due->seq);
    }
    if (check->ends_in_gap) {
        return hd_fail(error, HD_ERROR_DAMAGED,
                       "the tail is cut: nothing follows entry %" PRId64 ", which has expired",
                       check->last_seq);
    }
    return check->entries > 0 || check->is_filtered ||
           hd_fail(error, HD_ERROR_DAMAGED, "the record is empty, though every start adds to it");
}

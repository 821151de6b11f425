#include "identity/share.h"

#include "identity/party.h"

#define URGENT_BYTES ((size_t)1024 * 1024)

typedef struct {
    size_t bytes;
    HdLock lock;
} Usage;

typedef struct HdShare {
    HdShares *shares;
    HdId identity_id;
    unsigned claims;
    Usage all;
    Usage watchers; /* a part of `all` */
    Usage people;   /* no part of it */
} HdShare;

static HdShare *acquire_share(HdShares *shares, HdId identity_id) {
    if (!shares->by_identity) {
        shares->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    }
    HdShare *share = g_hash_table_lookup(shares->by_identity, identity_id.text);
    if (!share) {
        share = g_new(HdShare, 1);
        *share = (HdShare){shares, identity_id};
        g_hash_table_insert(shares->by_identity, share->identity_id.text, share);
    }
    share->claims++;
    return share;
}

static void release_share(HdShare *share) {
    HdShares *shares = share->shares;
    if (--share->claims == 0) {
        g_hash_table_remove(shares->by_identity, share->identity_id.text);
    }
    if (g_hash_table_size(shares->by_identity) == 0) {
        g_clear_pointer(&shares->by_identity, g_hash_table_unref);
    }
}

static Usage *usage_of(const HdClaim *claim) {
    return claim->is_person ? &claim->share->people : &claim->share->all;
}

static void set_bytes(HdClaim *claim, size_t bytes) {
    HdShare *share = claim->share;
    size_t change = bytes - claim->bytes; /* wraps round for a fall, and back in each sum */
    share->shares->bytes += change;
    usage_of(claim)->bytes += change;
    share->watchers.bytes += claim->only_watches ? change : 0;
    claim->bytes = bytes;
}

static bool check_room(const HdClaim *claim, size_t more_bytes, GError **error) {
    const HdShare *share = claim->share;
    size_t extra = claim->is_urgent ? URGENT_BYTES : 0;
    if (claim->only_watches &&
        share->watchers.bytes + more_bytes > HD_SHARE_WATCHER_BYTES + extra) {
        return hd_fail(error, HD_ERROR_TOO_MANY_REQUESTS,
                       "the requests of this identity's view URLs may hold %zu MiB at once: wait "
                       "for some replies",
                       HD_SHARE_WATCHER_BYTES >> 20);
    }
    size_t own_bytes = usage_of(claim)->bytes + more_bytes;
    if (own_bytes > HD_SHARE_BYTES + extra) {
        return hd_fail(error, HD_ERROR_TOO_MANY_REQUESTS,
                       "this identity's requests may hold %zu MiB at once: wait for some replies",
                       HD_SHARE_BYTES >> 20);
    }
    return share->shares->bytes + more_bytes <= HD_SHARES_BYTES + extra ||
           own_bytes <=
               (claim->is_person ? HD_SHARE_PERSON_ASSURED_BYTES : HD_SHARE_ASSURED_BYTES) ||
           hd_fail(error, HD_ERROR_TOO_MANY_REQUESTS,
                   "all identities' requests may hold %zu MiB at once: try again later",
                   HD_SHARES_BYTES >> 20);
}

HdClaim hd_claim_begin(HdShares *shares, const HdActor *actor) {
    return (HdClaim){acquire_share(shares, actor->identity.id), actor->scope == HD_SCOPE_VIEW,
                     hd_actor_rank(actor) >= HD_RANK_PERSON};
}

bool hd_claim_resize(HdClaim *claim, size_t bytes, GError **error) {
    if (bytes > claim->bytes && !check_room(claim, bytes - claim->bytes, error)) {
        return false;
    }
    set_bytes(claim, bytes);
    return true;
}

bool hd_claim_add(HdClaim *claim, size_t bytes, GError **error) {
    return hd_claim_resize(claim, claim->bytes + bytes, error);
}

void hd_claim_force(HdClaim *claim, size_t bytes) {
    if (claim->share) {
        set_bytes(claim, claim->bytes + bytes);
    }
}

HdLock *hd_claim_lock(HdClaim *claim) {
    return claim->only_watches ? &claim->share->watchers.lock : &usage_of(claim)->lock;
}

void hd_claim_clear(HdClaim *claim) {
    if (claim->share) {
        set_bytes(claim, 0);
        release_share(g_steal_pointer(&claim->share));
    }
}

/* Each identity's share of the service's memory, so that none can take it all
 * (docs/reference/limits.md). Whatever is held for a caller is held under a claim. Loop thread
 * only. */
#pragma once

#include "common/task.h"
#include "identity/actor.h"

#define HD_SHARE_BYTES ((size_t)256 * 1024 * 1024)
/* Those with `view` URLs get a part of their signer's, and so cannot shut it out. */
#define HD_SHARE_WATCHER_BYTES (HD_SHARE_BYTES / 2)
/* When all together hold this much, each identity gets only a little. */
#define HD_SHARES_BYTES (4 * HD_SHARE_BYTES)
#define HD_SHARE_ASSURED_BYTES ((size_t)1024 * 1024)
/* People's own requests are counted apart from the URLs that they have handed out. */
#define HD_SHARE_PERSON_ASSURED_BYTES ((size_t)64 * 1024 * 1024)
/* What any request counts as, for its task. This bounds their number, and so their stacks. */
#define HD_CLAIM_REQUEST_BYTES ((size_t)64 * 1024)

/* All zeroes is a valid one, which holds no memory once its claims are cleared. */
typedef struct {
    GHashTable *by_identity;
    size_t bytes;
} HdShares;

/* All zeroes is one that has not begun. */
typedef struct {
    struct HdShare *share;
    bool only_watches;
    bool is_person; /* by an operator's or the admin's token, or an `assist` URL */
    bool is_urgent; /* it may go a little past the share, as it is how one is cleared */
    size_t bytes;
} HdClaim;

/* A claim to nothing, yet. */
HdClaim hd_claim_begin(HdShares *shares, const HdActor *actor);

/* What does not fit fails with HD_ERROR_TOO_MANY_REQUESTS, and changes nothing. Making a claim
 * smaller never fails. */
bool hd_claim_resize(HdClaim *claim, size_t bytes, GError **error);
bool hd_claim_add(HdClaim *claim, size_t bytes, GError **error);

/* For what exists already and cannot be refused, such as a reply. Later claims make up for it.
 * Does nothing to one that has not begun. */
void hd_claim_force(HdClaim *claim, size_t bytes);

/* One each for the identity, its watchers and its people, for heavy work that is to take turns. */
HdLock *hd_claim_lock(HdClaim *claim);

void hd_claim_clear(HdClaim *claim);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdClaim, hd_claim_clear)

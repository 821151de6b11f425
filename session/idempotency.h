/* Requests with an idempotency key, so that a retry runs nothing twice. A key is stored before its
 * request runs and its outcome after, so a service that dies between the two says that it does not
 * know. What is stored is sealed under the desktop's key, or for a snapshot its owner's. Pictures
 * are kept in memory only, and within a limit. */
#pragma once

#include "session/hub.h"
#include "session/request.h"

#define HD_IDEMPOTENCY_KEY_MAX_BYTES 256
#define HD_IDEMPOTENCY_LIFETIME_MS ((int64_t)10 * 60 * 1000)
#define HD_IDEMPOTENCY_MAX_PICTURE_BYTES ((size_t)64 * 1024 * 1024)

typedef struct {
    const char *identity_id; /* the subject's owner */
    const char *subject_id;  /* a desktop or a snapshot */
    const char *key;
    char digest[65]; /* of what the request does */
} HdIdempotency;

bool hd_idempotency_migrate(HdDatabase *database, GError **error);

/* Borrows the texts. `deeds` is all that a retry must repeat. */
HdIdempotency hd_idempotency_new(const char *identity_id, const char *subject_id, const char *key,
                                 const json_t *deeds);

/* For a request with actions. */
HdIdempotency hd_idempotency_of(const HdDesktop *desktop, const char *key, const json_t *message);

/* For requests that no queue puts in order: waits until no other has locked this key. `request`
 * must stay where it is until it is unlocked. */
HD_WAITS void hd_idempotency_lock(HdHub *hub, const HdIdempotency *request);
void hd_idempotency_unlock(HdHub *hub, const HdIdempotency *request);

/* Leaves `outcome` empty if the key is new. Where its pictures are gone, so are its frames. */
bool hd_idempotency_recall(HdHub *hub, const HdIdempotency *request, int64_t now_ms,
                           HdOutcome *outcome, GError **error);

bool hd_idempotency_begin(HdHub *hub, const HdIdempotency *request, int64_t now_ms, GError **error);
void hd_idempotency_finish(HdHub *hub, const HdIdempotency *request, const HdOutcome *outcome,
                           int64_t now_ms);

/* The same, but keeps only whether the request and each action succeeded, and errors' codes. */
void hd_idempotency_finish_bare(HdHub *hub, const HdIdempotency *request, const HdOutcome *outcome,
                                int64_t now_ms);

/* In place of finishing, for a request that did nothing: its key is new again. */
void hd_idempotency_abandon(HdHub *hub, const HdIdempotency *request);

void hd_idempotency_expire(HdHub *hub, int64_t now_ms);
void hd_idempotency_forget(HdHub *hub, const char *desktop_id);

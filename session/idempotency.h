/* Requests with an idempotency key, so that a retry runs nothing twice. A key is stored before its
 * request runs and its outcome after, so a service that dies between the two says that it does not
 * know. What is stored is sealed under the desktop's key. Pictures are kept in memory only, and
 * within a limit. */
#pragma once

#include "session/hub.h"
#include "session/request.h"

#define HD_IDEMPOTENCY_KEY_MAX_BYTES 256
#define HD_IDEMPOTENCY_LIFETIME_MS ((int64_t)10 * 60 * 1000)
#define HD_IDEMPOTENCY_MAX_PICTURE_BYTES ((size_t)64 * 1024 * 1024)

typedef struct {
    const char *identity_id; /* the desktop's owner */
    const char *desktop_id;
    const char *key;
    char digest[65]; /* of what the request does */
} HdIdempotency;

bool hd_idempotency_migrate(HdDatabase *database, GError **error);

HdIdempotency hd_idempotency_of(const HdDesktop *desktop, const char *key, const json_t *message);

/* Leaves `outcome` empty if the key is new. Where its pictures are gone, so are its frames. */
bool hd_idempotency_recall(HdHub *hub, const HdIdempotency *request, int64_t now_ms,
                           HdOutcome *outcome, GError **error);

bool hd_idempotency_begin(HdHub *hub, const HdIdempotency *request, int64_t now_ms, GError **error);
void hd_idempotency_finish(HdHub *hub, const HdIdempotency *request, const HdOutcome *outcome,
                           int64_t now_ms);

/* The same, but keeps only whether the request and each action succeeded, and errors' codes. */
void hd_idempotency_finish_bare(HdHub *hub, const HdIdempotency *request, const HdOutcome *outcome,
                                int64_t now_ms);

void hd_idempotency_expire(HdHub *hub, int64_t now_ms);
void hd_idempotency_forget(HdHub *hub, const char *desktop_id);

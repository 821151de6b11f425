/* Routes whose body may have an `idempotency_key` (docs/reference/protocol.md). */
#pragma once

#include "api/route.h"
#include "session/idempotency.h"

// clang-format off
#define HD_IDEMPOTENCY_FIELD \
    {"idempotency_key", HD_TYPE_TEXT, .max = HD_IDEMPOTENCY_KEY_MAX_BYTES, \
     .about = "For ten minutes, the same request with this key gets the first one's reply, " \
              "and runs nothing."}
// clang-format on

typedef struct {
    /* The handler. If it fails without having set `*has_acted`, a retry runs it again. */
    json_t *(*run)(HdContext *context, bool *has_acted, GError **error);

    /* Gives what is stored in place of the reply, which it must not change; may be NULL. A reply
     * with `bulk_bytes` is then also kept whole in memory, while there is room. */
    json_t *(*shorten)(json_t *reply);

    /* Gives the reply for what was stored; may be NULL. */
    json_t *(*expand)(HdContext *context, const json_t *stored);
} HdIdempotentHandler;

/* Runs the handler, unless the same token has sent this request with this key before. Keys belong
 * to the desktop or the snapshot in the path. */
HD_WAITS json_t *hd_context_run_once(HdContext *context, const HdIdempotentHandler *handler,
                                     GError **error);

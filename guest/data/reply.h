/* Replies on their way to the host, and refusals that have a code. */
#pragma once

#include "guest/daemon/request.h"

typedef enum {
    HD_REFUSAL_OTHER,
    HD_REFUSAL_NOT_FOUND,
    HD_REFUSAL_FORBIDDEN,
    HD_REFUSAL_CONFLICT,
    HD_REFUSAL_INVALID_REQUEST,
} HdRefusal;

/* As hd_fail, with a code that the host passes on. */
bool hd_refuse(GError **error, HdRefusal code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Fails with "cannot VERB PATH" and errno's text. */
bool hd_refuse_path(GError **error, const char *verb, const char *path);

/* Queues `reply`; or, if there is an `error`, only its id and that. Borrows both. */
void hd_reply_send(json_t *reply, const GError *error);

/* The oldest queued reply, or NULL. */
json_t *hd_reply_take(void);

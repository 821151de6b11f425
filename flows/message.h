/* What the service and a run's process say to each other, over a socket: an object, and some bytes.
 * Both are the same program, so this has no version. */
#pragma once

#include "common/json.h"
#include "common/task.h"

#define HD_MESSAGE_MAX_BYTES ((size_t)64 << 20) /* of each part */

/* Rows go in portions of this many, or fewer once they are this long. */
#define HD_MESSAGE_ROWS 500
#define HD_MESSAGE_ROW_BYTES ((size_t)1 << 20)

typedef struct {
    json_t *fields;
    GBytes *content; /* may be NULL, for none */
} HdMessage;

/* These wait only if the socket does not block. A closed one is HD_ERROR_UNAVAILABLE. */
HD_WAITS bool hd_message_send(int fd, HdMessage message, GError **error);
HD_WAITS bool hd_message_receive(int fd, HdMessage *message, GError **error);

void hd_message_clear(HdMessage *message);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdMessage, hd_message_clear)

/* Callers' JSON on its way in and out: within their share, and off the loop if it is long. */
#pragma once

#include "api/transport/request.h"
#include "common/json_shape.h"
#include "identity/share.h"

/* Called on any thread. */
typedef json_t *(*HdParse)(const void *text, size_t size, GError **error);

/* The whole body. It is refused once it is known to be over `max_bytes`, or not to fit `claim`. */
HD_WAITS GBytes *hd_payload_read(HdRequest *request, HdClaim *claim, size_t max_bytes,
                                 GError **error);

/* Measures, parses, and adds the tree to `claim`. An identity's long texts take turns. A short one
 * waits behind them only if it `keeps_order`. */
HD_WAITS json_t *hd_payload_parse(GBytes *text, HdParse parse, HdClaim *claim, bool keeps_order,
                                  GError **error);

/* Parses the service's own reply. */
HD_WAITS json_t *hd_payload_parse_reply(GBytes *reply, GError **error);

/* Compact text. A reply that holds `bulk_bytes` of pictures or output must be the caller's alone.
 */
HD_WAITS GBytes *hd_payload_print(const json_t *reply, size_t bulk_bytes);

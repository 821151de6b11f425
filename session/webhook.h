/* Telling another service of an event. */
#pragma once

#include "common/id.h"
#include "common/json.h"

#define HD_WEBHOOK_MAX_WAITING 256

typedef struct HdWebhook HdWebhook;

/* Fails unless it is an http or https URL. */
bool hd_webhook_check(const char *url, GError **error);

/* It lasts until the process exits, as must `url`. */
HdWebhook *hd_webhook_new(const char *url);

/* POSTs the JSON in the background, one event at a time: up to three tries of 5 s, without
 * following redirects. Identities take turns, and the events of each keep their order. When too
 * many wait, the identity with the most loses its newest. An event that is lost is logged. */
void hd_webhook_post(HdWebhook *webhook, HdId identity_id, const json_t *body);

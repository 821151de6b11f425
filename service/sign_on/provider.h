/* Requests to an OpenID provider. Nothing is cached, so a change of its keys or endpoints counts at
 * once. A provider that is down, or does not answer as one, is HD_ERROR_UNAVAILABLE; an error that
 * it names is HD_ERROR_UNAUTHENTICATED. */
#pragma once

#include "common/json.h"
#include "common/task.h"

/* The provider's metadata, once it has been seen to be this issuer's. */
HD_WAITS json_t *hd_provider_discover(const char *issuer, GError **error);

/* The URL of an endpoint that the metadata names, as "token_endpoint". Borrowed. */
const char *hd_provider_endpoint(const json_t *metadata, const char *name, GError **error);

/* Asks that endpoint for a JSON object. `authorization` is the header's value, and may be NULL. A
 * `form` that is not NULL is POSTed. */
HD_WAITS json_t *hd_provider_ask(const json_t *metadata, const char *name,
                                 const char *authorization, const char *form, GError **error);

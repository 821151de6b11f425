/* The OpenAPI 3.1 file, put together from the routes' descriptions, the schemas in this folder's
 * YAML files, and the tables of actions, errors and permissions. */
#pragma once

#include "api/api.h"

/* It takes some milliseconds. */
json_t *hd_openapi_document(const HdRouteList *routes);

/* The reply to /openapi.json, which names the service as this request reached it. */
json_t *hd_openapi_reply(HdApi *api, const HdRequest *request, GError **error);

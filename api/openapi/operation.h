/* A route's description, turned into an OpenAPI operation. */
#pragma once

#include "api/route.h"

/* Its path as it is published. */
char *hd_openapi_path(const HdRoute *route);

/* Adds to `schemas` those that the route fills in. Short forms of schemas are left as they are. */
json_t *hd_openapi_operation(const HdRoute *route, json_t *schemas);

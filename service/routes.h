/* Every route of the service. */
#pragma once

#include "api/api.h"

const HdRouteList *hd_service_routes(void);

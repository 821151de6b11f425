/* Who is connected. Loop thread only. */
#pragma once

#include "session/hub.h"

/* Adds to the object `counts` how many sockets each issued URL of this desktop has, by its id. */
void hd_hub_count_connections(const HdHub *hub, const char *desktop_id, json_t *counts);

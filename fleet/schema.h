/* The tables that routers and workers both read. Each part of a worker migrates its own. */
#pragma once

extern const char *const hd_fleet_migrations[];

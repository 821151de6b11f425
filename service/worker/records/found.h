/* `hotdesk fleet init`. */
#pragma once

#include "fleet/fleet.h"

typedef struct {
    const char *home;       /* a stopped home to found the fleet on; may be NULL */
    const char *master_key; /* that home's, if it is kept outside */
    bool renews_admin;      /* only without a home */
} HdFounding;

/* Makes whatever the fleet lacks of its key file, tables, bucket and admin. Gives {admin_token},
 * which is null if the fleet had an admin already, as only the token's hash is kept. */
HD_WAITS json_t *hd_fleet_found(HdFleet *fleet, HdFounding founding, GError **error);

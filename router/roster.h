/* The fleet's workers as a router last read them, and its connections to them. While the database
 * is down it goes by what it knows. Loop thread only. */
#pragma once

#include "router/link.h"

typedef struct HdRoster HdRoster;

/* It follows the table `workers`, and lasts until the process exits. */
HdRoster *hd_roster_new(HdFleet *fleet);

/* Reads the table now. */
HD_WAITS bool hd_roster_refresh(HdRoster *roster, GError **error);

/* The names of the workers that are not lost, sorted. The caller frees them. */
GStrv hd_roster_list(const HdRoster *roster);

bool hd_roster_is_lost(const HdRoster *roster, const char *worker);

/* The same worker for the same `key`, for as long as that worker is ready and answers. The caller
 * frees the name. */
HD_WAITS char *hd_roster_pick(HdRoster *roster, const char *key, const char *const *excluded,
                              GError **error);

/* A link whose waits end when the peer of `request`, which may be NULL, has gone. It is cut if the
 * worker is declared lost. Fails with HD_ERROR_UNAVAILABLE, or HD_ERROR_NOT_FOUND for a name that
 * no worker has. */
HD_WAITS HdLink *hd_roster_connect(HdRoster *roster, const char *worker, HdRequest *request,
                                   GError **error);

/* Keeps it for the next request if it can take one, and else frees it. */
void hd_roster_release(HdRoster *roster, HdLink *link);

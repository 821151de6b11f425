/* Private to this folder: which connections may stay (docs/reference/limits.md).
 *
 * A connection is claimed while it carries a signed-in request or a socket, and only then does it
 * count against the limits. All others are idle, or a stranger's: they use what room is left, and
 * are closed to make way for new ones. So a limit is applied once it is known who asks. */
#pragma once

#include "api/transport/connection.h"
#include "common/tally.h"

struct HdAdmission {
    const HdServerOptions *options;
    int64_t room;  /* how many connections the descriptors allow, apart from the reserve */
    int64_t spare; /* unclaimed connections that fit however many are claimed */

    GQueue unclaimed; /* oldest first */
    HdTally unclaimed_by_network;
    HdTally by_network;
    HdTally by_owner;
    HdTally by_party; /* with their further descriptors */
};

/* Gives the options' limits their defaults, and fits them to the process's descriptors. The options
 * must outlive it. */
void hd_admission_init(HdAdmission *admission, HdServerOptions *options);

/* The most connections that are ever open. */
unsigned hd_admission_most(const HdAdmission *admission);

/* Counts a new connection, as unclaimed. Gives an older one that must be closed for it, or NULL. */
HdConnection *hd_admission_add(HdAdmission *admission, HdConnection *connection);

/* As hd_request_claim. `peer` is the client's address. */
bool hd_admission_claim(HdAdmission *admission, HdConnection *connection, const char *peer,
                        const HdClaimant *claimant, GError **error);

/* Makes it unclaimed again, if it is claimed. */
void hd_admission_release(HdAdmission *admission, HdConnection *connection);

void hd_admission_remove(HdAdmission *admission, HdConnection *connection);

/* The hub: a session for each desktop that anyone has touched. Loop thread only. */
#pragma once

#include "provisioner/provisioner.h"
#include "session/session.h"

typedef struct {
    HdProvisioner *provisioner;
    HdIdentityStore *identities;
    HdDatabase *database;
    HdAudit *audit;
    const char *help_webhook; /* may be NULL */
} HdHubOptions;

/* It lasts until the process exits, as must all that it is given. */
HdHub *hd_hub_new(const HdHubOptions *options, GError **error);

/* Borrowed; made if need be. The desktop must not be deleted. */
HdSession *hd_hub_session(HdHub *hub, HdDesktop *desktop);

const HdHubOptions *hd_hub_options(const HdHub *hub);
HdShares *hd_hub_shares(HdHub *hub);

/* Ends every client, and every request, whose key or URL is no longer valid, or that the limits
 * of the desktop's owner forbid. */
void hd_hub_check_actors(HdHub *hub);

/* Stops the requests under way, and waits briefly for them to let go of their keys. */
HD_WAITS void hd_hub_close(HdHub *hub);

/* Sees every event of every session, as a client would, and "created" and "closed" beside them. It
 * must not wait. */
typedef void (*HdHubTap)(HdSession *session, const json_t *event, void *data);
void hd_hub_tap(HdHub *hub, HdHubTap tap, void *data);

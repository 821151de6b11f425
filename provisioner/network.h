/* The network rules of identities and desktops (docs/guides/network.md). A desktop follows its
 * identity's rules unless it has rules of its own, which then hold instead. With neither it reaches
 * nothing.
 */
#pragma once

#include "common/database.h"
#include "provisioner/provisioner.h"

/* In each of these, `desktop_id` is NULL for the identity's rules. */

/* The rules that hold, as a new reference. `is_own` may be NULL; it is told whether they are the
 * desktop's own. */
HdRules *hd_network_rules_get(HdProvisioner *provisioner, const char *identity_id,
                              const char *desktop_id, bool *is_own);

/* Replaces the rules, or with NULL removes them. Returns once that would survive a power cut, and
 * every connection that is no longer allowed has been reset. */
HD_WAITS bool hd_network_rules_set(HdProvisioner *provisioner, const char *identity_id,
                                   const char *desktop_id, HdRules *rules, GError **error);

/* Makes the desktops follow rules that something else has stored. */
HD_WAITS void hd_network_rules_enforce(HdProvisioner *provisioner, const char *identity_id,
                                       const char *desktop_id);

/* Removes all that is stored about the network of a desktop, or of an identity and its desktops. */
bool hd_network_forget(HdProvisioner *provisioner, const char *id, GError **error);

/* The rest is for this folder. */
bool hd_network_migrate(HdDatabase *database, GError **error);

/* The desktop must outlive it. */
HdNetwork *hd_desktop_network_new(HdDesktop *desktop);

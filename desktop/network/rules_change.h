/* Adding and removing single network rules. */
#pragma once

#include "desktop/network/rules.h"

/* New rules: `rules` without those in the list `remove` of `change`, and with those in its list
 * `add`. Each is HOST:PORTS, or NAME:PORT=ADDRESS:PORT for a service, in any spelling.
 *
 * Adding what is there changes nothing. Removing what is not there is HD_ERROR_NOT_FOUND, and
 * adding a service whose name has another target is HD_ERROR_CONFLICT. */
HdRules *hd_rules_change(const HdRules *rules, const json_t *change, GError **error);

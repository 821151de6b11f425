/* Which certificates a command accepts from the service. */
#pragma once

#include "cli/command.h"

/* The file of authorities from --ca-cert or the environment, or NULL for the system's. */
const char *hd_trust_authorities(const HdCall *call);

/* The hash of the key that the home's own service shows, as libcurl takes it, or NULL. Its
 * certificate seldom names the address that it listens on, so a command knows it by this. */
char *hd_trust_own_key(const HdCall *call);

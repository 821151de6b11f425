/* The namespaces that a build runs in, and what a host needs in order to allow them. */
#pragma once

#include "common/error.h"

/* The command that runs `argv` as root of new namespaces: real root, or the caller's user with its
 * subordinate ids. When its first process ends, the kernel ends all the others. */
GStrv hd_namespaces_wrap(const char *const *argv);

/* Makes the namespaces and mounts in them, which blocks for the life of a short process. A failure
 * says how to mend the host. */
bool hd_namespaces_check(GError **error);

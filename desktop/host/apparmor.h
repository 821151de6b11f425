/* Ubuntu's AppArmor lets an ordinary user make a user namespace and then refuses all that it is
 * for, unless the program has a profile that allows it. The program's children inherit that. */
#pragma once

#include "common/error.h"

/* What an ordinary user whose namespaces fail must do, ending in the command to run. */
char *hd_user_namespaces_remedy(void);

/* For root. Writes a profile for this program's path into /etc/apparmor.d, loads it, and gives the
 * file's path. It blocks. */
char *hd_apparmor_install_profile(GError **error);

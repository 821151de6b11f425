/* Whose rights this program uses. Started by root for a user, it acts as that user, and keeps root
 * only as its saved id. A program that it starts as the user does not inherit that id. */
#pragma once

#include "guest/daemon/request.h"

#include <sys/types.h>

typedef struct {
    uid_t user;
    gid_t group;
} HdAccount;

bool hd_account_become(const char *name, GError **error);

/* Acts as root until hd_account_lower is given `former`. */
bool hd_account_raise(HdAccount *former, GError **error);
void hd_account_lower(HdAccount former);

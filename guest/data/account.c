#include "guest/data/account.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

bool hd_account_become(const char *name, GError **error) {
    const struct passwd *entry = getpwnam(name);
    if (!entry) {
        return hd_fail(error, "there is no user %s", name);
    }
    HdAccount account = {entry->pw_uid, entry->pw_gid};
    if (initgroups(name, account.group) != 0) {
        return hd_fail(error, "cannot become %s: %s", name, g_strerror(errno));
    }
    hd_account_lower(account);
    return true;
}

bool hd_account_raise(HdAccount *former, GError **error) {
    *former = (HdAccount){getuid(), getgid()};
    return (setresuid(0, 0, 0) == 0 && setresgid(0, 0, 0) == 0) ||
           hd_fail(error, "cannot become root: hotdesk-data was not started by root");
}

void hd_account_lower(HdAccount former) {
    if (setresgid(former.group, former.group, former.group) != 0 ||
        setresuid(former.user, former.user, 0) != 0) {
        g_error("cannot give up root: %s", g_strerror(errno));
    }
}

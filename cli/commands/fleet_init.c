/* The `fleet init` command. */
#include "cli/commands.h"
#include "cli/commands/home.h"
#include "cli/fleet_options.h"
#include "common/file.h"
#include "service/worker/records/found.h"

#include <sys/stat.h>

typedef struct {
    HdFleet fleet;
    HdFounding founding;
    json_t *reply;
    GError **error;
} Init;

static HD_WAITS void found(void *data) {
    Init *init = data;
    init->reply = hd_fleet_found(&init->fleet, init->founding, init->error);
}

/* The lock lasts while `*fd` is open. */
static bool lock_home(const char *home, int *fd, GError **error) {
    return hd_home_check_owner(home, error) && hd_home_try_lock(home, fd, error) &&
           (*fd >= 0 || hd_fail(error, HD_ERROR_CONFLICT, "first stop the service of %s", home));
}

static bool init_fleet(HdCall *call, GError **error) {
    /* Never the default home, as this changes it for good. */
    const char *home = hd_call_option(call, "home", NULL);
    Init init = {.founding = {home, hd_call_master_key(call), hd_call_has(call, "new-admin-token")},
                 .error = error};
    hd_autofd int lock = -1;
    if (home && init.founding.renews_admin) {
        return hd_call_misuse(call, error, "--new-admin-token does not go with --home");
    }
    if ((home && !lock_home(home, &lock, error)) || !hd_call_fleet(call, &init.fleet, error)) {
        return false;
    }
    umask(0077);
    hd_task_run(found, &init);
    hd_postgres_free(init.fleet.postgres);
    g_autoptr(json_t) reply = init.reply;
    g_autofree char *text = reply ? hd_json_dump(reply) : NULL;
    return text && puts(text) >= 0;
}

const HdCommand hd_commands_fleet_init[] = {
    {
        .name = "fleet init",
        .summary = "Make a fleet's key, tables, bucket and admin",
        .details =
            "It prints the admin's token, which is stored nowhere. Running it again changes\n"
            "nothing, and prints null for the token. A key file that exists is used.\n\n"
            "With --home, the fleet gets all that a stopped home has, and that home's master\n"
            "key is the fleet's key. Then serve the home as a worker.",
        .options = HD_OPTIONS(HD_FLEET_OPTIONS, {"home", "DIR", "Found the fleet on this home"},
                              {"new-admin-token", NULL, "Replace the admin's token"}),
        .uses = HD_USES_MASTER_KEY,
        .examples = HD_STRINGS("hotdesk fleet init --database postgresql://db/hotdesk "
                               "--store https://s3/hotdesk --fleet-key fleet.key"),
        .run = init_fleet,
    },
    {NULL},
};

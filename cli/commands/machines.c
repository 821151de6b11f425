/* The keeper of a worker's machines. */
#include "cli/commands.h"
#include "common/log.h"
#include "desktop/keeper/keeper.h"

static bool keep(HdCall *call, GError **error) {
    hd_log_start((HdLogOptions){0});
    return hd_keeper_run(hd_call_home(call), hd_call_has(call, "end-when-idle"), error);
}

const HdCommand hd_commands_machines[] = {
    {
        .name = "machines",
        .summary = "Keep a worker's machines, in a container apart from its service",
        .details = "It starts QEMU for the worker that has the same home, and stops every machine\n"
                   "when that worker's lease ends. Machines die with it. After SIGTERM the worker\n"
                   "drains, and then both exit. A worker starts one itself unless told to wait.",
        .options =
            HD_OPTIONS({"end-when-idle", NULL, "Exit once there is no service and no machine"}),
        .uses = HD_USES_HOME,
        .examples = HD_STRINGS("hotdesk machines --home /var/lib/hotdesk/home"),
        .run = keep,
    },
    {NULL},
};

/* The service's metrics, and the host's capacity. */
#include "cli/client/remote.h"
#include "cli/commands.h"

static bool show(HdCall *call, GError **error) {
    return hd_remote_download(call, NULL, "-", error);
}

const HdCommand hd_commands_metrics[] = {
    {
        .name = "metrics",
        .summary = "Print the service's metrics, in Prometheus's text format",
        .examples = HD_STRINGS("hotdesk metrics | grep ^hotdesk_desktops"),
        .uses = HD_USES_HOME | HD_USES_ADDRESS,
        .run = show,
        .data = &(const HdRemote){"GET", "/metrics"},
    },
    {
        .name = "capacity",
        .summary = "Show the host's memory and disk, and how much is taken",
        .examples = HD_STRINGS("hotdesk capacity"),
        HD_REMOTE("GET", "/v1/capacity"),
    },
    {NULL},
};

/* A fleet's workers. */
#include "cli/client/remote.h"
#include "cli/commands.h"

const HdCommand hd_commands_worker[] = {
    {
        .name = "worker list",
        .summary = "List a fleet's workers",
        .examples = HD_STRINGS("hotdesk worker list"),
        HD_REMOTE("GET", "/v1/workers",
                  HD_STRINGS("name", "state", "version", "desktops", "free_desktops")),
    },
    {
        .name = "worker drain",
        .summary = "Move all that a worker has to the others",
        .arguments = "NAME",
        .details = "It returns once the worker is empty. Desktops keep their memory, ids and URLs.",
        .examples = HD_STRINGS("hotdesk worker drain hotdesk-worker-1"),
        HD_REMOTE("POST", "/v1/workers/{0}/drain"),
    },
    {
        .name = "worker resume",
        .summary = "Let a drained worker take desktops again",
        .arguments = "NAME",
        .examples = HD_STRINGS("hotdesk worker resume hotdesk-worker-1"),
        HD_REMOTE("POST", "/v1/workers/{0}/resume"),
    },
    {
        .name = "worker delete",
        .summary = "Forget a lost worker that will not come back",
        .arguments = "NAME",
        .options = HD_OPTIONS({"discard", NULL, "Also give up all that only this worker has"}),
        .examples = HD_STRINGS("hotdesk worker delete hotdesk-worker-1"),
        HD_REMOTE("DELETE", "/v1/workers/{0}", .note = "Deleted."),
    },
    {NULL},
};

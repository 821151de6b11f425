/* What lies in the home, and the database does not know. */
#include "cli/client/remote.h"
#include "cli/commands.h"

const HdCommand hd_commands_quarantine[] = {
    {
        .name = "quarantine list",
        .summary = "List what was set aside because the database does not know it",
        .examples = HD_STRINGS("hotdesk quarantine list"),
        HD_REMOTE("GET", "/v1/quarantine",
                  HD_STRINGS("id", "kind", "identity", "name", "bytes", "problem")),
    },
    {
        .name = "quarantine recover",
        .summary = "Make it a desktop, snapshot or image again",
        .arguments = "ID",
        .details = "A desktop whose machine still runs goes on where it was.",
        .options = HD_OPTIONS({"identity", "IDENTITY", "Whose it becomes; the one that had it"},
                              {"name", "NAME", "A desktop's new name, or a snapshot's label"}),
        .examples = HD_STRINGS("hotdesk quarantine recover \"$id\" --identity demo"),
        HD_REMOTE("POST", "/v1/quarantine/{0}/recover"),
    },
    {
        .name = "quarantine delete",
        .summary = "Delete it for good",
        .arguments = "ID",
        .examples = HD_STRINGS("hotdesk quarantine delete \"$id\""),
        HD_REMOTE("DELETE", "/v1/quarantine/{0}", .note = "Deleted."),
    },
    {NULL},
};

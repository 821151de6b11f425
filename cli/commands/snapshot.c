/* Snapshots: making, forking and moving them. */
#include "api/routes/archive.h"
#include "cli/client/remote.h"
#include "cli/commands.h"

/* The key goes in a header, as queries end up in logs. */
static json_t *transfer_archive(HdCall *call, HdTransfer transfer, GError **error) {
    const char *key_path = hd_call_option(call, "key-file", NULL);
    g_auto(HdCipherKey) key = {0};
    g_autoptr(json_t) fields = hd_remote_options(call, error);
    if (!fields || (key_path && !hd_cipher_key_read(key_path, &key, error))) {
        return NULL;
    }
    json_object_del(fields, "key_file");
    g_autofree char *digits = hd_cipher_key_format(&key);
    g_autofree char *header = g_strconcat(HD_ARCHIVE_KEY_HEADER ": ", digits, NULL);
    if (key_path) {
        transfer.header = header;
        transfer.download_type = HD_ENCRYPTED_ARCHIVE_TYPE;
    }
    return hd_remote_transfer(call, fields, transfer, error);
}

static bool export_archive(HdCall *call, GError **error) {
    const char *file = hd_call_argument(call, 1);
    return hd_remote_report_download(
        call, transfer_archive(call, (HdTransfer){.download = file}, error), file);
}

static bool import_archive(HdCall *call, GError **error) {
    return hd_remote_print(
        call, transfer_archive(call, (HdTransfer){.upload = hd_call_argument(call, 0)}, error));
}

const HdCommand hd_commands_snapshot[] = {
    {
        .name = "snapshot create",
        .summary = "Save a desktop's memory and disk while it runs",
        .arguments = "DESKTOP",
        .options =
            HD_OPTIONS({"label", "TEXT", "A note to know it by"},
                       {"expires-in", "SECONDS", "Delete it after this long, as 900 or 7d"},
                       {"no-durable", NULL, "Do not wait until it would survive a power cut"},
                       {"replicated", NULL, "Wait until it would survive the loss of its worker"},
                       {"idempotency-key", "KEY", "Makes a retry run nothing twice"}),
        .examples = HD_STRINGS("hotdesk snapshot create demo --label 'signed in'"),
        HD_REMOTE("POST", "/v1/desktops/{0}/snapshots"),
    },
    {
        .name = "snapshot list",
        .summary = "List snapshots",
        .options = HD_OPTIONS({"identity", "IDENTITY", "Only this identity's"},
                              {"label", "TEXT", "Only those with this label"}),
        .examples = HD_STRINGS("hotdesk snapshot list"),
        HD_REMOTE("GET", "/v1/snapshots",
                  HD_STRINGS("id", "identity", "parent", "bytes", "created_at", "label")),
    },
    {
        .name = "snapshot show",
        .summary = "Show a snapshot",
        .arguments = "SNAPSHOT",
        .examples = HD_STRINGS("hotdesk snapshot show \"$snapshot\""),
        HD_REMOTE("GET", "/v1/snapshots/{0}"),
    },
    {
        .name = "snapshot delete",
        .summary = "Delete a snapshot; those made after it stay whole",
        .arguments = "SNAPSHOT",
        .examples = HD_STRINGS("hotdesk snapshot delete \"$snapshot\""),
        HD_REMOTE("DELETE", "/v1/snapshots/{0}", .note = "Deleted."),
    },
    {
        .name = "snapshot fork",
        .summary = "Open new desktops from a snapshot",
        .arguments = "SNAPSHOT",
        .options = HD_OPTIONS({"count", "N", "How many; 1 by default"},
                              {"identity", "IDENTITY", "Whose they are; for the admin only"},
                              {"labels", "LABELS", "To find them by, as run=7,team=tax"},
                              {"idempotency-key", "KEY", "Makes a retry run nothing twice"}),
        .examples = HD_STRINGS("hotdesk snapshot fork \"$snapshot\" --count 5"),
        HD_REMOTE("POST", "/v1/snapshots/{0}/fork", HD_STRINGS("id", "identity", "name", "state"),
                  .defaults = "{\"count\": 1}"),
    },
    {
        .name = "snapshot export",
        .summary = "Write a snapshot to one archive",
        .arguments = "SNAPSHOT FILE",
        .details = "FILE may be - for standard output. It holds all that was in the desktop's\n"
                   "memory, passwords included.",
        .options =
            HD_OPTIONS({"no-image", NULL, "Leave the image out, for a home that shares it"},
                       {"key-file", "FILE", "Encrypt it with this key, from `home new-key`"}),
        .examples = HD_STRINGS("hotdesk snapshot export \"$snapshot\" signed-in.hotdesk"),
        HD_REMOTE_WITH(export_archive, "GET", "/v1/snapshots/{0}/archive"),
    },
    {
        .name = "snapshot import",
        .summary = "Read a snapshot from an archive",
        .arguments = "FILE",
        .options = HD_OPTIONS({"identity", "IDENTITY", "Whose it becomes"},
                              {"key-file", "FILE", "The key that it is encrypted with"}),
        .examples = HD_STRINGS("hotdesk snapshot import signed-in.hotdesk --identity demo"),
        HD_REMOTE_WITH(import_archive, "POST", "/v1/snapshots/import"),
    },
    {NULL},
};

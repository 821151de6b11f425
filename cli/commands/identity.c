/* Identities, their keys, and operators. */
#include "cli/client/remote.h"
#include "cli/commands.h"
#include "common/id.h"

#define SHOWN_ONCE "The token and the secret key are shown only this once."
#define KEY_COLUMNS                                                                                \
    HD_STRINGS("access_key_id", "permissions", "created_at", "expires_at", "revoked_at")
// clang-format off
#define KEY_OPTIONS \
    {"permissions", "LIST", "Of view,act,exec,files,snapshot,secrets,recordings,audit,admin"}, \
    {"expires-in", "SECONDS", "When the key stops working, as 900 or 30d"}
// clang-format on

/* Showing is a GET, which needs no admin and changes nothing. */
static bool show_or_set(HdCall *call, GError **error) {
    g_autoptr(json_t) fields = hd_remote_options(call, error);
    if (!fields || json_object_size(fields) > 0) {
        return fields && hd_remote_run(call, error);
    }
    const char *name = hd_call_argument(call, 0);
    g_autofree char *path = g_strconcat("/v1/identities/", name, "/limits", NULL);
    g_autoptr(HdCaller) caller =
        hd_name_check(name, "identity", error) ? hd_caller_new(call, error) : NULL;
    return caller &&
           hd_remote_print(call, hd_caller_send(caller, &(HdTransfer){"GET", path}, error));
}

const HdCommand hd_commands_identity[] = {
    {
        .name = "identity create",
        .summary = "Make an identity for an agent, with its first key",
        .arguments = "NAME",
        .details = "Without --permissions the key holds the first six.",
        .options = HD_OPTIONS(KEY_OPTIONS),
        .examples = HD_STRINGS("hotdesk identity create invoices",
                               "hotdesk identity create reader --permissions view,act --json"),
        HD_REMOTE("POST", "/v1/identities", .note = SHOWN_ONCE),
    },
    {
        .name = "identity list",
        .summary = "List identities",
        .examples = HD_STRINGS("hotdesk identity list"),
        HD_REMOTE("GET", "/v1/identities", HD_STRINGS("name", "created_at", "frozen_at")),
    },
    {
        .name = "identity show",
        .summary = "Show an identity",
        .arguments = "IDENTITY",
        .examples = HD_STRINGS("hotdesk identity show invoices"),
        HD_REMOTE("GET", "/v1/identities/{0}"),
    },
    {
        .name = "identity quota",
        .summary = "Set how much an identity may hold",
        .arguments = "IDENTITY",
        .options = HD_OPTIONS(
            {"desktops", "N", "The most desktops"}, {"snapshots", "N", "The most snapshots"},
            {"snapshot-bytes", "BYTES", "The most disk for snapshots, as 20G"},
            {"disk-bytes", "BYTES", "The most that its desktops' disks may hold"},
            {"memory-bytes", "BYTES", "The most memory that its desktops may hold"}),
        .examples = HD_STRINGS("hotdesk identity quota invoices --desktops 5 --snapshot-bytes 20G"),
        HD_REMOTE("PUT", "/v1/identities/{0}/quota"),
    },
    {
        .name = "identity limits",
        .summary = "Show or set an identity's running time and rate of actions",
        .arguments = "IDENTITY",
        .details = "Without options it shows them. 0 lifts a limit.",
        .options =
            HD_OPTIONS({"running-time", "SECONDS", "For all its desktops in a period, as 8h"},
                       {"period", "NAME", "hour, day, week, month or total, in UTC; day"},
                       {"actions-per-minute", "N", "The rate of input, commands and files"},
                       {"action-burst", "N", "The most at once; a minute's worth"},
                       {"reset-used", NULL, "Forget what it has used so far"}),
        .examples = HD_STRINGS("hotdesk identity limits invoices --running-time 8h --period day",
                               "hotdesk identity limits invoices --actions-per-minute 120"),
        HD_REMOTE_WITH(show_or_set, "PUT", "/v1/identities/{0}/limits"),
    },
    {
        .name = "identity freeze",
        .summary = "Stop an identity's desktops, requests and sockets at once",
        .arguments = "IDENTITY",
        .details =
            "Its desktops are paused and suspended, and lose nothing. Its keys, and every URL\n"
            "for its desktops, are refused until it is unfrozen.",
        .options = HD_OPTIONS({"reason", "TEXT", "Why; the agent is not told"}),
        .examples = HD_STRINGS("hotdesk identity freeze invoices --reason 'posts twice'"),
        HD_REMOTE("POST", "/v1/identities/{0}/freeze", .note = "Frozen."),
    },
    {
        .name = "identity unfreeze",
        .summary = "Let a frozen identity go on",
        .arguments = "IDENTITY",
        .examples = HD_STRINGS("hotdesk identity unfreeze invoices"),
        HD_REMOTE("POST", "/v1/identities/{0}/unfreeze", .note = "Unfrozen."),
    },
    {
        .name = "key create",
        .summary = "Give an identity another key",
        .arguments = "IDENTITY",
        .options = HD_OPTIONS(KEY_OPTIONS),
        .examples = HD_STRINGS("hotdesk key create invoices --permissions view --expires-in 30d"),
        HD_REMOTE("POST", "/v1/identities/{0}/keys", .note = SHOWN_ONCE),
    },
    {
        .name = "key list",
        .summary = "List an identity's keys",
        .arguments = "IDENTITY",
        .examples = HD_STRINGS("hotdesk key list invoices"),
        HD_REMOTE("GET", "/v1/identities/{0}/keys", KEY_COLUMNS),
    },
    {
        .name = "key rotate",
        .summary = "Replace a key by a new one",
        .arguments = "ACCESS_KEY_ID",
        .details =
            "The new key has the old one's permissions and expiry, unless options give others.",
        .options = HD_OPTIONS({"overlap", "SECONDS", "How long the old key works on, as 1h; 0"},
                              KEY_OPTIONS),
        .examples =
            HD_STRINGS("hotdesk key rotate \"$access_key_id\" --overlap 1h --expires-in 90d"),
        HD_REMOTE("POST", "/v1/keys/{0}/rotate", .note = SHOWN_ONCE),
    },
    {
        .name = "key update",
        .summary = "Take permissions or time from a key",
        .arguments = "ACCESS_KEY_ID",
        .options = HD_OPTIONS(KEY_OPTIONS),
        .examples = HD_STRINGS("hotdesk key update \"$access_key_id\" --permissions view,act"),
        HD_REMOTE("PATCH", "/v1/keys/{0}"),
    },
    {
        .name = "key revoke",
        .summary = "Revoke a key, its token and the URLs that it signed",
        .arguments = "ACCESS_KEY_ID",
        .examples = HD_STRINGS("hotdesk key revoke \"$access_key_id\""),
        HD_REMOTE("DELETE", "/v1/keys/{0}", .note = "Revoked."),
    },
    {
        .name = "operator create",
        .summary = "Make an operator: a person who watches and assists",
        .arguments = "NAME",
        .details = "The permission admin brings all the others, and makes the operator an admin.",
        .options = HD_OPTIONS(KEY_OPTIONS),
        .examples = HD_STRINGS("hotdesk operator create maria --permissions view,act",
                               "hotdesk operator create ada --permissions admin"),
        HD_REMOTE("POST", "/v1/operators", .note = SHOWN_ONCE),
    },
    {
        .name = "operator list",
        .summary = "List operators",
        .examples = HD_STRINGS("hotdesk operator list"),
        HD_REMOTE("GET", "/v1/operators",
                  HD_STRINGS("name", "access_key_id", "permissions", "created_at")),
    },
    {
        .name = "operator keys",
        .summary = "List an operator's keys",
        .arguments = "NAME",
        .examples = HD_STRINGS("hotdesk operator keys maria"),
        HD_REMOTE("GET", "/v1/operators/{0}/keys", KEY_COLUMNS),
    },
    {
        .name = "operator add-key",
        .summary = "Give an operator another key",
        .arguments = "NAME",
        .options = HD_OPTIONS(KEY_OPTIONS),
        .examples = HD_STRINGS("hotdesk operator add-key maria --expires-in 90d"),
        HD_REMOTE("POST", "/v1/operators/{0}/keys", .note = SHOWN_ONCE),
    },
    {
        .name = "operator delete",
        .summary = "Delete an operator",
        .arguments = "NAME",
        .examples = HD_STRINGS("hotdesk operator delete maria"),
        HD_REMOTE("DELETE", "/v1/operators/{0}", .note = "Deleted."),
    },
    {NULL},
};

/* Pre-signed URLs. */
#include "cli/client/remote.h"
#include "cli/commands.h"

static bool revoke_urls(HdCall *call, GError **error) {
    const char *desktop = hd_call_option(call, "desktop", NULL);
    if ((desktop != NULL) == (hd_call_argument(call, 0) != NULL)) {
        return hd_call_misuse(call, error, "give either a URL's id or --desktop");
    }
    if (!desktop) {
        return hd_remote_run(call, error);
    }
    g_autoptr(HdCaller) client = hd_caller_new(call, error);
    g_autofree char *id = client ? hd_caller_find_desktop(client, desktop, error) : NULL;
    if (!id) {
        return false;
    }
    g_autofree char *path = g_strdup_printf("/v1/desktops/%s/urls", id);
    return hd_remote_print(call, hd_caller_send(client, &(HdTransfer){"DELETE", path}, error));
}

static bool list_urls(HdCall *call, GError **error) {
    if (hd_call_argument(call, 0)) {
        return hd_remote_run(call, error);
    }
    g_autoptr(HdCaller) client = hd_caller_new(call, error);
    g_autoptr(json_t) query = json_object();
    return client && hd_remote_print(call, hd_caller_list(client, "/v1/urls", query, error));
}

const HdCommand hd_commands_url[] = {
    {
        .name = "url create",
        .summary = "Sign URLs that watch or drive a desktop, or reach a port",
        .arguments = "DESKTOP",
        .details = "Open watch_url in a browser. Give ws_url to an agent.",
        .options = HD_OPTIONS({"scope", "SCOPE", "view (the default), control, assist or port"},
                              {"port", "N", "The guest's port, for the scope port"},
                              {"expires-in", "SECONDS", "15m by default, and 7d at most"},
                              {"holder", "TEXT", "Who it is for"}),
        .examples = HD_STRINGS("hotdesk url create demo",
                               "hotdesk url create demo --scope port --port 8080",
                               "hotdesk url create demo --scope control --expires-in 8h --json"),
        HD_REMOTE("POST", "/v1/desktops/{0}/urls", .defaults = "{\"scope\": \"view\"}"),
    },
    {
        .name = "url list",
        .summary = "List the issued URLs that still open or are connected",
        .arguments = "[DESKTOP]",
        .details =
            "Without a desktop, the admin gets those of all desktops. No signature is shown.",
        .examples = HD_STRINGS("hotdesk url list demo", "hotdesk url list --json"),
        HD_REMOTE_WITH(list_urls, "GET", "/v1/desktops/{0}/urls",
                       HD_STRINGS("id", "desktop", "scope", "holder", "expires_at", "connections")),
    },
    {
        .name = "url revoke",
        .summary = "Revoke URLs, and close their sockets",
        .arguments = "[ID]",
        .options = HD_OPTIONS({"desktop", "DESKTOP", "All of this desktop's, signed until now"}),
        .examples = HD_STRINGS("hotdesk url revoke \"$id\"", "hotdesk url revoke --desktop demo"),
        HD_REMOTE_WITH(revoke_urls, "DELETE", "/v1/urls/{0}", .note = "Revoked."),
    },
    {NULL},
};

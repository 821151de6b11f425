/* What desktops may reach. */
#include "cli/client/remote.h"
#include "cli/commands.h"
#include "common/id.h"

#include <string.h>

#define OWNER_HELP                                                                                 \
    "OWNER is an identity's name, for all of its desktops; or for one desktop, its id or\n"        \
    "IDENTITY/NAME."

static char *find_path(HdCaller *client, const char *owner, GError **error) {
    if (!hd_id_is_valid(owner, "dsk") && !strchr(owner, '/')) {
        return hd_name_check(owner, "identity name", error)
                   ? g_strdup_printf("/v1/identities/%s/network", owner)
                   : NULL;
    }
    g_autofree char *id = hd_caller_find_desktop(client, owner, error);
    return id ? g_strdup_printf("/v1/desktops/%s/network", id) : NULL;
}

static bool send_to_owner(HdCall *call, const json_t *body, GError **error) {
    g_autoptr(HdCaller) client = hd_caller_new(call, error);
    g_autofree char *path = client ? find_path(client, hd_call_argument(call, 0), error) : NULL;
    const HdRemote *remote = hd_call_command(call)->data;
    HdTransfer transfer = {remote->method, path, .body = body};
    return path && hd_remote_print(call, hd_caller_send(client, &transfer, error));
}

static bool get(HdCall *call, GError **error) {
    return send_to_owner(call, NULL, error);
}

static bool set(HdCall *call, GError **error) {
    json_t *allow = json_array(), *services = json_object();
    g_autoptr(json_t) body = json_pack("{s:o, s:o}", "allow", allow, "services", services);
    for (unsigned i = 1; hd_call_argument(call, i); i++) {
        g_autofree char *rule = g_utf8_make_valid(hd_call_argument(call, i), -1);
        g_auto(GStrv) sides = g_strsplit(rule, "=", 2);
        if (!strchr(rule, '=')) {
            json_array_append_new(allow, json_string(rule));
        } else if (json_object_get(services, sides[0])) {
            return hd_call_misuse(call, error, "the service %s is given twice", sides[0]);
        } else {
            json_object_set_new(services, sides[0], json_string(sides[1]));
        }
    }
    return send_to_owner(call, body, error);
}

static bool change(HdCall *call, const char *field, GError **error) {
    json_t *rules = json_array();
    g_autoptr(json_t) body = json_pack("{s:o}", field, rules);
    for (unsigned i = 1; hd_call_argument(call, i); i++) {
        json_array_append_new(rules, hd_json_text(hd_call_argument(call, i), -1));
    }
    return send_to_owner(call, body, error);
}

static bool add_rules(HdCall *call, GError **error) {
    return change(call, "add", error);
}

static bool remove_rules(HdCall *call, GError **error) {
    return change(call, "remove", error);
}

#define CHANGE_HELP                                                                                \
    OWNER_HELP                                                                                     \
    " A RULE is as for \"network set\".\n\n"                                                       \
    "A desktop that followed its identity starts from a copy of those rules, and follows no\n"     \
    "longer."

const HdCommand hd_commands_network[] = {
    {
        .name = "network add",
        .summary = "Add rules on what desktops may reach, and keep the others",
        .arguments = "OWNER RULE...",
        .details = CHANGE_HELP,
        .examples = HD_STRINGS("hotdesk network add invoices erp.example.com:443",
                               "hotdesk network add invoices erp.internal:8000=127.0.0.1:18000"),
        HD_REMOTE_WITH(add_rules, "PATCH"),
    },
    {
        .name = "network remove",
        .summary = "Remove rules, and reset the connections that needed them",
        .arguments = "OWNER RULE...",
        .details = CHANGE_HELP,
        .examples = HD_STRINGS("hotdesk network remove invoices erp.example.com:443"),
        HD_REMOTE_WITH(remove_rules, "PATCH"),
    },
    {
        .name = "network set",
        .summary = "Replace the rules on what desktops may reach",
        .arguments = "OWNER [RULE...]",
        .details = OWNER_HELP
        " A desktop's own rules hold instead of its identity's.\n\n"
        "A RULE is HOST:PORTS, where HOST is a name, *.NAME, an address or a range, and PORTS is\n"
        "443, 3200-3299 or *. A private address, or one of the host's, needs a rule that names\n"
        "it, even if a name leads there. NAME:PORT=ADDRESS:PORT is a service: it shows what the\n"
        "host reaches at that address under that name.\n\n"
        "No rule at all closes the network. Connections that are no longer allowed are reset.",
        .examples = HD_STRINGS("hotdesk network set invoices erp.internal:8000=127.0.0.1:18000",
                               "hotdesk network set invoices '*.example.com:443' "
                               "10.20.0.0/16:3200-3299",
                               "hotdesk network set invoices/default"),
        HD_REMOTE_WITH(set, "PUT"),
    },
    {
        .name = "network get",
        .summary = "Show the rules on what desktops may reach",
        .arguments = "OWNER",
        .details = OWNER_HELP,
        .examples = HD_STRINGS("hotdesk network get invoices",
                               "hotdesk network get invoices/default --json"),
        HD_REMOTE_WITH(get, "GET"),
    },
    {
        .name = "network inherit",
        .summary = "Drop a desktop's own rules, so that its identity's hold",
        .arguments = "DESKTOP",
        .examples = HD_STRINGS("hotdesk network inherit invoices/default"),
        HD_REMOTE("DELETE", "/v1/desktops/{0}/network"),
    },
    {NULL},
};

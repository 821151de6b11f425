/* A desktop's life, from making it to deleting it. */
#include "cli/client/remote.h"
#include "cli/commands.h"
#include "cli/commands/install.h"
#include "cli/output.h"
#include "provisioner/store/settings.h"

/* It comes last in a list of options, which it ends. */
// clang-format off
#define SETTING_OPTIONS \
    {"labels", "LABELS", "To find it by, as run=7,team=tax; or none"}, \
    HD_DESKTOP_SETTINGS(SETTING_OPTION, SETTING_OPTION) {NULL}
#define SETTING_OPTION(field, option, value, help, ...) {option, value, help},
// clang-format on
#define FORCE_OPTION                                                                               \
    { "force", NULL, "Pull the plug instead of shutting the guest down" }
#define DISCARD_OPTION                                                                             \
    { "discard-memory", NULL, "Boot from the disk alone" }

/* A command that is only POST /v1/desktops/ID/VERB. */
#define TRANSITION(verb, what, ...)                                                                \
    {                                                                                              \
        .name = "desktop " verb, .summary = (what), .arguments = "DESKTOP",                        \
        .examples = HD_STRINGS("hotdesk desktop " verb " demo"),                                   \
        HD_REMOTE("POST", "/v1/desktops/{0}/" verb), __VA_ARGS__                                   \
    }

static bool create(HdCall *call, GError **error) {
    g_autoptr(json_t) fields = hd_remote_options(call, error);
    if (!fields) {
        return false;
    }
    const char *owner = hd_call_argument(call, 0);
    if (owner && (hd_call_has(call, "identity") || hd_call_has(call, "name"))) {
        return hd_call_misuse(call, error, "give IDENTITY/NAME or --identity and --name, not both");
    }
    g_auto(GStrv) parts = g_strsplit(owner ? owner : "", "/", 2);
    if (owner &&
        (!hd_remote_set_text(call, fields, "identity", parts[0] ? parts[0] : "", error) ||
         (parts[0] && parts[1] && !hd_remote_set_text(call, fields, "name", parts[1], error)))) {
        return false;
    }
    return hd_install_prepare(call, fields, error) &&
           hd_remote_print(call, hd_remote_send(call, fields, NULL, NULL, error));
}

/* Goes on past a desktop that cannot be deleted. */
static bool delete_all(HdCall *call, GError **error) {
    g_autoptr(json_t) filter = hd_remote_options(call, error);
    g_autoptr(HdCaller) client = filter ? hd_caller_new(call, error) : NULL;
    json_object_del(filter, "all");
    g_autoptr(json_t) list = client ? hd_caller_list(client, "/v1/desktops", filter, error) : NULL;
    if (!list) {
        return false;
    }
    g_autoptr(json_t) deleted = json_pack("{s:[]}", "items");
    size_t index;
    json_t *desktop;
    json_array_foreach (json_object_get(list, "items"), index, desktop) {
        g_autoptr(GError) failure = NULL;
        g_autofree char *path =
            g_strconcat("/v1/desktops/", json_string_value(json_object_get(desktop, "id")), NULL);
        g_autoptr(json_t) reply = hd_caller_send(client, &(HdTransfer){"DELETE", path}, &failure);
        if (reply) {
            json_array_append(json_object_get(deleted, "items"), desktop);
        } else {
            hd_output_error(failure);
            hd_call_set_exit_code(call, HD_EXIT_FAILED);
        }
    }
    hd_output_reply(call, deleted, HD_STRINGS("id", "identity", "name"));
    return true;
}

static bool delete_desktops(HdCall *call, GError **error) {
    bool all = hd_call_has(call, "all");
    if (all == (hd_call_argument(call, 0) != NULL)) {
        return hd_call_misuse(call, error, "give either one DESKTOP or --all");
    }
    if (!all && hd_call_has(call, "identity")) {
        return hd_call_misuse(call, error, "--identity goes with --all");
    }
    return all ? delete_all(call, error) : hd_remote_run(call, error);
}

const HdCommand hd_commands_desktop[] = {
    {
        .name = "desktop create",
        .summary = "Open a desktop, or show the one that has that name",
        .arguments = "[IDENTITY[/NAME]]",
        .details =
            "The admin names the identity. With an identity's own token, give only --name.\n\n"
            "With --iso the admin gets a desktop with an empty disk, to install a system on and\n"
            "then commit as an image. Run that on the service's host. The options from --disk-gib\n"
            "to --cpu-model go with it.",
        .options = HD_OPTIONS({"identity", "IDENTITY", "Whose it is"},
                              {"name", "NAME", "Its name; \"default\" if not given"},
                              {"image", "IMAGE", "What to start from; \"desktop\" if not given"},
                              {"snapshot", "SNAPSHOT", "Start from a snapshot instead"},
                              HD_INSTALL_OPTIONS, SETTING_OPTIONS),
        .examples =
            HD_STRINGS("hotdesk desktop create demo",
                       "hotdesk desktop create demo/erp --keyboard de --screen 1920x1080",
                       "hotdesk desktop create --name trial --expires-in 2h",
                       "hotdesk desktop create demo/setup --iso win11.iso --disk-gib 64 --tpm"),
        .uses = HD_USES_SERVICE | HD_USES_IMAGES,
        .run = create,
        .data = &(const HdRemote){"POST", "/v1/desktops"},
    },
    {
        .name = "desktop list",
        .summary = "List desktops",
        .options = HD_OPTIONS({"identity", "IDENTITY", "Only this identity's"},
                              {"label", "NAME[=VALUE]", "Only those with this label"}),
        .examples = HD_STRINGS("hotdesk desktop list", "hotdesk desktop list --identity demo"),
        HD_REMOTE("GET", "/v1/desktops",
                  HD_STRINGS("id", "identity", "name", "state", "image", "screen", "reason")),
    },
    {
        .name = "desktop show",
        .summary = "Show a desktop",
        .arguments = "DESKTOP",
        .examples = HD_STRINGS("hotdesk desktop show demo", "hotdesk desktop show demo/erp --json"),
        HD_REMOTE("GET", "/v1/desktops/{0}"),
    },
    {
        .name = "desktop update",
        .summary = "Change a desktop's keyboard, screen, labels or lifetime",
        .arguments = "DESKTOP",
        .options = HD_OPTIONS(SETTING_OPTIONS),
        .examples = HD_STRINGS("hotdesk desktop update demo --screen 1366x768 --keyboard fr"),
        HD_REMOTE("PATCH", "/v1/desktops/{0}"),
    },
    {
        .name = "desktop delete",
        .summary = "Delete a desktop and its disk",
        .arguments = "[DESKTOP]",
        .options = HD_OPTIONS({"all", NULL, "Delete every desktop that the token reaches"},
                              {"identity", "IDENTITY", "With --all: only this identity's"}),
        .examples = HD_STRINGS("hotdesk desktop delete demo/erp",
                               "hotdesk desktop delete --all --identity demo"),
        HD_REMOTE_WITH(delete_desktops, "DELETE", "/v1/desktops/{0}", .note = "Deleted."),
    },
    TRANSITION("suspend", "Save a desktop to disk and end its process"),
    TRANSITION("resume", "Go on with a suspended desktop"),
    TRANSITION("start", "Boot a stopped or failed desktop from its disk",
               .options = HD_OPTIONS(DISCARD_OPTION)),
    TRANSITION("stop", "Turn a desktop off, and keep its disk",
               .options = HD_OPTIONS(FORCE_OPTION)),
    TRANSITION("reboot", "Boot a desktop again from its disk", .options = HD_OPTIONS(FORCE_OPTION)),
    TRANSITION("reset", "Put a desktop back to its image, and lose all changes"),
    {
        .name = "desktop restore",
        .summary = "Put a desktop back to a snapshot",
        .arguments = "DESKTOP SNAPSHOT",
        .details = "It keeps its id, its URLs and its open sockets.",
        .options = HD_OPTIONS(DISCARD_OPTION,
                              {"idempotency-key", "KEY", "Makes a retry run nothing twice"}),
        .examples = HD_STRINGS("hotdesk desktop restore demo \"$snapshot\""),
        HD_REMOTE("POST", "/v1/desktops/{0}/restore"),
    },
    {NULL},
};

/* Erasure, and legal holds. */
#include "cli/client/remote.h"
#include "cli/commands.h"
#include "cli/output.h"

#include <stdio.h>

static void print_table(const char *heading, const json_t *rows, const char *const *columns) {
    if (json_array_size(rows) > 0) {
        g_autofree char *table = hd_output_format_table(rows, columns);
        printf("\n%s\n%s", heading, table);
    }
}

#define HOLD_COLUMNS HD_STRINGS("identity", "desktop", "placed_at", "reason")

static void print_report(const json_t *report) {
    const char *const *kinds = HD_STRINGS("desktops", "snapshots", "images", "recordings");
    bool is_dry = json_is_true(json_object_get(report, "dry_run"));
    printf("%s%s", is_dry ? "This would erase" : "Erased",
           hd_json_get(report, "identity") ? " the identity with its keys, secrets and jobs, and"
                                           : "");
    for (const char *const *kind = kinds; *kind; kind++) {
        size_t count = json_array_size(json_object_get(report, *kind));
        printf("%s %zu %.*s", kind == kinds ? "" : ",", count, (int)strlen(*kind) - (count == 1),
               *kind);
    }
    puts(".");
    print_table("Desktops:", json_object_get(report, "desktops"),
                HD_STRINGS("id", "identity", "name", "deleted"));
    print_table("Legal holds that prevent it:", json_object_get(report, "holds"), HOLD_COLUMNS);
}

static bool erase(HdCall *call, GError **error) {
    bool is_dry = hd_call_has(call, "dry-run");
    if (!is_dry && !hd_call_has(call, "yes")) {
        return hd_call_misuse(call, error,
                              "erasure cannot be undone, and reaches forks too: see what with "
                              "--dry-run, then give --yes");
    }
    g_autoptr(json_t) fields = json_pack("{s:b}", "dry_run", is_dry);
    g_autoptr(json_t) report = hd_remote_send(call, fields, NULL, NULL, error);
    if (report && hd_call_has(call, "json")) {
        hd_output_reply(call, report, NULL);
    } else if (report) {
        print_report(report);
    }
    return report != NULL;
}

#define ERASE_OPTIONS                                                                              \
    HD_OPTIONS({"dry-run", NULL, "Only show what would be destroyed"}, {"yes", NULL, "Destroy it"})
#define HOLD_OPTIONS HD_OPTIONS({"reason", "TEXT", "For other admins; the agent does not see it"})
#define BY_ID "A desktop that was deleted goes by its id."

const HdCommand hd_commands_erasure[] = {
    {
        .name = "identity erase",
        .summary = "Destroy an identity and all that came from it, beyond recovery",
        .arguments = "IDENTITY",
        .options = ERASE_OPTIONS,
        .examples = HD_STRINGS("hotdesk identity erase invoices --dry-run",
                               "hotdesk identity erase invoices --yes"),
        HD_REMOTE_WITH(erase, "POST", "/v1/identities/{0}/erase"),
    },
    {
        .name = "desktop erase",
        .summary = "Destroy a desktop with its snapshots, forks and recordings",
        .arguments = "DESKTOP",
        .details = BY_ID,
        .options = ERASE_OPTIONS,
        .examples =
            HD_STRINGS("hotdesk desktop erase demo --dry-run", "hotdesk desktop erase demo --yes"),
        HD_REMOTE_WITH(erase, "POST", "/v1/desktops/{0}/erase"),
    },
    {
        .name = "identity hold",
        .summary = "Keep all of an identity from deletion, expiry and erasure",
        .arguments = "IDENTITY",
        .options = HOLD_OPTIONS,
        .examples = HD_STRINGS("hotdesk identity hold invoices --reason \"Tax audit 2026\""),
        HD_REMOTE("PUT", "/v1/identities/{0}/hold"),
    },
    {
        .name = "identity unhold",
        .summary = "Release an identity's legal hold",
        .arguments = "IDENTITY",
        .examples = HD_STRINGS("hotdesk identity unhold invoices"),
        HD_REMOTE("DELETE", "/v1/identities/{0}/hold"),
    },
    {
        .name = "desktop hold",
        .summary = "Keep a desktop, its snapshots and its recording from being destroyed",
        .arguments = "DESKTOP",
        .details = BY_ID,
        .options = HOLD_OPTIONS,
        .examples = HD_STRINGS("hotdesk desktop hold demo --reason \"Disputed order 4711\""),
        HD_REMOTE("PUT", "/v1/desktops/{0}/hold"),
    },
    {
        .name = "desktop unhold",
        .summary = "Release a desktop's legal hold",
        .arguments = "DESKTOP",
        .examples = HD_STRINGS("hotdesk desktop unhold demo"),
        HD_REMOTE("DELETE", "/v1/desktops/{0}/hold"),
    },
    {
        .name = "hold list",
        .summary = "List the legal holds",
        .examples = HD_STRINGS("hotdesk hold list"),
        HD_REMOTE("GET", "/v1/holds", HOLD_COLUMNS),
    },
    {NULL},
};

#include "api/openapi/document.h"
#include "cli/commands.h"
#include "service/routes.h"

#include <stdio.h>

static bool run(HdCall *call, GError **error) {
    g_autoptr(json_t) document = hd_openapi_document(hd_service_routes());
    json_dumpf(document, stdout, JSON_INDENT(2));
    putchar('\n');
    return true;
}

const HdCommand hd_commands_openapi[] = {
    {
        .name = "openapi",
        .summary = "Print the OpenAPI file of the HTTP API",
        .details = "It needs no service. A running one gives the same at /openapi.json.",
        .examples = HD_STRINGS("hotdesk openapi > openapi.json"),
        .run = run,
    },
    {NULL},
};

/* The `router` command. */
#include "router/router.h"
#include "cli/commands/serve_edge.h"
#include "cli/fleet_options.h"
#include "service/systemd.h"

#include <glib-unix.h>
#include <stdio.h>

typedef struct {
    HdFleet fleet;
    HdEdge edge;
    HdAddress public_address;
    bool has_public_address;
    HdServerOptions server;
    HdRouter *router;
    bool is_stopping;
    HdCondition stopping;
    GError *failure;
} Process;

static gboolean on_signal(void *data) {
    Process *process = data;
    process->is_stopping = true;
    hd_condition_notify(&process->stopping);
    return G_SOURCE_CONTINUE;
}

static HD_WAITS void serve(void *data) {
    Process *process = data;
    if (!hd_fleet_open(&process->fleet, &process->failure)) {
        return;
    }
    process->router = hd_router_new(
        (HdRouterOptions){&process->fleet, &process->edge,
                          process->has_public_address ? &process->public_address : NULL});
    g_autoptr(HdServer) server =
        hd_roster_refresh(hd_router_roster(process->router), &process->failure)
            ? hd_router_listen(process->router, process->server, &process->failure)
            : NULL;
    if (!server) {
        return;
    }
    printf("listening on %s\n", hd_server_url(server));
    fflush(stdout);
    hd_systemd_say_ready();
    while (!process->is_stopping) {
        hd_condition_wait(&process->stopping, HD_NO_DEADLINE);
    }
    hd_router_finish(process->router);
}

/* Tasks that still wait point into the process, so it is left for the process's end to free. */
static bool run(HdCall *call, GError **error) {
    Process *process = g_new0(Process, 1);
    g_unix_signal_add(SIGTERM, on_signal, process);
    g_unix_signal_add(SIGINT, on_signal, process);
    const char *public_url = hd_call_option(call, "public-url", NULL);
    process->has_public_address = public_url != NULL;
    HdLogOptions log;
    if (!hd_serve_read_log(call, &log, error) ||
        (public_url && !hd_address_parse(public_url, &process->public_address, error)) ||
        !hd_serve_read_edge(call, &process->server, &process->edge, error) ||
        !hd_call_fleet(call, &process->fleet, error)) {
        return false;
    }
    hd_server_raise_descriptor_limit(process->server.max_connections);
    hd_log_start(log);
    hd_task_run(serve, process);
    if (process->failure) {
        g_propagate_error(error, g_steal_pointer(&process->failure));
        return false;
    }
    return true;
}

const HdCommand hd_command_router = {
    .name = "router",
    .summary = "Serve a fleet's public interface",
    .details = "It passes each request to the right worker, and stores nothing: run as many as\n"
               "you need. It prints \"listening on URL\" when it is ready.",
    .options = HD_OPTIONS(HD_EDGE_OPTIONS, HD_LOG_OPTIONS, HD_FLEET_OPTIONS),
    .examples = HD_STRINGS("hotdesk router --database postgresql://db/hotdesk --store "
                           "https://s3.example.com/hotdesk --fleet-key fleet.key"),
    .run = run,
};

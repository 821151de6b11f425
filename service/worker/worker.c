#include "service/worker/worker.h"

extern const HdWorkerPart hd_routing_part;
extern const HdWorkerPart hd_lease_part;
extern const HdWorkerPart hd_records_part;
extern const HdWorkerPart hd_items_part;
extern const HdWorkerPart hd_replicas_part;
extern const HdWorkerPart hd_moves_part;

/* They start in this order and close in the opposite one. The first part's wrappers are outermost.
 */
static const HdWorkerPart *const parts[] = {&hd_routing_part, &hd_lease_part, &hd_records_part,
                                            &hd_items_part,   &hd_moves_part, &hd_replicas_part};

HD_WAITS bool hd_worker_migrate(HdFleet *fleet, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i]->migrations &&
            !hd_postgres_migrate(fleet->postgres, parts[i]->name, parts[i]->migrations, error)) {
            return false;
        }
    }
    return true;
}

HD_WAITS HdWorker *hd_worker_new(HdServiceOptions *options, HdApi *api, GError **error) {
    HdFleet *fleet = &options->worker->fleet;
    if (!hd_fleet_open(fleet, error) || !hd_worker_migrate(fleet, error)) {
        return NULL;
    }
    options->master_key = fleet->key_path;
    HdWorker *worker = g_new(HdWorker, 1);
    *worker = (HdWorker){options->worker->name, fleet, options, api};
    return worker;
}

HD_WAITS json_t *hd_worker_proceed(HdStep step, GError **error) {
    const HdRoute *route = step.context->route;
    guint position = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        for (const HdWrapper *wrapper = parts[i]->wrappers; wrapper && wrapper->route; wrapper++) {
            if (position++ >= step.next &&
                (g_str_equal(wrapper->route, "*") || g_strcmp0(wrapper->route, route->name) == 0)) {
                return wrapper->handle((HdStep){step.worker, step.context, position}, error);
            }
        }
    }
    return route->handle(step.context, error);
}

static HD_WAITS json_t *wrap(HdContext *context, GError **error) {
    return hd_worker_proceed((HdStep){context->api->worker, context}, error);
}

static void wire(HdWorker *worker) {
    GArray *lists = g_array_new(TRUE, FALSE, sizeof(HdRouteList));
    for (const HdRouteList *list = worker->api->routes; list->tag; list++) {
        g_array_append_val(lists, *list);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i]->peer_routes) {
            g_array_append_val(lists, ((HdRouteList){HD_PEER_TAG, parts[i]->peer_routes}));
        }
    }
    worker->api->routes = (HdRouteList *)g_array_free(lists, FALSE);
    worker->api->worker = worker;
    worker->api->wrap = wrap;
}

HD_WAITS bool hd_worker_reach(HdWorker *worker, HdWorkerMoment moment, GError **error) {
    if (!worker) {
        return true;
    }
    if (moment == HD_WORKER_WIRED) {
        wire(worker);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i]->at[moment] && !parts[i]->at[moment](worker, error)) {
            return false;
        }
    }
    return true;
}

HD_WAITS bool hd_worker_listen(HdWorker *worker, const char *url, GError **error) {
    if (worker) {
        const char *advertised = worker->options->worker->advertise;
        worker->url = advertised ? advertised : url;
    }
    return hd_worker_reach(worker, HD_WORKER_LISTENING, error);
}

HD_WAITS void hd_worker_close(HdWorker *worker) {
    for (size_t i = G_N_ELEMENTS(parts); worker && i-- > 0;) {
        if (parts[i]->close) {
            parts[i]->close(worker);
        }
    }
}

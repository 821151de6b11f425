/* A service that is one worker of a fleet. It is the service of one host, with some parts added:
 * each has its own tables, tasks and routes, and may wrap the routes that exist. Loop thread only.
 * All of it lasts until the process exits. */
#pragma once

#include "api/route.h"
#include "fleet/fleet.h"
#include "service/service.h"

typedef struct HdItems HdItems;
typedef struct HdLease HdLease;
typedef struct HdMoves HdMoves;
typedef struct HdRecords HdRecords;
typedef struct HdReplicas HdReplicas;
typedef struct HdRouting HdRouting;

struct HdWorker {
    const char *name;
    HdFleet *fleet;
    HdServiceOptions *options;
    HdApi *api;
    const char *url;       /* at which routers reach it, once it listens */
    const char *local_url; /* of its own router, for programs on this host */
    HdId home_id;          /* unlike the name, it never passes to another home */

    /* Each belongs to the part of that name. */
    HdRouting *routing;
    HdLease *lease;
    HdRecords *records;
    HdItems *items;
    HdReplicas *replicas;
    HdMoves *moves;
};

/* A request's place among the wrappers. */
typedef struct {
    HdWorker *worker;
    HdContext *context;
    guint next;
} HdStep;

/* Runs in place of a route's handler, and is given all that the handler would be. */
typedef struct {
    const char *route; /* the route's `name`, or "*" for every route */
    json_t *(*handle)(HdStep step, GError **error);
} HdWrapper;

/* Runs the next wrapper, and after the last the route's own handler. */
HD_WAITS json_t *hd_worker_proceed(HdStep step, GError **error);

/* The moments of a worker's start, in order. */
typedef enum {
    HD_WORKER_DATABASE_OPEN,   /* the home is locked, and of the API only `database` is set */
    HD_WORKER_IDENTITIES_OPEN, /* `identities` and `audit` too; no desktop is adopted yet */
    HD_WORKER_WIRED,           /* all of the API is set, and `options->server` may be changed */
    HD_WORKER_LISTENING,       /* `url` is set */
    HD_WORKER_MOMENTS,
} HdWorkerMoment;

/* All but the name is optional. The functions run on a task. */
typedef struct {
    const char *name;
    const char *const *migrations; /* of its tables in PostgreSQL */
    bool (*at[HD_WORKER_MOMENTS])(HdWorker *worker, GError **error);
    void (*close)(HdWorker *worker); /* when the service stops, after its last request */
    const HdWrapper *wrappers;       /* ends with one that has no route */
    const HdRoute *peer_routes;      /* that only a worker has; ends as HdRouteList's do */
} HdWorkerPart;

/* Brings the tables of every part up to date. */
HD_WAITS bool hd_worker_migrate(HdFleet *fleet, GError **error);

/* For the service. Opens the fleet of `options->worker`, and makes its key the master key. */
HD_WAITS HdWorker *hd_worker_new(HdServiceOptions *options, HdApi *api, GError **error);

/* These do nothing if `worker` is NULL. */
HD_WAITS bool hd_worker_reach(HdWorker *worker, HdWorkerMoment moment, GError **error);
HD_WAITS bool hd_worker_listen(HdWorker *worker, const char *url, GError **error);
HD_WAITS void hd_worker_close(HdWorker *worker);

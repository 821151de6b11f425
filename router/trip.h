/* Private to this folder: one request on its way to a worker. */
#pragma once

#include "fleet/items.h"
#include "router/body.h"
#include "router/router.h"

struct HdRouter {
    HdRouterOptions options;
    HdRoster *roster;
    GHashTable *places; /* an HdItem by its id, as it was last found */
    size_t kept_bytes;  /* of bodies */
    unsigned requests;  /* under way, that hd_router_finish waits for */
    HdCondition request_ended;
};

typedef struct {
    HdRouter *router;
    HdRequest *request;
    const char *path; /* without the public prefix */
    const char *method;
    char *target;    /* as a worker is sent it */
    GArray *headers; /* of HdField, likewise */
    HdBody body;

    HdItem item;      /* that the path names, if the directory has it */
    bool is_stranded; /* it deletes a desktop of a lost worker, which any other does in its stead */
    GPtrArray *unreached;  /* names of workers, up to a NULL */
    GError *why_unreached; /* the last of them */
} HdTrip;

/* The worker to try next, which the caller frees. If that fails with HD_ERROR_MISDIRECTED, the item
 * is moving. */
HD_WAITS char *hd_trip_choose(HdTrip *trip, GError **error);

/* For when the item's worker has failed: asks the directory again, and says whether the item is, or
 * is about to be, somewhere else. False with an error if there is no telling. */
HD_WAITS bool hd_trip_has_moved(HdTrip *trip, GError **error);

/* The worker that the caller has asked for by name, or NULL. */
const char *hd_trip_named_worker(const HdTrip *trip);

/* Gives the reply's head, borrowed from the link. */
HD_WAITS const HdUpstreamHead *hd_trip_send(HdTrip *trip, HdLink *link, GError **error);

/* These answer the request: with one worker's reply, or with that of all workers together. */
HD_WAITS bool hd_trip_forward(HdTrip *trip, GError **error);
HD_WAITS bool hd_trip_gather(HdTrip *trip, GError **error);

/* Whether the route tells of one host, so that the fleet's answer is that of all workers. */
bool hd_trip_is_for_all(const HdTrip *trip);

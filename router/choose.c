/* Which worker a request goes to. */
#include "router/trip.h"

enum {
    MAX_PLACES = 100000
};

/* The paths that go on with an item's id. That of a port goes on with its URL's id and a dash. */
static const char *const item_paths[] = {
    "/v1/desktops/", "/v1/snapshots/", "/v1/recordings/",  "/v1/runs/",
    "/v1/urls/",     HD_PROXY_PATH,    "/fleet/desktops/",
};

static char *word_after(const char *path, const char *start, const char *ends) {
    return g_str_has_prefix(path, start)
               ? g_strndup(path + strlen(start), strcspn(path + strlen(start), ends))
               : NULL;
}

/* A hold or an erasure is for any worker, so that it does not wait for one that is lost. */
static HdId id_in(const char *path) {
    bool is_fleet_wide = g_pattern_match_simple("/v1/desktops/*/hold", path) ||
                         g_pattern_match_simple("/v1/desktops/*/erase", path);
    for (size_t i = 0; !is_fleet_wide && i < G_N_ELEMENTS(item_paths); i++) {
        g_autofree char *id = word_after(path, item_paths[i], "/-");
        g_autofree char *prefix = g_strndup(id, 3);
        if (id && hd_id_is_valid(id, prefix)) {
            return hd_id_from(id);
        }
    }
    return hd_id_from(NULL);
}

/* An id that no worker has is no failure: any worker says so, in the route's own words. */
static HD_WAITS bool look_up(HdRouter *router, HdId id, HdItem *item, GError **error) {
    g_autoptr(GError) failure = NULL;
    HdItem found = {0};
    if (!hd_items_find(router->options.fleet->postgres, id.text, &found, &failure) &&
        !hd_error_is(failure, HD_ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    *item = found;
    if (g_hash_table_size(router->places) >= MAX_PLACES) {
        g_hash_table_remove_all(router->places);
    }
    if (*item->worker && !item->is_moving) {
        HdItem *copy = g_memdup2(item, sizeof *item);
        g_hash_table_replace(router->places, copy->id.text, copy);
    } else {
        g_hash_table_remove(router->places, id.text);
    }
    return true;
}

/* The wrong worker would record a socket's signature as refused, and a large body might not be kept
 * for a second try. Both rely on the cache only while the database is down. */
static HD_WAITS bool find_item(HdTrip *trip, HdId id, GError **error) {
    const HdItem *cached = g_hash_table_lookup(trip->router->places, id.text);
    trip->item = cached ? *cached : (HdItem){0};
    if (!cached || hd_roster_is_lost(trip->router->roster, cached->worker)) {
        return look_up(trip->router, id, &trip->item, error);
    }
    if (hd_request_offers_websocket(trip->request) || trip->body.request) {
        look_up(trip->router, id, &trip->item, NULL);
    }
    return true;
}

HD_WAITS bool hd_trip_has_moved(HdTrip *trip, GError **error) {
    HdItem now;
    return *trip->item.worker && look_up(trip->router, trip->item.id, &now, error) && *now.worker &&
           (now.is_moving || now.epoch != trip->item.epoch ||
            !g_str_equal(now.worker, trip->item.worker));
}

/* The body is only a hint here. The worker checks it, and passes on what it cannot take. */
static HD_WAITS char *place(const HdTrip *trip, GError **error) {
    const GString *text = trip->body.kept;
    g_autoptr(json_t) body = hd_json_parse(text->str, text->len, NULL);
    HdPlacement placement = {json_string_value(json_object_get(body, "image")),
                             json_string_value(json_object_get(body, "snapshot")),
                             .excluded = (const char *const *)trip->unreached->pdata};
    return hd_items_place(trip->router->options.fleet->postgres, placement, error);
}

const char *hd_trip_named_worker(const HdTrip *trip) {
    const char *name = hd_request_parameter(trip->request, "worker");
    bool is_of_one_host = hd_trip_is_for_all(trip) || g_str_equal(trip->path, "/v1/backups");
    return !is_of_one_host ? NULL : name && *name ? name : trip->router->options.own_worker;
}

HD_WAITS char *hd_trip_choose(HdTrip *trip, GError **error) {
    HdRoster *roster = trip->router->roster;
    const char *const *unreached = (const char *const *)trip->unreached->pdata;
    HdId id = id_in(trip->path);
    if (*id.text && !find_item(trip, id, error)) {
        return NULL;
    }
    if (trip->item.is_moving) {
        hd_error_set(error, HD_ERROR_MISDIRECTED, "%s", trip->item.worker);
        return NULL;
    }
    trip->is_stranded = hd_roster_is_lost(roster, trip->item.worker) &&
                        g_str_equal(trip->method, "DELETE") &&
                        g_str_has_prefix(trip->path, "/v1/desktops/") &&
                        g_str_equal(trip->path + strlen("/v1/desktops/"), id.text);
    if (trip->is_stranded) {
        *trip->item.worker = '\0';
    }
    if (*trip->item.worker || hd_trip_named_worker(trip)) {
        return g_strdup(*trip->item.worker ? trip->item.worker : hd_trip_named_worker(trip));
    }
    if (g_str_equal(trip->method, "POST") &&
        g_strv_contains(HD_STRINGS("/v1/desktops", "/v1/snapshots/import"), trip->path)) {
        return place(trip, error);
    }
    g_autofree char *subject = word_after(trip->path, "/v1/workers/", "/");
    subject = subject ? subject : g_strdup(trip->router->options.own_worker);
    if (subject && !g_strv_contains(unreached, subject)) {
        return g_steal_pointer(&subject);
    }
    /* One worker for each token holds its MCP calls and its place in the change feed. */
    const char *token = hd_request_header(trip->request, "authorization");
    return hd_roster_pick(roster, token ? token : hd_request_peer(trip->request), unreached, error);
}

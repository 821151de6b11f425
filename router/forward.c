/* Trying workers until one takes the request, and passing its reply back. */
#include "router/trip.h"

enum {
    MOVE_PATIENCE_MS = 30000,
    PROMPT_TRIES = 4, /* after these it pauses before each */
    PAUSE_MS = 100,
    MAX_UNREACHED = 3,
    SMALL_REPLY_BYTES = 64 * 1024, /* which goes out in one write with its head */
};

HD_WAITS const HdUpstreamHead *hd_trip_send(HdTrip *trip, HdLink *link, GError **error) {
    HdBodyReader reader = {&trip->body};
    g_autofree char *stranded =
        trip->is_stranded ? g_strconcat(HD_PEER_PATH "stranded/", trip->item.id.text, NULL) : NULL;
    HdUpstreamMessage message = {trip->method, stranded ? stranded : trip->target,
                                 (HdField *)trip->headers->data,
                                 hd_request_offers_websocket(trip->request)};
    hd_body_attach(&reader, &message);
    return hd_link_send(link, message, error);
}

static bool is_for_client(const char *name) {
    return !g_strv_contains(
        HD_STRINGS("connection", "content-length", "keep-alive", "transfer-encoding", "upgrade"),
        name);
}

static HD_WAITS bool pass_back(HdTrip *trip, HdLink *link, const HdUpstreamHead *head,
                               GError **error) {
    g_autoptr(GArray) chosen =
        hd_upstream_choose_headers((HdField *)head->headers->data, is_for_client, &(HdField){NULL});
    const HdField *headers = (HdField *)chosen->data;
    hd_body_clear(&trip->body);
    if (head->status == 101) {
        hd_upstream_splice(link->upstream, headers);
        return true;
    }
    if (head->length_bytes > 0 && head->length_bytes <= SMALL_REPLY_BYTES &&
        !g_str_equal(trip->method, "HEAD") && !hd_request_proxied_target(trip->request)) {
        g_autoptr(GBytes) body = hd_link_read_all(link, trip->method, error);
        if (body) {
            hd_request_respond(trip->request, head->status, headers, body);
        }
        return body != NULL;
    }
    if (!hd_upstream_pass_body(link->upstream, headers, error)) {
        return false;
    }
    hd_request_end(trip->request);
    return true;
}

/* Only a guest's own replies have a policy there, and their status is not the router's business. */
static bool is_from_guest(const HdTrip *trip, const HdUpstreamHead *head) {
    return hd_request_proxied_target(trip->request) &&
           hd_upstream_head_find(head, "content-security-policy");
}

/* HD_ERROR_MISDIRECTED asks for another try: at the worker that it names, if it names one. */
static HD_WAITS bool exchange(HdTrip *trip, HdLink *link, GError **error) {
    const HdUpstreamHead *head = hd_trip_send(trip, link, error);
    if (!head) {
        return false;
    }
    int status = is_from_guest(trip, head) ? 200 : head->status;
    if (status == 421 && g_str_equal(trip->method, "HEAD")) {
        trip->method = "GET"; /* whose reply has a body, to name the worker in */
        return hd_fleet_misdirect(error, "");
    }
    if (status == 421) {
        g_autoptr(GBytes) none = hd_link_read_reply(link, "GET", head, error);
        return false;
    }
    if ((status == 403 || status == 404) && hd_trip_has_moved(trip, error)) {
        return hd_fleet_misdirect(error, "");
    }
    return !*error && pass_back(trip, link, head, error);
}

/* Whether another worker could take the request that this one has not been sent. */
static HD_WAITS bool has_alternative(HdTrip *trip, const char *worker) {
    if (*trip->item.worker) {
        return hd_trip_has_moved(trip, NULL);
    }
    if (hd_trip_named_worker(trip) || trip->unreached->len == MAX_UNREACHED ||
        g_strv_contains((const char *const *)trip->unreached->pdata, worker)) {
        return false;
    }
    g_ptr_array_add(trip->unreached, g_strdup(worker));
    return true;
}

static HD_WAITS bool try_worker(HdTrip *trip, const char *worker, GError **error) {
    HdRoster *roster = trip->router->roster;
    HdLink *link = hd_roster_connect(roster, worker, trip->request, error);
    if (!link) {
        if (has_alternative(trip, worker)) {
            g_clear_error(&trip->why_unreached);
            trip->why_unreached = g_steal_pointer(error);
            return hd_fleet_misdirect(error, "");
        }
        return false;
    }
    bool ok = exchange(trip, link, error);
    hd_roster_release(roster, link);
    return ok;
}

HD_WAITS bool hd_trip_forward(HdTrip *trip, GError **error) {
    int64_t deadline_us = 0;
    g_autofree char *named = NULL;
    for (int tries = 1;; tries++) {
        g_autoptr(GError) failure = NULL;
        g_autofree char *worker = named ? g_steal_pointer(&named) : hd_trip_choose(trip, &failure);
        if (worker && try_worker(trip, worker, &failure)) {
            return true;
        }
        if (!hd_error_is(failure, HD_ERROR_MISDIRECTED)) {
            bool has_run_out = !worker && hd_error_is(trip->why_unreached, HD_ERROR_UNAVAILABLE);
            g_propagate_error(error, g_error_copy(has_run_out ? trip->why_unreached : failure));
            return false;
        }
        deadline_us = deadline_us ? deadline_us : hd_deadline_after_ms(MOVE_PATIENCE_MS);
        if (!trip->body.kept || g_get_monotonic_time() > deadline_us) {
            hd_link_set_unavailable(error, "what the request is for is moving between workers");
            return false;
        }
        if (worker && *failure->message && !trip->is_stranded &&
            !g_str_equal(failure->message, worker)) {
            named = g_strdup(failure->message);
        }
        if (tries >= PROMPT_TRIES) {
            hd_task_sleep_ms(PAUSE_MS);
        }
        if (*trip->item.worker) {
            g_hash_table_remove(trip->router->places, trip->item.id.text);
        }
    }
}

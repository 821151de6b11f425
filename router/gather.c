/* The routes that tell of one host. For the fleet, every worker is asked and the replies are
 * merged.
 */
#include "router/trip.h"

#include "router/merge.h"

enum {
    MAX_AT_ONCE = 16,
    DEFAULT_PAGE_ITEMS = 100,
};

typedef struct {
    HdTrip *trip;
    GStrv workers;
    guint next;
    GBytes **replies; /* by the worker's index; NULL unless it has succeeded */
    GError *refusal;  /* the one that tells the most */
    guint askers;
    HdCondition ended;
} Gathering;

bool hd_trip_is_for_all(const HdTrip *trip) {
    return g_strv_contains(
               HD_STRINGS("/metrics", "/v1/capacity", "/v1/images/prune", "/v1/quarantine"),
               trip->path) ||
           g_str_has_prefix(trip->path, "/v1/quarantine/");
}

static HD_WAITS GBytes *ask(HdTrip *trip, const char *worker, GError **error) {
    HdLink *link = hd_roster_connect(trip->router->roster, worker, trip->request, error);
    if (!link) {
        return NULL;
    }
    const HdUpstreamHead *head = hd_trip_send(trip, link, error);
    GBytes *reply = head ? hd_link_read_reply(link, trip->method, head, error) : NULL;
    hd_roster_release(trip->router->roster, link);
    return reply;
}

/* That a worker lacks an item says nothing of the others, and nor does its being away. */
static int weight_of(const GError *refusal) {
    return !refusal                                     ? 0
           : hd_error_is(refusal, HD_ERROR_NOT_FOUND)   ? 1
           : hd_error_is(refusal, HD_ERROR_UNAVAILABLE) ? 2
                                                        : 3;
}

static HD_WAITS void ask_in_turn(void *data) {
    Gathering *gathering = data;
    while (gathering->workers[gathering->next] && weight_of(gathering->refusal) < 3) {
        guint index = gathering->next++;
        g_autoptr(GError) refusal = NULL;
        gathering->replies[index] = ask(gathering->trip, gathering->workers[index], &refusal);
        if (weight_of(refusal) > weight_of(gathering->refusal)) {
            g_clear_error(&gathering->refusal);
            gathering->refusal = g_steal_pointer(&refusal);
        }
    }
    gathering->askers--;
    hd_condition_notify(&gathering->ended);
}

static GBytes *merge_metrics(const Gathering *gathering) {
    g_autoptr(json_t) families = json_object();
    for (guint i = 0; i < gathering->next; i++) {
        if (gathering->replies[i]) {
            hd_merge_metrics(families, gathering->workers[i], gathering->replies[i]);
        }
    }
    return hd_merge_metrics_text(families);
}

static GBytes *merge_json(const Gathering *gathering) {
    g_autoptr(json_t) sum = json_object();
    for (guint i = 0; i < gathering->next; i++) {
        GBytes *text = gathering->replies[i];
        g_autoptr(json_t) part =
            text ? hd_json_parse(g_bytes_get_data(text, NULL), g_bytes_get_size(text), NULL) : NULL;
        hd_merge_json(sum, part);
    }
    if (json_object_get(sum, "next")) { /* the workers have checked the limit */
        const char *limit = hd_request_parameter(gathering->trip->request, "limit");
        hd_merge_cut_page(sum, limit ? g_ascii_strtoull(limit, NULL, 10) : DEFAULT_PAGE_ITEMS);
    }
    char *text = hd_json_dump(sum);
    return g_bytes_new_take(text, strlen(text));
}

/* A worker that is away is left out. The reply names those that it covers. */
static HD_WAITS bool answer(Gathering *gathering, GError **error) {
    g_autoptr(GString) covered = g_string_new(NULL);
    for (guint i = 0; i < gathering->next; i++) {
        if (gathering->replies[i]) {
            g_string_append_printf(covered, "%s%s", covered->len ? ", " : "",
                                   gathering->workers[i]);
        }
    }
    if (covered->len == 0 || weight_of(gathering->refusal) == 3) {
        g_propagate_error(error, g_steal_pointer(&gathering->refusal));
        return false;
    }
    bool is_metrics = g_str_equal(gathering->trip->path, "/metrics");
    g_autoptr(GBytes) body = is_metrics ? merge_metrics(gathering) : merge_json(gathering);
    hd_request_respond(
        gathering->trip->request, 200,
        HD_FIELDS({"Content-Type",
                   is_metrics ? "text/plain; version=0.0.4; charset=utf-8" : "application/json"},
                  {"Cache-Control", "no-store"}, {"X-Content-Type-Options", "nosniff"},
                  {"Hotdesk-Workers", covered->str}),
        body);
    return true;
}

HD_WAITS bool hd_trip_gather(HdTrip *trip, GError **error) {
    if (trip->body.request) { /* all are sent it at once */
        g_autoptr(GBytes) body = hd_request_read_all(trip->request, HD_SMALL_BODY_BYTES, error);
        if (!body) {
            return false;
        }
        hd_body_clear(&trip->body);
        trip->body = hd_body_from(g_bytes_get_data(body, NULL));
    }
    trip->method = g_str_equal(trip->method, "HEAD") ? "GET" : trip->method;
    g_auto(GStrv) workers = hd_roster_list(trip->router->roster);
    guint count = g_strv_length(workers);
    if (count == 0) {
        hd_link_set_unavailable(error, "no worker is ready");
        return false;
    }
    g_autofree GBytes **replies = g_new0(GBytes *, count);
    Gathering gathering = {trip, workers, .replies = replies};
    for (; gathering.askers < MIN(count, MAX_AT_ONCE); gathering.askers++) {
        hd_task_start(ask_in_turn, &gathering);
    }
    while (gathering.askers > 0) {
        hd_condition_wait(&gathering.ended, HD_NO_DEADLINE);
    }
    bool ok = answer(&gathering, error);
    for (guint i = 0; i < count; i++) {
        g_clear_pointer(&replies[i], g_bytes_unref);
    }
    g_clear_error(&gathering.refusal);
    return ok;
}

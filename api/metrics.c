#include "api/metrics.h"

#include "common/log.h"
#include "provisioner/limits/capacity.h"
#include "session/metrics.h"

/* A route's pattern stands for the path, which holds names, and whose query holds signatures. */
void hd_context_report(const HdContext *context, const GError *failure, int64_t started_us) {
    const char *method = context->route ? context->route->method : "other";
    const char *route = context->route ? context->route->path : "other";
    int status = hd_request_status(context->request);
    g_autofree char *digits = g_strdup_printf("%d", status);
    hd_hub_measure(context->api->hub, HD_MEASURE_HTTP_REQUEST,
                   HD_STRINGS("method", method, "route", route), digits, started_us);

    bool is_our_fault = failure && hd_error_status(failure) == 500;
    hd_log(is_our_fault ? G_LOG_LEVEL_WARNING : G_LOG_LEVEL_DEBUG, "http.request",
           json_pack("{s:s, s:s, s:i, s:s?, s:f, s:s, s:o, s:o, s:o}", "method", method, "route",
                     route, "status", status, "code", failure ? hd_error_name(failure) : NULL,
                     "duration_ms", (double)(g_get_monotonic_time() - started_us) / 1000, "address",
                     hd_request_peer(context->request), "key_id",
                     hd_json_text_or_null(context->actor.key_id.text), "identity_id",
                     hd_json_text_or_null(context->trail.owner_id.text), "desktop_id",
                     hd_json_text_or_null(context->desktop ? hd_desktop_id(context->desktop) : "")),
           "%s", is_our_fault ? failure->message : "answered a request");
}

static HD_WAITS json_t *get_metrics(HdContext *context, GError **error) {
    g_autoptr(GBytes) text = hd_hub_metrics_text(context->api->hub);
    return hd_context_send(context, "text/plain; version=0.0.4; charset=utf-8", text);
}

static json_t *get_capacity(HdContext *context, GError **error) {
    return hd_capacity_describe(context->api->provisioner);
}

// clang-format off
const HdRoute hd_metrics_routes[] = {
    {"GET", "/metrics", HD_OPERATION("metrics.read", VIEW, PEOPLE), get_metrics,
        "getMetrics", "Get the service's metrics",
        .openapi = HD_MEDIA("Prometheus's text format.", "text/plain": {})},
    {"GET", "/v1/capacity", HD_OPERATION("capacity.get", NOTHING, ADMIN), get_capacity,
        "getCapacity", "Show what the host has, and how much of it is taken",
        .reply = HD_REF("Capacity")},
    {NULL},
};
// clang-format on

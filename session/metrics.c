#include "session/metrics.h"

#include "identity/limits.h"
#include "provisioner/metrics.h"
#include "session/private.h"

#define MEASURE(one, what)                                                                         \
    {"hotdesk_" one "s_total", HD_COUNTER, what " that have ended."}, {                            \
        "hotdesk_" one "_duration_seconds", HD_HISTOGRAM, what ": how long they took."             \
    }

static const struct {
    HdMetric count;
    HdMetric duration;
} measures[] = {
    [HD_MEASURE_HTTP_REQUEST] = {MEASURE("http_request", "HTTP requests")},
    [HD_MEASURE_SOCKET_REQUEST] = {MEASURE("socket_request", "Requests on sockets")},
    [HD_MEASURE_ACTION] = {MEASURE("action", "Actions")},
    [HD_MEASURE_SNAPSHOT] = {MEASURE("snapshot", "Snapshots")},
    [HD_MEASURE_RESTORE] = {MEASURE("restore", "Restores")},
};

static const HdMetric pauses = {"hotdesk_snapshot_pause_seconds", HD_HISTOGRAM,
                                "How long guests were paused for snapshots."};
static const HdMetric sockets = {"hotdesk_sockets", HD_GAUGE, "Open sockets, with VNC's."};
static const HdMetric viewers = {"hotdesk_vnc_viewers", HD_GAUGE, "Open VNC connections."};
static const HdMetric queued = {"hotdesk_queued_requests", HD_GAUGE,
                                "Requests that run on desktops or wait to."};
static const HdMetric frozen = {"hotdesk_frozen_identities", HD_GAUGE, "Frozen identities."};
static const HdMetric build = {"hotdesk_build_info", HD_GAUGE, "Always 1."};
static const HdMetric started = {"hotdesk_start_time_seconds", HD_GAUGE,
                                 "When the service started, since the Unix epoch."};

HdMetrics *hd_hub_metrics_new(void) {
    static const HdMeasure unlabelled[] = {HD_MEASURE_SOCKET_REQUEST, HD_MEASURE_SNAPSHOT,
                                           HD_MEASURE_RESTORE};
    HdMetrics *metrics = hd_metrics_new();
    for (size_t i = 0; i < G_N_ELEMENTS(unlabelled); i++) {
        hd_metrics_declare(metrics, measures[unlabelled[i]].count, HD_STRINGS("outcome", "ok"));
        hd_metrics_declare(metrics, measures[unlabelled[i]].duration, NULL);
    }
    hd_metrics_declare(metrics, pauses, NULL);
    hd_metrics_add(metrics, build, HD_STRINGS("version", HD_VERSION), 1);
    hd_metrics_add(metrics, started, NULL, (double)hd_clock_now_ms() / 1000);
    return metrics;
}

HdMetrics *hd_hub_metrics(HdHub *hub) {
    return hub->metrics;
}

void hd_hub_measure(HdHub *hub, HdMeasure measure, const char *const *labels, const char *outcome,
                    int64_t started_us) {
    g_autoptr(GPtrArray) all = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (const char *const *label = labels; label && *label; label++) {
        g_ptr_array_add(all, (char *)*label);
    }
    g_ptr_array_add(all, measure == HD_MEASURE_HTTP_REQUEST ? "status" : "outcome");
    g_ptr_array_add(all, (char *)outcome);
    hd_metrics_add(hub->metrics, measures[measure].count, (const char *const *)all->pdata, 1);
    hd_metrics_add(hub->metrics, measures[measure].duration, labels,
                   (double)(g_get_monotonic_time() - started_us) / G_USEC_PER_SEC);
}

const char *hd_outcome_name(const GError *failure) {
    return failure ? hd_error_name(failure) : "ok";
}

void hd_hub_measure_pause(HdHub *hub, int64_t pause_us) {
    hd_metrics_add(hub->metrics, pauses, NULL, (double)pause_us / G_USEC_PER_SEC);
}

static void add_session(void *id, void *value, void *gauges) {
    const HdSession *session = value;
    hd_metrics_add(gauges, queued, NULL, session->turns.length);
    for (guint i = 0; i < session->clients->len; i++) {
        const HdClient *client = session->clients->pdata[i];
        const char *scope = hd_scope_name(client->actor.scope);
        hd_metrics_add(gauges, sockets, HD_STRINGS("scope", scope ? scope : "none"), 1);
    }
}

GBytes *hd_hub_metrics_text(HdHub *hub) {
    g_autoptr(HdMetrics) gauges = hd_metrics_new();
    for (HdScope scope = HD_SCOPE_VIEW; scope <= HD_SCOPE_PORT; scope++) {
        hd_metrics_declare(gauges, sockets, HD_STRINGS("scope", hd_scope_name(scope)));
    }
    hd_metrics_declare(gauges, queued, NULL);
    g_hash_table_foreach(hub->sessions, add_session, gauges);
    hd_metrics_add(gauges, viewers, NULL, (double)hub->vnc_parties.total);
    hd_metrics_add(gauges, frozen, NULL, (double)hd_limits_count_frozen(hub->options.identities));
    hd_provisioner_add_gauges(hub->options.provisioner, gauges);

    GString *text = g_string_new(NULL);
    hd_metrics_write(gauges, text);
    hd_metrics_write(hub->metrics, text);
    return g_string_free_to_bytes(text);
}

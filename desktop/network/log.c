/* How fast a guest can fill the record. What is let out is slowed to the limit, so that none of it
 * goes unrecorded; refusals have a limit of their own, so that a flood of them hides nothing. */
#include "desktop/network/private.h"

enum {
    ALLOWED_PER_SECOND = 50,
    ALLOWED_BURST = 500,
    REFUSED_PER_SECOND = 1,
    REFUSED_BURST = 100,
    COUNT_AFTER_MS = 5000,
};

void hd_network_log_init(HdNetwork *network) {
    network->allowing = (HdPace){ALLOWED_PER_SECOND, ALLOWED_BURST};
    network->refusing = (HdPace){REFUSED_PER_SECOND, REFUSED_BURST};
}

static bool record(HdNetwork *network, const HdNetworkEvent *event) {
    return network->owner.record && network->owner.record(event, network->owner.data);
}

HD_WAITS bool hd_network_log_allowed(HdNetwork *network, const HdNetworkEvent *event) {
    hd_pace_wait(&network->allowing);
    if (!record(network, event)) {
        hd_network_log_count(network, 1);
        return false;
    }
    return true;
}

void hd_network_log_refused(HdNetwork *network, const HdNetworkEvent *event) {
    if (hd_pace_take(&network->refusing, g_get_monotonic_time()) > 0 || !record(network, event)) {
        hd_network_log_count(network, 1);
    }
}

void hd_network_log_flush(HdNetwork *network) {
    g_clear_handle_id(&network->unlogged_timer, g_source_remove);
    HdNetworkEvent event = {HD_NETWORK_UNLOGGED, .count = network->unlogged};
    if (network->unlogged > 0 && record(network, &event)) {
        network->unlogged = 0;
    }
}

static gboolean on_count_due(void *data) {
    HdNetwork *network = data;
    network->unlogged_timer = 0;
    hd_network_log_flush(network);
    hd_network_log_count(network, 0); /* to try again if that failed */
    return G_SOURCE_REMOVE;
}

void hd_network_log_count(HdNetwork *network, int64_t refusals) {
    network->unlogged += refusals;
    if (network->unlogged > 0 && !network->unlogged_timer && network->owner.record) {
        network->unlogged_timer = g_timeout_add(COUNT_AFTER_MS, on_count_due, network);
    }
}

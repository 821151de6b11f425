/* Keeping a gateway for a machine, listening to it, and holding its connections to the rules. */
#include "desktop/network/private.h"

#include "common/file.h"
#include "desktop/hardware/command.h"
#include "desktop/host/socket.h"
#include "desktop/machine/private.h"

#include <netinet/in.h>

enum {
    RESTART_AFTER_MS = 1000, /* since the last start */
    MESSAGES_PER_SECOND = 1000,
    MESSAGES_BURST = 4 * HD_GATEWAY_MAX_CONNECTIONS,
    LIST_TIMEOUT_MS = 20000,
    MAX_LISTS = 3,
};

typedef struct {
    HdNetwork *network;
    unsigned attachment;
    char *directory;
} Keeper;

static bool is_wanted(const Keeper *keeper) {
    return keeper->network->attachment == keeper->attachment;
}

void hd_network_drop_gateway(HdNetwork *network) {
    if (network->gateway) {
        hd_gateway_kill(network->gateway);
    }
    if (network->sent.may_be_late) {
        network->sent = (HdSent){hd_network_sent_ms(network)};
        network->owner.store(network->sent, network->owner.data);
    }
    g_clear_pointer(&network->gateway, hd_gateway_unref);
    hd_condition_notify(&network->changed);
}

static HD_WAITS void review(HdNetwork *network, const HdWireMessage *open) {
    HdVerdict verdict = hd_policy_judge(network->rules, &open->path);
    if (verdict != HD_VERDICT_ALLOWED) {
        network->cuts++;
        hd_network_log_refused(network,
                               &(HdNetworkEvent){HD_NETWORK_CUT, verdict, IPPROTO_TCP, open->path});
        hd_gateway_send(network->gateway, &(HdWireMessage){HD_WIRE_END, 0, open->id}, -1);
    }
}

static void log_refusal(HdNetwork *network, const HdWireMessage *message) {
    const HdEndpoint *asked = &message->path.asked;
    const HdName *name = hd_names_behind(network->names, asked->address);
    HdNetworkEvent event = {
        HD_NETWORK_CONNECT,
        message->number == IPPROTO_TCP ? HD_VERDICT_TOO_MANY : HD_VERDICT_NOT_TCP,
        (uint8_t)message->number,
        {{.port = asked->port, .address = asked->address}},
    };
    g_strlcpy(event.path.asked.name, name ? name->text : "", sizeof event.path.asked.name);
    hd_network_log_refused(network, &event);
}

static HD_WAITS void hear(HdNetwork *network, const HdWireMessage *message) {
    switch (message->kind) {
    case HD_WIRE_CONNECT:
    case HD_WIRE_LOOK_UP:
        hd_network_answer_soon(network, message);
        break;
    case HD_WIRE_REFUSED:
        log_refusal(network, message);
        break;
    case HD_WIRE_UNTOLD:
        hd_network_log_count(network, message->number);
        break;
    case HD_WIRE_OPEN:
        review(network, message);
        break;
    case HD_WIRE_LIST_END:
        network->lists++;
        hd_condition_notify(&network->changed);
        break;
    default:
        hd_gateway_kill(network->gateway);
    }
}

static HD_WAITS bool list_connections(HdNetwork *network, HdGateway *gateway) {
    unsigned lists = network->lists;
    int64_t deadline_us = hd_deadline_after_ms(LIST_TIMEOUT_MS);
    hd_gateway_send(gateway, &(HdWireMessage){HD_WIRE_LIST}, -1);
    while (network->gateway == gateway && network->lists == lists &&
           hd_condition_wait(&network->changed, deadline_us)) {
    }
    return network->gateway == gateway && network->lists != lists;
}

/* A list that needs no cut shows that the cuts before it were made. */
HD_WAITS void hd_network_enforce(HdNetwork *network) {
    g_autoptr(HdNetwork) kept = hd_network_ref(network);
    g_autoptr(HdLock) held = hd_lock_acquire(&network->enforcing);
    while (network->is_adopting) {
        hd_condition_wait(&network->changed, HD_NO_DEADLINE);
    }
    if (!network->gateway) {
        return;
    }
    g_autoptr(HdGateway) gateway = hd_gateway_ref(network->gateway);
    for (int i = 0; i < MAX_LISTS; i++) {
        unsigned cuts = network->cuts;
        if (!list_connections(network, gateway)) {
            break;
        }
        if (network->cuts == cuts) {
            return;
        }
    }
    hd_gateway_kill(gateway);
}

static HD_WAITS void enforce_in_background(void *data) {
    g_autoptr(HdNetwork) network = data;
    hd_network_enforce(network);
}

/* Returns when the gateway has ended. */
static HD_WAITS void serve(const Keeper *keeper, HdGateway *gateway) {
    HdNetwork *network = keeper->network;
    HdPace pace = {MESSAGES_PER_SECOND, MESSAGES_BURST};
    if (is_wanted(keeper)) {
        network->gateway = hd_gateway_ref(gateway);
    }
    HdWireMessage message;
    while (is_wanted(keeper) && hd_gateway_receive(gateway, &message) && is_wanted(keeper)) {
        hear(network, &message);
        hd_pace_wait(&pace);
    }
    g_autofree char *fate = hd_gateway_finish(gateway);
    if (is_wanted(keeper)) {
        hd_network_drop_gateway(network);
        if (fate && !(network->machine && network->machine->ending)) {
            g_warning("%s: its connections are lost: %s", network->owner.name, fate);
        }
    }
}

static HD_WAITS void adopt(const Keeper *keeper) {
    HdNetwork *network = keeper->network;
    g_autoptr(HdGateway) gateway = hd_gateway_adopt(keeper->directory);
    if (is_wanted(keeper)) {
        network->is_adopting = false;
        hd_condition_notify(&network->changed);
        if (gateway) {
            /* The last service may have died between storing rules and enforcing them. */
            hd_task_start(enforce_in_background, hd_network_ref(network));
        } else {
            hd_network_drop_gateway(network);
        }
    }
    if (gateway) {
        serve(keeper, gateway);
    }
}

/* The frame stays unread, for the gateway to find. */
static HD_WAITS HdGateway *start_at_first_frame(const Keeper *keeper) {
    HdNetwork *network = keeper->network;
    hd_autofd int card =
        hd_socket_connect(keeper->directory, hd_command_socket_name(HD_INHERIT_NETWORK), NULL);
    if (card < 0) {
        return NULL;
    }
    network->idle_fd = card;
    hd_task_wait_fd(card, G_IO_IN, HD_NO_DEADLINE);
    if (!is_wanted(keeper)) {
        return NULL;
    }
    network->idle_fd = -1;
    g_autoptr(GError) failure = NULL;
    g_autofree char *cgroup = network->machine ? g_strdup(network->machine->cgroup) : NULL;
    HdGateway *gateway = recv(card, &(char){0}, 1, MSG_PEEK) > 0
                             ? hd_gateway_start(keeper->directory, card, cgroup, &failure)
                             : NULL;
    if (failure && is_wanted(keeper)) {
        g_warning("%s has no network: %s", network->owner.name, failure->message);
    }
    return gateway;
}

static HD_WAITS void keep(void *data) {
    g_autofree Keeper *keeper = data;
    g_autofree char *directory = keeper->directory;
    g_autoptr(HdNetwork) network = keeper->network;
    adopt(keeper);
    while (is_wanted(keeper)) {
        g_autoptr(HdGateway) gateway = start_at_first_frame(keeper);
        int64_t deadline_us = hd_deadline_after_ms(RESTART_AFTER_MS);
        if (gateway) {
            serve(keeper, gateway);
        }
        while (is_wanted(keeper) && g_get_monotonic_time() < deadline_us) {
            hd_condition_wait(&network->changed, deadline_us);
        }
    }
}

void hd_network_keep(HdNetwork *network, const char *directory) {
    Keeper keeper = {hd_network_ref(network), network->attachment, g_strdup(directory)};
    network->is_adopting = true;
    hd_task_start(keep, g_memdup2(&keeper, sizeof keeper));
}

#include "desktop/network/private.h"

#include "desktop/machine/private.h"

#include <sys/socket.h>

HdNetwork *hd_network_new(const HdNetworkOwner *owner, HdRules *rules, HdSent sent) {
    HdNetwork *network = g_rc_box_new0(HdNetwork);
    network->owner = *owner;
    network->names = hd_names_new();
    network->sent = sent;
    network->idle_fd = -1;
    hd_network_log_init(network);
    hd_network_set_rules(network, rules);
    return network;
}

HdNetwork *hd_network_new_closed(const char *name) {
    g_autoptr(HdRules) none = hd_rules_from_json(NULL, NULL);
    return hd_network_new(&(HdNetworkOwner){.name = name}, none, (HdSent){0});
}

static void network_clear(void *data) {
    HdNetwork *network = data;
    hd_rules_unref(network->rules);
    hd_names_free(network->names);
}

HdNetwork *hd_network_ref(HdNetwork *network) {
    return g_rc_box_acquire(network);
}

void hd_network_unref(HdNetwork *network) {
    g_rc_box_release_full(network, network_clear);
}

void hd_network_free(HdNetwork *network) {
    hd_network_attach(network, NULL);
    hd_network_log_flush(network);
    network->owner = (HdNetworkOwner){0};
    hd_network_unref(network);
}

void hd_network_attach_directory(HdNetwork *network, const char *directory) {
    if (network->is_attached) {
        hd_network_drop_gateway(network);
    }
    if (network->idle_fd >= 0) {
        shutdown(network->idle_fd, SHUT_RDWR); /* which wakes the keeper */
        network->idle_fd = -1;
    }
    network->attachment++;
    network->is_attached = directory != NULL;
    network->is_adopting = false;
    if (directory) {
        hd_network_keep(network, directory);
    }
}

void hd_network_attach(HdNetwork *network, HdMachine *machine) {
    if (network->machine) {
        network->machine->network = NULL;
        g_clear_pointer(&network->machine, hd_machine_unref);
    }
    if (machine) {
        network->machine = hd_machine_ref(machine);
        machine->network = network;
    }
    hd_network_attach_directory(network, machine ? machine->directory : NULL);
}

/* A guest may remember a name's stand-in from before a fork or a restart of the service. */
static void expect_name(HdNetwork *network, const char *name) {
    if (*name) {
        hd_names_add(network->names, name);
    }
}

void hd_network_set_rules(HdNetwork *network, HdRules *rules) {
    g_autoptr(HdRules) before = network->rules;
    network->rules = hd_rules_ref(rules);
    for (guint i = 0; i < rules->services->len; i++) {
        expect_name(network, g_array_index(rules->services, HdNetworkService, i).shown.name);
    }
    for (guint i = 0; i < rules->allow->len; i++) {
        const HdRule *rule = &g_array_index(rules->allow, HdRule, i);
        expect_name(network, rule->kind == HD_RULE_NAME ? rule->name : "");
    }
}

int64_t hd_network_sent_ms(const HdNetwork *network) {
    if (!network->sent.may_be_late) {
        return network->sent.sent_ms;
    }
    int64_t now_ms = hd_clock_now_ms();
    int64_t told_ms = network->gateway ? hd_gateway_traffic(network->gateway)->sent_ms : now_ms;
    return MAX(network->sent.sent_ms, MIN(told_ms, now_ms));
}

bool hd_network_awaits_reply(const HdNetwork *network, int64_t now_us) {
    return network->gateway && hd_gateway_traffic(network->gateway)->awaited_until_us > now_us;
}

int hd_network_open_requests(const HdNetwork *network) {
    return network->gateway ? hd_gateway_traffic(network->gateway)->open_requests : 0;
}

/* What network.c, keeper.c, answer.c and log.c share. A task holds a reference to the network. */
#pragma once

#include "common/pace.h"
#include "common/task.h"
#include "desktop/network/gateway.h"
#include "desktop/network/names.h"
#include "desktop/network/network.h"

struct HdNetwork {
    HdNetworkOwner owner; /* all zeroes once it is freed */
    HdRules *rules;
    HdNames *names;
    HdSent sent;

    HdMachine *machine;
    unsigned attachment; /* rises with each machine */
    bool is_attached;
    bool is_adopting;
    int idle_fd;         /* borrowed: the card, while its first frame is awaited */
    HdGateway *gateway;  /* NULL without one */
    HdCondition changed; /* any of these, or `lists` */

    HdLock enforcing;
    unsigned lists; /* of open connections, that gateways have finished */
    unsigned cuts;

    GQueue questions;
    unsigned answerers;

    HdPace allowing;
    HdPace refusing;
    int64_t unlogged;
    guint unlogged_timer;
};

HdNetwork *hd_network_ref(HdNetwork *network);
void hd_network_unref(HdNetwork *network);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdNetwork, hd_network_unref)

/* keeper.c. The first runs a task that keeps a gateway for the present attachment. The second ends
 * the gateway, and settles when it last sent anything. */
void hd_network_keep(HdNetwork *network, const char *directory);
void hd_network_drop_gateway(HdNetwork *network);

/* answer.c. Queues a CONNECT or a LOOK_UP of the present gateway's. */
HD_WAITS void hd_network_answer_soon(HdNetwork *network, const HdWireMessage *question);

/* log.c */
void hd_network_log_init(HdNetwork *network);

/* Records what is about to be let out, and waits if that comes too often. */
HD_WAITS bool hd_network_log_allowed(HdNetwork *network, const HdNetworkEvent *event);

/* Records it, or if refusals come too often, only counts it. */
void hd_network_log_refused(HdNetwork *network, const HdNetworkEvent *event);

/* The count is recorded within seconds, or by the flush. */
void hd_network_log_count(HdNetwork *network, int64_t refusals);
void hd_network_log_flush(HdNetwork *network);

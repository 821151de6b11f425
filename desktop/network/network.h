/* One desktop's network: its rules, and a gateway for whichever machine is behind it. The gateway
 * is started by the guest's first frame, and again if it dies, so a desktop that sends nothing has
 * no process. Loop thread only. */
#pragma once

#include "desktop/machine/machine.h"
#include "desktop/network/policy.h"

typedef enum {
    HD_NETWORK_CONNECT,
    HD_NETWORK_LOOK_UP,
    HD_NETWORK_CUT,      /* an open connection that the rules no longer allow */
    HD_NETWORK_UNLOGGED, /* a count of refusals that have no event of their own */
} HdNetworkEventKind;

typedef struct {
    HdNetworkEventKind kind;
    HdVerdict verdict;
    int protocol; /* IPPROTO_TCP and so on */
    HdPath path;  /* as far as it is known */
    int64_t count;
} HdNetworkEvent;

/* What must be stored to know when traffic last left. */
typedef struct {
    int64_t sent_ms;  /* 0 for never */
    bool may_be_late; /* a gateway has connections, and only it knows */
} HdSent;

/* Neither function may wait. When one fails, nothing is let out. */
typedef struct {
    bool (*record)(const HdNetworkEvent *event, void *data);
    bool (*store)(HdSent sent, void *data);
    void *data;
    const char *name; /* for the service's log */
} HdNetworkOwner;

typedef struct HdNetwork HdNetwork;

/* `sent` is what was last stored. */
HdNetwork *hd_network_new(const HdNetworkOwner *owner, HdRules *rules, HdSent sent);

/* One that lets nothing out and records nothing, but gives the guest its address. */
HdNetwork *hd_network_new_closed(const char *name);

/* Resets its connections. The owner is not called afterwards. */
void hd_network_free(HdNetwork *network);

/* Resets its connections, and from now on serves this machine, which may be NULL. A gateway that
 * the machine has from an earlier service is adopted. */
void hd_network_attach(HdNetwork *network, HdMachine *machine);

/* The same for whatever listens as a network card does, at DIRECTORY/network. */
void hd_network_attach_directory(HdNetwork *network, const char *directory);

/* They hold for new connections at once. */
void hd_network_set_rules(HdNetwork *network, HdRules *rules);

/* Returns once the connections that the rules do not allow have been reset. */
HD_WAITS void hd_network_enforce(HdNetwork *network);

/* When the guest last connected to anything or sent it data, or 0. Where a gateway was lost while
 * the service was down, it is the time at which that was found. */
int64_t hd_network_sent_ms(const HdNetwork *network);

/* Whether the guest has lately sent something that has not been answered. */
bool hd_network_awaits_reply(const HdNetwork *network, int64_t now_us);

/* How many of its connections and lookups have had no reply yet, however long ago they asked. */
int hd_network_open_requests(const HdNetwork *network);

#include "desktop/network/gateway/relay.h"

#include "desktop/network/dns.h"
#include "desktop/network/gateway/stack.h"
#include "desktop/network/gateway/uplink.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    uint32_t id;
    HdEnds ends;
    HdDnsQuery query;
    int64_t awaited_until_us;
} Lookup;

struct HdPacketRelay {
    HdCard *card;
    HdStack *stack;
    HdUplink uplink;
    bool has_met_service;
    GPtrArray *lookups;
    GArray *polled;
    uint32_t last_id;
    int64_t now_us;
    int64_t sent_ms;
    HdTraffic *traffic; /* NULL until a service has given one */
};

HdPacketRelay *hd_packet_relay_new(int frames_fd, int listener_fd) {
    HdPacketRelay *relay = g_new(HdPacketRelay, 1);
    HdCard *card = hd_card_new(frames_fd);
    *relay = (HdPacketRelay){card,
                             hd_stack_new(card),
                             {listener_fd, -1},
                             .lookups = g_ptr_array_new_with_free_func(g_free),
                             .polled = g_array_new(FALSE, FALSE, sizeof(struct pollfd))};
    return relay;
}

/* Before it is sent, as the process may be killed at any moment. */
static void note_sending(HdPacketRelay *relay) {
    relay->sent_ms = g_get_real_time() / 1000;
    relay->traffic->sent_ms = relay->sent_ms;
}

static bool tell_of(HdPacketRelay *relay, HdWireKind kind, uint32_t id, const HdPacket *packet) {
    HdEndpoint asked = {.port = packet->ends.target_port, .address = packet->ends.target};
    return hd_uplink_tell(&relay->uplink, &(HdWireMessage){kind, packet->protocol, id, {asked}});
}

static void refuse(HdPacketRelay *relay, const HdPacket *packet) {
    hd_card_send_copy(relay->card, hd_packet_make_refusal(packet));
}

/* The stack remembers a finished connection for some seconds, which must not keep a new one out. */
static bool make_room(HdPacketRelay *relay) {
    GPtrArray *flows = hd_stack_flows(relay->stack);
    for (guint i = 0; flows->len >= HD_GATEWAY_MAX_CONNECTIONS && i < flows->len; i++) {
        HdTcpFlow *flow = flows->pdata[i];
        if (flow->guest_has_finished && flow->server_has_finished) {
            hd_stack_reset(relay->stack, flow);
        }
    }
    return flows->len < HD_GATEWAY_MAX_CONNECTIONS;
}

static void on_opener(HdPacketRelay *relay, const HdPacket *packet) {
    HdTcpFlow *flow = hd_stack_find(relay->stack, &packet->ends);
    if (flow && flow->first_sequence == packet->sequence) {
        return; /* sent again; the stack repeats its own answer by itself */
    }
    if (flow) {
        hd_stack_reset(relay->stack, flow);
    }
    if (!make_room(relay)) {
        tell_of(relay, HD_WIRE_REFUSED, 0, packet);
        refuse(relay, packet);
    } else if (tell_of(relay, HD_WIRE_CONNECT, ++relay->last_id, packet)) {
        g_ptr_array_add(hd_stack_flows(relay->stack),
                        hd_tcp_flow_new(relay->last_id, packet, relay->now_us));
    } else {
        refuse(relay, packet);
    }
}

/* After a restore the guest has connections that this process has never seen. */
static void on_segment(HdPacketRelay *relay, const HdPacket *packet) {
    HdTcpFlow *flow = hd_stack_find(relay->stack, &packet->ends);
    if (flow && !flow->opener) {
        if (hd_tcp_flow_note_from_guest(flow, packet, relay->now_us)) {
            note_sending(relay);
        }
        hd_stack_input(relay->stack, packet);
    } else if (!(packet->tcp_flags & TH_RST)) {
        refuse(relay, packet);
    }
}

static void answer(HdPacketRelay *relay, const Lookup *lookup, HdDnsStatus status,
                   uint32_t address) {
    hd_card_send_copy(relay->card,
                      hd_dns_make_reply(&lookup->ends, &lookup->query, status, address));
}

static void on_query(HdPacketRelay *relay, const HdPacket *packet) {
    Lookup lookup = {++relay->last_id, packet->ends,
                     .awaited_until_us = relay->now_us + HD_AWAIT_REPLY_US};
    if (!hd_dns_parse(packet->payload, packet->payload_size, &lookup.query)) {
        return;
    }
    HdWireMessage question = {HD_WIRE_LOOK_UP, .id = lookup.id};
    g_strlcpy(question.path.asked.name, lookup.query.name, sizeof question.path.asked.name);
    if (!*lookup.query.name || !lookup.query.wants_address) {
        answer(relay, &lookup, *lookup.query.name ? HD_DNS_OK : HD_DNS_NO_SUCH_NAME, 0);
    } else if (relay->lookups->len >= HD_GATEWAY_MAX_LOOKUPS) {
        relay->uplink.untold++;
        answer(relay, &lookup, HD_DNS_FAILED, 0);
    } else if (hd_uplink_tell(&relay->uplink, &question)) {
        g_ptr_array_add(relay->lookups, g_memdup2(&lookup, sizeof lookup));
    } else {
        answer(relay, &lookup, HD_DNS_FAILED, 0);
    }
}

static void on_packet(const HdPacket *packet, void *data) {
    HdPacketRelay *relay = data;
    switch (hd_packet_filter(packet)) {
    case HD_FILTER_DROP:
        break;
    case HD_FILTER_LINK:
        hd_stack_input(relay->stack, packet);
        break;
    case HD_FILTER_DNS:
        on_query(relay, packet);
        break;
    case HD_FILTER_CONNECT:
        on_opener(relay, packet);
        break;
    case HD_FILTER_SEGMENT:
        on_segment(relay, packet);
        break;
    case HD_FILTER_REFUSE:
        tell_of(relay, HD_WIRE_REFUSED, 0, packet);
        refuse(relay, packet);
        break;
    }
}

static void on_hello(HdPacketRelay *relay, int fd) {
    if (relay->traffic) {
        munmap(relay->traffic, sizeof(HdTraffic));
    }
    relay->traffic = mmap(NULL, sizeof(HdTraffic), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (relay->traffic == MAP_FAILED) {
        g_error("cannot map the service's memory");
    }
    relay->traffic->sent_ms = relay->sent_ms;
    relay->uplink.is_greeted = true;
    hd_uplink_reply(&relay->uplink, &(HdWireMessage){HD_WIRE_HELLO, HD_GATEWAY_VERSION});
}

static void on_verdict(HdPacketRelay *relay, const HdWireMessage *message, int fd) {
    GPtrArray *flows = hd_stack_flows(relay->stack);
    for (guint i = 0; i < flows->len; i++) {
        HdTcpFlow *flow = flows->pdata[i];
        if (flow->id != message->id) {
            continue;
        }
        if (message->kind == HD_WIRE_GRANT && flow->opener && fd >= 0) {
            flow->path = message->path;
            note_sending(relay);
            hd_stack_open(relay->stack, flow, fd);
        } else {
            hd_stack_reset(relay->stack, flow);
        }
        return;
    }
}

static void on_address(HdPacketRelay *relay, const HdWireMessage *message) {
    for (guint i = 0; i < relay->lookups->len; i++) {
        const Lookup *lookup = relay->lookups->pdata[i];
        if (lookup->id == message->id) {
            answer(relay, lookup, message->number, message->path.asked.address);
            g_ptr_array_remove_index_fast(relay->lookups, i);
            return;
        }
    }
}

static void on_list(HdPacketRelay *relay) {
    GPtrArray *flows = hd_stack_flows(relay->stack);
    for (guint i = 0; i < flows->len; i++) {
        const HdTcpFlow *flow = flows->pdata[i];
        if (!flow->opener) {
            hd_uplink_reply(&relay->uplink,
                            &(HdWireMessage){HD_WIRE_OPEN, 0, flow->id, flow->path});
        }
    }
    hd_uplink_reply(&relay->uplink, &(HdWireMessage){HD_WIRE_LIST_END});
}

static void refuse_all_waiting(HdPacketRelay *relay) {
    GPtrArray *flows = hd_stack_flows(relay->stack);
    for (guint i = flows->len; i-- > 0;) {
        HdTcpFlow *flow = flows->pdata[i];
        if (flow->opener) {
            hd_stack_reset(relay->stack, flow);
        }
    }
    for (guint i = 0; i < relay->lookups->len; i++) {
        answer(relay, relay->lookups->pdata[i], HD_DNS_FAILED, 0);
    }
    g_ptr_array_set_size(relay->lookups, 0);
}

static void hear_service(HdPacketRelay *relay) {
    HdWireMessage message;
    int fd;
    HdUplinkNews news = hd_uplink_receive(&relay->uplink, &message, &fd);
    if (news == HD_UPLINK_NOTHING) {
        return;
    }
    relay->has_met_service = true;
    if (news == HD_UPLINK_LOST) {
        refuse_all_waiting(relay);
    } else if (message.kind == HD_WIRE_HELLO) {
        on_hello(relay, fd);
    } else if (message.kind == HD_WIRE_ADDRESS) {
        on_address(relay, &message);
    } else if (message.kind == HD_WIRE_LIST) {
        on_list(relay);
    } else {
        on_verdict(relay, &message, fd);
    }
    if (fd >= 0) {
        close(fd);
    }
}

static void publish_waits(HdPacketRelay *relay) {
    GPtrArray *flows = hd_stack_flows(relay->stack);
    int64_t until_us = 0;
    int32_t open_requests = (int32_t)relay->lookups->len;
    for (guint i = 0; i < flows->len; i++) {
        const HdTcpFlow *flow = flows->pdata[i];
        until_us = MAX(until_us, flow->awaited_until_us);
        open_requests += flow->has_open_request;
    }
    for (guint i = 0; i < relay->lookups->len; i++) {
        until_us = MAX(until_us, ((const Lookup *)relay->lookups->pdata[i])->awaited_until_us);
    }
    relay->traffic->open_requests = open_requests;
    relay->traffic->awaited_until_us = until_us;
}

void hd_packet_relay_turn(HdPacketRelay *relay) {
    /* The frame that this process was started for must not be refused for want of a service. */
    const struct pollfd own[] = {
        hd_uplink_poll(&relay->uplink),
        relay->has_met_service ? hd_card_poll(relay->card) : (struct pollfd){-1},
    };
    g_array_set_size(relay->polled, 0);
    g_array_append_vals(relay->polled, own, G_N_ELEMENTS(own));
    int timeout_ms = hd_stack_prepare(relay->stack, relay->polled);
    struct pollfd *polled = (struct pollfd *)relay->polled->data;
    poll(polled, relay->polled->len, timeout_ms);
    relay->now_us = g_get_monotonic_time();
    hd_stack_dispatch(relay->stack, relay->polled);
    if (polled[1].revents & ~POLLOUT) {
        hd_card_receive(relay->card, on_packet, relay);
    }
    if (polled[0].revents & ~POLLOUT) {
        hear_service(relay);
    }
    hd_card_flush(relay->card);
    hd_uplink_flush(&relay->uplink);
    if (relay->traffic) {
        publish_waits(relay);
    }
}

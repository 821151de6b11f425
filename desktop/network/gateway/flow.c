#include "desktop/network/gateway/flow.h"

#include <glib.h>
#include <netinet/tcp.h>

enum {
    RECEIPT_MAX_BYTES = 64,
    RECEIPT_WITHIN_US = 500000,
};

HdTcpFlow *hd_tcp_flow_new(uint32_t id, const HdPacket *opener, int64_t now_us) {
    HdTcpFlow *flow = g_new(HdTcpFlow, 1);
    *flow = (HdTcpFlow){
        .id = id,
        .ends = opener->ends,
        .opener = g_new(HdFrameCopy, 1),
        .fd = -1,
        .first_sequence = opener->sequence,
        .stack_expects = opener->sequence + 1,
        .awaited_until_us = now_us + HD_AWAIT_REPLY_US,
        .has_open_request = true,
    };
    flow->opener->size = opener->frame_size;
    memcpy(flow->opener->bytes, opener->frame, opener->frame_size);
    return flow;
}

void hd_tcp_flow_free(HdTcpFlow *flow) {
    g_free(flow->opener);
    g_free(flow);
}

bool hd_tcp_flow_has_ends(const HdTcpFlow *flow, const HdEnds *ends) {
    return flow->ends.source_port == ends->source_port && flow->ends.target == ends->target &&
           flow->ends.target_port == ends->target_port && flow->ends.source == ends->source;
}

static bool is_after(uint32_t sequence, uint32_t other) {
    return (int32_t)(sequence - other) > 0;
}

bool hd_tcp_flow_note_from_guest(HdTcpFlow *flow, const HdPacket *packet, int64_t now_us) {
    flow->guest_has_finished |= (packet->tcp_flags & TH_FIN) != 0;
    flow->is_reset |= (packet->tcp_flags & TH_RST) != 0;
    if (!packet->payload_size || !is_after(hd_packet_next_sequence(packet), flow->stack_expects)) {
        return false;
    }
    bool is_receipt =
        packet->payload_size <= RECEIPT_MAX_BYTES && now_us - flow->heard_us < RECEIPT_WITHIN_US;
    int64_t until_us = now_us + (is_receipt ? HD_AWAIT_AFTER_RECEIPT_US : HD_AWAIT_REPLY_US);
    if (!flow->server_has_finished) {
        flow->awaited_until_us = MAX(flow->awaited_until_us, until_us);
        flow->has_open_request |= !is_receipt;
    }
    return true;
}

void hd_tcp_flow_note_to_guest(HdTcpFlow *flow, const HdPacket *packet, int64_t now_us) {
    uint32_t next = hd_packet_next_sequence(packet);
    if (packet->tcp_flags & TH_ACK) {
        flow->stack_expects = packet->acknowledged;
    }
    if ((packet->tcp_flags & TH_SYN) || is_after(next, flow->guest_expects)) {
        flow->guest_expects = next;
        flow->awaited_until_us = 0;
        flow->has_open_request = false;
        flow->heard_us = packet->payload_size ? now_us : flow->heard_us;
    }
    flow->server_has_finished |= (packet->tcp_flags & TH_FIN) != 0;
    flow->is_reset |= (packet->tcp_flags & TH_RST) != 0;
}

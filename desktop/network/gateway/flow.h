/* One TCP connection of the guest's, followed as its segments pass. */
#pragma once

#include "desktop/network/packet.h"

/* How long the guest counts as waiting for a reply that has not come. Some never do, as to a long
 * poll; and a few bytes straight after the server's are more often a receipt than a request. */
#define HD_AWAIT_REPLY_US 5000000
#define HD_AWAIT_AFTER_RECEIPT_US 500000

typedef struct {
    uint32_t id;
    HdEnds ends;         /* from the guest */
    HdFrameCopy *opener; /* its SYN, held until the service has answered */
    HdPath path;         /* as granted */
    int fd;              /* the stack's socket for it, or -1 */

    uint32_t first_sequence;
    uint32_t stack_expects; /* the sequence number that a reset to either side must have */
    uint32_t guest_expects;
    bool guest_has_finished;
    bool server_has_finished;
    bool is_reset;

    int64_t heard_us; /* when the server last sent data */
    int64_t awaited_until_us;
    bool has_open_request; /* more than a receipt is unanswered, however long ago it went */
} HdTcpFlow;

HdTcpFlow *hd_tcp_flow_new(uint32_t id, const HdPacket *opener, int64_t now_us);
void hd_tcp_flow_free(HdTcpFlow *flow);

bool hd_tcp_flow_has_ends(const HdTcpFlow *flow, const HdEnds *ends);

/* True if the segment holds data that the guest has not sent before. */
bool hd_tcp_flow_note_from_guest(HdTcpFlow *flow, const HdPacket *packet, int64_t now_us);
void hd_tcp_flow_note_to_guest(HdTcpFlow *flow, const HdPacket *packet, int64_t now_us);

#include "common/fair_queue.h"

static bool is_of(const GList *link, HdId identity_id) {
    return g_str_equal(((const HdTicket *)link->data)->identity_id.text, identity_id.text);
}

void hd_fair_queue_join(HdFairQueue *queue, HdId identity_id, HdTicket *ticket) {
    *ticket = (HdTicket){queue, {ticket}, identity_id};
    g_queue_push_tail_link(&queue->tickets, &ticket->link);
}

static bool has_turn(const HdTicket *ticket) {
    for (const GList *link = ticket->link.prev; link; link = link->prev) {
        if (is_of(link, ticket->identity_id)) {
            return false;
        }
    }
    return true;
}

HD_WAITS bool hd_fair_queue_wait(HdFairQueue *queue, HdId identity_id, HdTicket *ticket,
                                 HdCancel *cancel, GError **error) {
    hd_fair_queue_join(queue, identity_id, ticket);
    while (!has_turn(ticket)) {
        if (!hd_cancel_wait(cancel, &queue->moved, HD_NO_DEADLINE, error)) {
            return false;
        }
    }
    return true;
}

unsigned hd_fair_queue_count(const HdFairQueue *queue, HdId identity_id) {
    unsigned count = 0;
    for (const GList *link = queue->tickets.head; link; link = link->next) {
        count += is_of(link, identity_id);
    }
    return count;
}

void hd_ticket_release(HdTicket *ticket) {
    HdFairQueue *queue = g_steal_pointer(&ticket->queue);
    if (queue) {
        g_queue_unlink(&queue->tickets, &ticket->link);
        hd_condition_notify(&queue->moved);
    }
}

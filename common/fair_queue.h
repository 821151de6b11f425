/* The users of a resource that all identities share, in order of arrival. A user waits only behind
 * its own identity, so no identity can take the whole resource (docs/reference/limits.md). Loop
 * thread only.
 */
#pragma once

#include "common/cancel.h"
#include "common/id.h"

/* All zeroes is an empty queue. It must outlive its tickets. */
typedef struct {
    GQueue tickets;
    HdCondition moved;
} HdFairQueue;

/* A place in a queue; all zeroes is in none. It must stay at its address until it is released. */
typedef struct {
    HdFairQueue *queue;
    GList link;
    HdId identity_id;
} HdTicket;

void hd_fair_queue_join(HdFairQueue *queue, HdId identity_id, HdTicket *ticket);

/* Joins, and waits until the identity's earlier tickets are released. Release the ticket even if
 * this fails. `cancel` may be NULL. */
HD_WAITS bool hd_fair_queue_wait(HdFairQueue *queue, HdId identity_id, HdTicket *ticket,
                                 HdCancel *cancel, GError **error);

/* How many tickets the identity has. */
unsigned hd_fair_queue_count(const HdFairQueue *queue, HdId identity_id);

void hd_ticket_release(HdTicket *ticket);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdTicket, hd_ticket_release)

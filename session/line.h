/* Those who use, or wait for, something that all identities share, in the order that they came. It
 * is how none of them gets it all (docs/bounds.md). Loop thread only. */
#pragma once

#include "common/cancel.h"
#include "common/id.h"

/* All zeroes is an empty one. It must outlive its places. */
typedef struct {
    GQueue places;
    HdCondition moved;
} HdLine;

/* All zeroes is one that is in no line. It must stay at its address while it is in one. */
typedef struct {
    HdLine *line;
    GList link;
    HdId identity_id;
} HdPlace;

void hd_line_join(HdLine *line, HdId identity_id, HdPlace *place);

/* Task only. Joins, and waits until the identity's earlier places are left. Leave it either way.
 * `cancel` may be NULL. */
bool hd_line_await_turn(HdLine *line, HdId identity_id, HdPlace *place, HdCancel *cancel,
                        GError **error);

/* How many places the identity has. */
unsigned hd_line_count(const HdLine *line, HdId identity_id);

void hd_place_leave(HdPlace *place);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdPlace, hd_place_leave)

#include "session/line.h"

static bool is_of(const GList *link, HdId identity_id) {
    return g_str_equal(((const HdPlace *)link->data)->identity_id.text, identity_id.text);
}

void hd_line_join(HdLine *line, HdId identity_id, HdPlace *place) {
    *place = (HdPlace){line, {place}, identity_id};
    g_queue_push_tail_link(&line->places, &place->link);
}

static bool has_turn(const HdPlace *place) {
    for (const GList *link = place->link.prev; link; link = link->prev) {
        if (is_of(link, place->identity_id)) {
            return false;
        }
    }
    return true;
}

bool hd_line_await_turn(HdLine *line, HdId identity_id, HdPlace *place, HdCancel *cancel,
                        GError **error) {
    hd_line_join(line, identity_id, place);
    while (!has_turn(place)) {
        if (!hd_cancel_wait(cancel, &line->moved, HD_NO_DEADLINE, error)) {
            return false;
        }
    }
    return true;
}

unsigned hd_line_count(const HdLine *line, HdId identity_id) {
    unsigned count = 0;
    for (const GList *link = line->places.head; link; link = link->next) {
        count += is_of(link, identity_id);
    }
    return count;
}

void hd_place_leave(HdPlace *place) {
    HdLine *line = g_steal_pointer(&place->line);
    if (line) {
        g_queue_unlink(&line->places, &place->link);
        hd_condition_notify(&line->moved);
    }
}

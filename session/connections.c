#include "session/connections.h"

#include "session/private.h"

void hd_hub_count_connections(const HdHub *hub, const char *desktop_id, json_t *counts) {
    const HdSession *session = g_hash_table_lookup(hub->sessions, desktop_id);
    for (guint i = 0; session && i < session->clients->len; i++) {
        const char *id = ((const HdClient *)session->clients->pdata[i])->actor.url.id.text;
        if (*id) {
            json_object_set_new(counts, id,
                                json_integer(json_integer_value(json_object_get(counts, id)) + 1));
        }
    }
}

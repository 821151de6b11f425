#include "service/worker/routing/private.h"

#include "router/body.h"

HD_WAITS json_t *hd_peer_call(HdWorker *worker, const char *name, const char *method,
                              const char *path, const char *token, const json_t *body,
                              GError **error) {
    HdRoster *roster = hd_router_roster(worker->routing->router);
    HdLink *link = hd_roster_connect(roster, name, NULL, error);
    if (!link) {
        return NULL;
    }
    g_autofree char *text = body ? hd_json_dump(body) : NULL;
    g_autofree char *bearer = g_strconcat("Bearer ", token, NULL);
    g_auto(HdBody) content = hd_body_from(text);
    HdBodyReader reader = {&content};
    HdUpstreamMessage message = {
        method, path, HD_FIELDS({"Host", name}, {token ? "Authorization" : NULL, bearer})};
    hd_body_attach(&reader, &message);
    const HdUpstreamHead *head = hd_link_send(link, message, error);
    g_autoptr(GBytes) reply = head ? hd_link_read_reply(link, method, head, error) : NULL;
    hd_roster_release(roster, link);
    return reply ? hd_payload_parse_reply(reply, error) : NULL;
}

#include "audit/events/network.h"

#include <netinet/in.h>

static json_t *protocol_name(int protocol) {
    switch (protocol) {
    case IPPROTO_TCP:
        return json_string("tcp");
    case IPPROTO_UDP:
        return json_string("udp");
    case IPPROTO_ICMP:
        return json_string("icmp");
    default:
        return json_sprintf("%d", protocol);
    }
}

static json_t *describe_connection(const HdNetworkEvent *event) {
    const HdEndpoint *asked = &event->path.asked, *target = &event->path.target;
    HdIpv4Text address = hd_ipv4_format(asked->address);
    return json_pack("{s:o, s:s, s:o*, s:o*, s:o*}", "protocol", protocol_name(event->protocol),
                     "host", *asked->name ? asked->name : address.text, "port",
                     asked->port ? json_integer(asked->port) : NULL, "target",
                     target->address
                         ? json_sprintf("%s:%d", hd_ipv4_format(target->address).text, target->port)
                         : NULL,
                     "service", event->path.is_service ? json_true() : NULL);
}

static json_t *describe(const HdNetworkEvent *event) {
    if (event->kind == HD_NETWORK_UNLOGGED) {
        return json_pack("{s:I}", "count", (json_int_t)event->count);
    }
    json_t *details = event->kind == HD_NETWORK_LOOK_UP
                          ? json_pack("{s:s}", "host", event->path.asked.name)
                          : describe_connection(event);
    if (event->verdict != HD_VERDICT_ALLOWED) {
        json_object_set_new(details, "reason", json_string(hd_verdict_reason(event->verdict)));
    }
    return details;
}

bool hd_audit_network(HdAudit *audit, HdTarget target, const HdNetworkEvent *event) {
    static const char *const names[] = {
        [HD_NETWORK_CONNECT] = "network.connect",
        [HD_NETWORK_LOOK_UP] = "network.lookup",
        [HD_NETWORK_CUT] = "network.cut",
        [HD_NETWORK_UNLOGGED] = "network.unlogged",
    };
    bool is_allowed = event->verdict == HD_VERDICT_ALLOWED && event->kind != HD_NETWORK_UNLOGGED;
    g_autoptr(json_t) details = describe(event);
    return hd_audit_add(audit,
                        &(HdAuditEntry){NULL, names[event->kind], target,
                                        is_allowed ? HD_AUDIT_OK : HD_AUDIT_REFUSED, details},
                        NULL);
}

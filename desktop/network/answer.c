/* Answering a gateway: names are resolved, and connections judged, recorded and made, in that
 * order. The address that was judged is the one that is connected to. */
#include "desktop/network/private.h"

#include "common/file.h"

#include <netinet/in.h>

enum {
    MAX_ANSWERERS = 32,
    MAX_QUESTIONS = 2 * (HD_GATEWAY_MAX_CONNECTIONS + HD_GATEWAY_MAX_LOOKUPS),
    CONNECT_TIMEOUT_MS = 20000,
};

typedef struct {
    HdNetwork *network;
    HdGateway *gateway; /* that asked */
    HdWireMessage message;
} Question;

static bool is_still_asked(const Question *question) {
    return question->network->gateway == question->gateway;
}

/* Below a wildcard the guest chooses the name, so a lookup is something that it sends out. */
static HD_WAITS HdResolved resolve(HdNetwork *network, const char *text) {
    HdName *name = hd_names_find(network->names, text);
    if (name && name->resolved_until_us > g_get_monotonic_time()) {
        return name->resolved;
    }
    HdNetworkEvent event = {HD_NETWORK_LOOK_UP};
    g_strlcpy(event.path.asked.name, text, sizeof event.path.asked.name);
    HdResolved resolved =
        hd_network_log_allowed(network, &event) ? hd_resolve(text) : (HdResolved){HD_DNS_FAILED};
    if (resolved.status == HD_DNS_OK) {
        name = hd_names_add(network->names, text);
        name->resolved = resolved;
        name->resolved_until_us = hd_deadline_after_ms(HD_DNS_TTL_S * 1000L);
    }
    return resolved;
}

static HD_WAITS void answer_lookup(const Question *question) {
    HdNetwork *network = question->network;
    const HdEndpoint *asked = &question->message.path.asked;
    HdWireMessage reply = {HD_WIRE_ADDRESS, HD_DNS_NO_SUCH_NAME, question->message.id};
    if (hd_policy_is_service_name(network->rules, asked->name)) {
        reply.number = HD_DNS_OK;
    } else if (hd_policy_allows_name(network->rules, asked->name)) {
        reply.number = resolve(network, asked->name).status;
    } else {
        hd_network_log_refused(
            network, &(HdNetworkEvent){HD_NETWORK_LOOK_UP, HD_VERDICT_NO_RULE, .path = {*asked}});
    }
    if (reply.number == HD_DNS_OK) {
        reply.path.asked.address = hd_names_add(network->names, asked->name)->stand_in;
    }
    hd_gateway_send(question->gateway, &reply, -1);
}

static HD_WAITS int dial(const HdEndpoint *target) {
    hd_autofd int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_in address = {AF_INET, htons(target->port), {htonl(target->address)}};
    int failure = 0;
    bool ok =
        fd >= 0 &&
        (connect(fd, (struct sockaddr *)&address, sizeof address) == 0 || errno == EINPROGRESS) &&
        hd_task_wait_fd(fd, G_IO_OUT, hd_deadline_after_ms(CONNECT_TIMEOUT_MS)) &&
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure}) == 0;
    return ok && !failure ? g_steal_fd(&fd) : -1;
}

/* From here on a service that dies leaves word that traffic may have left. */
static bool expect_traffic(HdNetwork *network) {
    HdSent sent = {network->sent.sent_ms, true};
    if (!network->sent.may_be_late && network->owner.store(sent, network->owner.data)) {
        network->sent = sent;
    }
    return network->sent.may_be_late;
}

/* The rules may change during each wait. */
static bool is_still_allowed(const Question *question, const HdPath *path) {
    return is_still_asked(question) &&
           hd_policy_judge(question->network->rules, path) == HD_VERDICT_ALLOWED;
}

static HD_WAITS bool grant(const Question *question, const HdNetworkEvent *event) {
    HdNetwork *network = question->network;
    const HdPath *path = &event->path;
    if (!hd_network_log_allowed(network, event) || !is_still_allowed(question, path)) {
        return false;
    }
    hd_autofd int fd = dial(&path->target);
    if (fd < 0 || !is_still_allowed(question, path) || !expect_traffic(network)) {
        return false;
    }
    hd_gateway_send(question->gateway,
                    &(HdWireMessage){HD_WIRE_GRANT, 0, question->message.id, *path}, fd);
    return true;
}

/* Its target may still lack an address. */
static HdPath find_path(HdNetwork *network, const HdEndpoint *wanted) {
    const HdName *name = hd_names_behind(network->names, wanted->address);
    HdEndpoint asked = {.port = wanted->port, .address = name ? 0 : wanted->address};
    g_strlcpy(asked.name, name ? name->text : "", sizeof asked.name);
    const HdNetworkService *service = hd_policy_find_service(network->rules, &asked);
    return (HdPath){asked, service ? service->target : asked, service != NULL};
}

static HD_WAITS HdVerdict judge(HdNetwork *network, HdPath *path) {
    path->is_host = false;
    HdVerdict verdict = hd_policy_judge(network->rules, path);
    if (verdict != HD_VERDICT_ALLOWED || path->is_service) {
        return verdict;
    }
    path->is_host = hd_is_host_address(path->target.address);
    return hd_policy_judge(network->rules, path);
}

static HD_WAITS bool connect_for(const Question *question) {
    HdNetwork *network = question->network;
    HdNetworkEvent event = {HD_NETWORK_CONNECT, HD_VERDICT_NO_RULE, IPPROTO_TCP,
                            find_path(network, &question->message.path.asked)};
    HdEndpoint *target = &event.path.target;
    HdResolved found = {HD_DNS_OK, *target->name ? 0 : 1, {target->address}};
    if (*target->name &&
        (event.path.is_service || hd_policy_allows_name(network->rules, target->name))) {
        found = resolve(network, target->name);
        event.verdict = HD_VERDICT_UNRESOLVED;
    }
    bool was_allowed = false;
    for (unsigned i = 0; i < found.count && is_still_asked(question); i++) {
        target->address = found.addresses[i];
        event.verdict = judge(network, &event.path);
        was_allowed |= event.verdict == HD_VERDICT_ALLOWED;
        if (event.verdict == HD_VERDICT_ALLOWED && grant(question, &event)) {
            return true;
        }
    }
    if (!was_allowed && is_still_asked(question)) {
        hd_network_log_refused(network, &event);
    }
    return false;
}

static HD_WAITS void answer(const Question *question) {
    if (question->message.kind == HD_WIRE_LOOK_UP) {
        answer_lookup(question);
    } else if (!connect_for(question)) {
        hd_gateway_send(question->gateway, &(HdWireMessage){HD_WIRE_END, 0, question->message.id},
                        -1);
    }
}

static HD_WAITS void answer_all(void *data) {
    g_autoptr(HdNetwork) network = data;
    for (Question *question; (question = g_queue_pop_head(&network->questions));) {
        if (is_still_asked(question)) {
            answer(question);
        }
        hd_gateway_unref(question->gateway);
        g_free(question);
    }
    network->answerers--;
}

HD_WAITS void hd_network_answer_soon(HdNetwork *network, const HdWireMessage *question) {
    if (network->questions.length >= MAX_QUESTIONS) {
        hd_network_log_count(network, 1); /* the guest has given up on most of them */
        hd_gateway_send(
            network->gateway,
            &(HdWireMessage){question->kind == HD_WIRE_LOOK_UP ? HD_WIRE_ADDRESS : HD_WIRE_END,
                             HD_DNS_FAILED, question->id},
            -1);
        return;
    }
    Question queued = {network, hd_gateway_ref(network->gateway), *question};
    g_queue_push_tail(&network->questions, g_memdup2(&queued, sizeof queued));
    if (network->answerers < MAX_ANSWERERS) {
        network->answerers++;
        hd_task_start(answer_all, hd_network_ref(network));
    }
}

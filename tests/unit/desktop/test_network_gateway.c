/* A real gateway process, with the test in the place of QEMU and the guest. */
#include "common/file.h"
#include "common/task.h"
#include "desktop/host/socket.h"
#include "desktop/network/network.h"
#include "desktop/network/wire.h"
#include "tests/unit/desktop/frames.h"
#include "tests/unit/unit.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 120000,
    SERVICE_PORT = 8000,
};

typedef struct Bench Bench;
typedef void (*Scene)(Bench *bench);

struct Bench {
    Scene scene;
    HdNetwork *network;
    int card;
    int server; /* behind 10.0.2.2:8000 */
    HdFrameCopy received;
    bool cannot_record;
    int64_t allowed, refused, counted;
    HdVerdict last_verdict;
};

static bool record(const HdNetworkEvent *event, void *data) {
    Bench *bench = data;
    if (bench->cannot_record) {
        return false;
    }
    if (event->kind == HD_NETWORK_UNLOGGED) {
        bench->counted += event->count;
    } else {
        bench->last_verdict = event->verdict;
        bench->allowed += event->verdict == HD_VERDICT_ALLOWED;
        bench->refused += event->verdict != HD_VERDICT_ALLOWED;
    }
    return true;
}

static bool store(HdSent sent, void *data) {
    return true;
}

static HD_WAITS int await_input(int fd) {
    assert_true(hd_task_wait_fd(fd, G_IO_IN, hd_deadline_after_ms(PATIENCE_MS)));
    return fd;
}

static void send_frame(Bench *bench, HdFrameCopy frame) {
    uint8_t bytes[4 + sizeof frame.bytes];
    hd_put_u32(bytes, (uint32_t)frame.size);
    memcpy(bytes + 4, frame.bytes, frame.size);
    assert_true(hd_fd_write(bench->card, bytes, 4 + frame.size, "the card", NULL));
}

static HD_WAITS HdPacket exchange(Bench *bench, HdFrameCopy frame) {
    send_frame(bench, frame);
    uint8_t length[4];
    assert_int_equal(recv(await_input(bench->card), length, 4, MSG_WAITALL), 4);
    size_t size = hd_get_u32(length);
    assert_int_equal(recv(bench->card, bench->received.bytes, size, MSG_WAITALL), size);
    return hd_packet_parse(bench->received.bytes, size);
}

static HdEnds ends_from(int port) {
    HdEnds ends = guest_to(HD_GATEWAY_ADDRESS, SERVICE_PORT);
    ends.source_port = (uint16_t)port;
    return ends;
}

static HD_WAITS bool opens(Bench *bench, int port) {
    HdPacket reply = exchange(bench, tcp_frame(ends_from(port), TH_SYN, 1000, 0, ""));
    assert_int_equal(reply.ends.target_port, port);
    assert_int_equal(reply.acknowledged, 1001);
    if (reply.tcp_flags & TH_SYN) {
        send_frame(bench, tcp_frame(ends_from(port), TH_ACK, 1001, reply.sequence + 1, ""));
    }
    return reply.tcp_flags & TH_SYN;
}

static HdRules *serve_on_loopback(Bench *bench) {
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    bench->server = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    assert_int_equal(bind(bench->server, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(bench->server, SOMAXCONN), 0);
    getsockname(bench->server, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    g_autoptr(json_t) target = json_sprintf("127.0.0.1:%d", ntohs(address.sin_port));
    g_autoptr(json_t) json =
        json_pack("{s:{s:O, s:O}}", "services", "10.0.2.2:8000", target, "erp.test:1", target);
    return hd_rules_from_json(json, NULL);
}

static HD_WAITS void run_scene(void *data) {
    Bench *bench = data;
    g_autofree char *directory = g_dir_make_tmp("hotdesk-XXXXXX", NULL);
    hd_autofd int listener = hd_socket_listen(directory, "network", NULL);
    g_autoptr(HdRules) rules = serve_on_loopback(bench);
    bench->network =
        hd_network_new(&(HdNetworkOwner){record, store, bench, "test"}, rules, (HdSent){0});
    hd_network_attach_directory(bench->network, directory);
    bench->card = accept(await_input(listener), NULL, NULL);
    assert_int_equal(exchange(bench, arp_frame(HD_GATEWAY_ADDRESS)).kind, HD_PACKET_ARP);
    bench->scene(bench);
    hd_network_free(bench->network);
    while (recv(await_input(bench->card), bench->received.bytes, HD_FRAME_MAX_BYTES, 0) > 0) {
    }
    close(bench->card);
    close(bench->server);
    hd_file_remove(directory, NULL);
}

static void play(void **state) {
    hd_task_run(run_scene, &(Bench){*(Scene *)*state});
}

static HD_WAITS void dhcp_gives_the_address_the_gateway_and_the_name_server(Bench *bench) {
    HdPacket offer = exchange(bench, dhcp_discover_frame());
    assert_int_equal(hd_get_u32(offer.payload + 16), HD_GUEST_ADDRESS);
    assert_non_null(memmem(offer.payload, offer.payload_size, "\3\4\12\0\2\2", 6));
    assert_non_null(memmem(offer.payload, offer.payload_size, "\6\4\12\0\2\3", 6));
    assert_int_equal(exchange(bench, arp_frame(HD_DNS_ADDRESS)).kind, HD_PACKET_ARP);
}

static HD_WAITS void dns_has_addresses_for_allowed_names_and_nothing_else(Bench *bench) {
    HdPacket reply = exchange(bench, dns_frame("\3erp\4test", TYPE_A));
    assert_memory_equal(reply.payload, "\xab\xcd\x81\x80\0\1\0\1\0\0\0\0", 12);
    assert_true(hd_range_has((HdRange){HD_IPV4(198, 18, 0, 0), 15},
                             hd_get_u32(reply.payload + reply.payload_size - 4)));
    reply = exchange(bench, dns_frame("\3erp\4test", 16));
    assert_memory_equal(reply.payload, "\xab\xcd\x81\x80\0\1\0\0\0\0\0\0", 12);
    reply = exchange(bench, dns_frame("\1x\3erp\4test", TYPE_A));
    assert_memory_equal(reply.payload, "\xab\xcd\x81\x83\0\1\0\0\0\0\0\0", 12);
    assert_int_equal(bench->allowed, 0);
    assert_int_equal(bench->refused, 1);
}

static HD_WAITS void a_disguised_opener_reaches_nothing(Bench *bench) {
    static const uint16_t disguises[][2] = {
        {12, 0x86dd}, {12, 0x8100}, {IP_AT, 0x4600}, {IP_AT + 6, 0x2000}};
    for (size_t i = 0; i < G_N_ELEMENTS(disguises); i++) {
        HdFrameCopy frame = tcp_frame(ends_from(1), TH_SYN, 1000, 0, "");
        hd_put_u16(frame.bytes + disguises[i][0], disguises[i][1]);
        send_frame(bench, frame);
    }
    assert_true(exchange(bench, tcp_frame(ends_from(1), TH_ACK, 1, 2, "x")).tcp_flags & TH_RST);
    assert_true(opens(bench, 2));
    assert_int_equal(bench->allowed, 1);
}

static HD_WAITS void what_cannot_be_recorded_is_refused(Bench *bench) {
    bench->cannot_record = true;
    assert_false(opens(bench, 1));
    assert_int_equal(accept(bench->server, NULL, NULL), -1);
    assert_int_equal(hd_network_sent_ms(bench->network), 0);
    bench->cannot_record = false;
    assert_true(opens(bench, 1));
    assert_true(hd_network_sent_ms(bench->network) > 0);
}

static HD_WAITS void a_flood_of_refusals_is_counted_and_hides_no_connection(Bench *bench) {
    HdEnds ends = ends_from(1);
    for (int i = 0; i < 1000; i++) {
        assert_int_equal(exchange(bench, hd_packet_make_udp(&ends, (uint8_t[]){0}, 1)).protocol,
                         IPPROTO_ICMP);
    }
    assert_true(opens(bench, 1));
    assert_int_equal(bench->allowed, 1);
    int64_t deadline_us = hd_deadline_after_ms(PATIENCE_MS);
    while (bench->refused + bench->counted < 1000 && g_get_monotonic_time() < deadline_us) {
        hd_task_sleep_ms(50);
    }
    assert_int_equal(bench->refused + bench->counted, 1000);
    assert_in_range(bench->refused, 100, 500);
}

static HD_WAITS void connections_are_limited_and_a_change_resets_them_all(Bench *bench) {
    for (int port = 1; port <= HD_GATEWAY_MAX_CONNECTIONS; port++) {
        assert_true(opens(bench, port));
    }
    assert_false(opens(bench, 999));
    hd_network_enforce(bench->network);
    assert_int_equal(bench->last_verdict, HD_VERDICT_TOO_MANY);
    g_autoptr(HdRules) closed = hd_rules_from_json(NULL, NULL);
    hd_network_set_rules(bench->network, closed);
    hd_network_enforce(bench->network);
    for (int i = 0; i < HD_GATEWAY_MAX_CONNECTIONS; i++) {
        hd_autofd int accepted = accept(bench->server, NULL, NULL);
        assert_int_equal(recv(await_input(accepted), &(char){0}, 1, 0), -1);
        assert_int_equal(errno, ECONNRESET);
    }
}

#define SCENE(name)                                                                                \
    {                                                                                              \
#name, play, NULL, NULL, &(Scene) {                                                        \
            name                                                                                   \
        }                                                                                          \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE(dhcp_gives_the_address_the_gateway_and_the_name_server),
        SCENE(dns_has_addresses_for_allowed_names_and_nothing_else),
        SCENE(a_disguised_opener_reaches_nothing),
        SCENE(what_cannot_be_recorded_is_refused),
        SCENE(a_flood_of_refusals_is_counted_and_hides_no_connection),
        SCENE(connections_are_limited_and_a_change_resets_them_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

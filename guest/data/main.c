/* hotdesk-data: moves files and commands' output as raw bytes, with the rights of the user who runs
 * it. See docs/internals/guest-protocol.md. */
#include "guest/daemon/port.h"
#include "guest/data/commands.h"
#include "guest/data/files.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define DEFAULT_PORT "/dev/virtio-ports/org.hotdesk.data.0"

static const struct {
    const char *name;
    bool (*run)(const json_t *request, json_t *reply, GError **error);
    bool replies_later;
} operations[] = {
    {"run", hd_command_start, true}, {"open", hd_file_open},   {"seek", hd_file_seek},
    {"read", hd_file_read},          {"write", hd_file_write}, {"close", hd_file_close},
};

static void answer(HdPort *port, const json_t *request) {
    const char *name = json_string_value(json_object_get(request, "op"));
    size_t i = 0;
    while (i < G_N_ELEMENTS(operations) && g_strcmp0(name, operations[i].name) != 0) {
        i++;
    }
    g_autoptr(json_t) reply = json_pack("{sO}", "id", json_object_get(request, "id"));
    g_autoptr(GError) error = NULL;
    if (i == G_N_ELEMENTS(operations)) {
        hd_fail(&error, "unknown op \"%.64s\"", name ? name : "");
    } else if (operations[i].run(request, reply, &error) && operations[i].replies_later) {
        return;
    }
    hd_port_reply(port, reply, error);
}

G_NORETURN static void serve(HdPort *port, int child_signals) {
    for (;;) {
        g_autoptr(json_t) request = hd_port_receive(port);
        if (request) {
            answer(port, request);
        }
        struct signalfd_siginfo received;
        while (read(child_signals, &received, sizeof received) > 0) {
        }
        g_autoptr(json_t) reply = hd_port_is_sending(port) ? NULL : hd_command_take_reply();
        if (reply) {
            hd_port_reply(port, reply, NULL);
        } else if (!request) {
            struct pollfd awaited[] = {{hd_port_wake_fd(port), POLLIN}, {child_signals, POLLIN}};
            poll(awaited, G_N_ELEMENTS(awaited), -1);
        }
    }
}

int main(int argc, char **argv) {
    if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
        g_printerr("usage: hotdesk-data [PATH | DESCRIPTOR]\n");
        return EXIT_FAILURE;
    }
    signal(SIGPIPE, SIG_IGN);
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    g_autoptr(GError) error = NULL;
    HdPort *port = hd_port_open(argc == 2 ? argv[1] : DEFAULT_PORT, &error);
    if (!port) {
        g_printerr("hotdesk-data: %s\n", error->message);
        return EXIT_FAILURE;
    }
    serve(port, signalfd(-1, &watched, SFD_NONBLOCK | SFD_CLOEXEC));
}

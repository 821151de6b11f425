/* hotdesk-data: runs commands and moves files for the host, as raw bytes.
 * See docs/internals/guest-protocol.md. */
#include "guest/daemon/port.h"
#include "guest/data/account.h"
#include "guest/data/child.h"
#include "guest/data/commands.h"
#include "guest/data/files.h"
#include "guest/data/folders.h"
#include "guest/data/processes.h"
#include "guest/data/reply.h"
#include "guest/data/tcp.h"

#include <glib-unix.h>
#include <stdlib.h>

#define DEFAULT_PORT "/dev/virtio-ports/org.hotdesk.data.0"

static const struct {
    const char *name;
    bool (*run)(const json_t *request, json_t *reply, GError **error);
    bool replies_later; /* unless it fails, with hd_reply_send */
} operations[] = {
    {"open", hd_file_open},
    {"seek", hd_file_seek},
    {"read", hd_file_read},
    {"write", hd_file_write},
    {"close", hd_file_close},
    {"list", hd_folder_list},
    {"place", hd_folder_place},
    {"exec", hd_command_run, true},
    {"start", hd_processes_start},
    {"processes", hd_processes_list},
    {"input", hd_processes_write},
    {"output", hd_processes_read, true},
    {"kill", hd_processes_kill, true},
    {"connect", hd_tcp_connect, true},
    {"send", hd_tcp_send, true},
    {"receive", hd_tcp_receive, true},
    {"disconnect", hd_tcp_disconnect},
};

static void answer(const json_t *request) {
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
    hd_reply_send(reply, error);
}

static gboolean wake(int fd, GIOCondition condition, void *data) {
    return G_SOURCE_CONTINUE;
}

G_NORETURN static void serve(HdPort *port) {
    g_unix_fd_add(hd_port_wake_fd(port), G_IO_IN, wake, NULL);
    for (;;) {
        g_autoptr(json_t) request = hd_port_receive(port);
        if (request) {
            answer(request);
        }
        g_autoptr(json_t) reply = hd_port_is_sending(port) ? NULL : hd_reply_take();
        if (reply) {
            hd_port_send(port, reply);
        } else {
            g_main_context_iteration(NULL, !request);
        }
    }
}

int main(int argc, char **argv) {
    const char *user = argc > 2 && g_str_equal(argv[1], "--user") ? argv[2] : NULL;
    char **rest = argv + (user ? 3 : 1);
    if (rest[0] && (rest[0][0] == '-' || rest[1])) {
        g_printerr("usage: hotdesk-data [--user NAME] [PATH | DESCRIPTOR]\n");
        return EXIT_FAILURE;
    }
    signal(SIGPIPE, SIG_IGN);
    hd_children_watch();
    g_autoptr(GError) error = NULL;
    HdPort *port = hd_port_open(rest[0] ? rest[0] : DEFAULT_PORT, &error);
    if (!port || (user && !hd_account_become(user, &error))) {
        g_printerr("hotdesk-data: %s\n", error->message);
        return EXIT_FAILURE;
    }
    serve(port);
}

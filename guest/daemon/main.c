/* hotdesk-guest: answers the host's requests, one at a time. See docs/internals/guest-protocol.md.
 */
#include "guest/daemon/desktop.h"
#include "guest/daemon/port.h"
#include "guest/daemon/refresh.h"
#include "guest/daemon/relay.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define PROTOCOL_VERSION 1
#define NICENESS (-10)
#define DEFAULT_PORT "/dev/virtio-ports/org.hotdesk.guest.0"
#define READY_FILE "/run/hotdesk/ready"

/* What an operation wants of the X server. Connecting waits for a server that is starting. */
typedef enum {
    X_UNUSED,
    X_OPTIONAL,
    X_REQUIRED,
} Need;

typedef struct {
    const char *name;
    HdOperation *run;
    Need need;
} Operation;

static bool hello(HdDesktop *desktop, const json_t *request, json_t *reply, GError **error) {
    json_object_set_new(reply, "version", json_integer(PROTOCOL_VERSION));
    json_object_set_new(reply, "ready", json_boolean(desktop && access(READY_FILE, F_OK) == 0));
    json_object_set_new(reply, "capabilities",
                        json_pack("[ssss]", "clipboard", "windows", "unicode", "elements"));
    if (desktop) {
        json_object_set_new(reply, "x_server", json_integer(desktop->display->server_pid));
    }
    return true;
}

static bool refresh(HdDesktop *desktop, const json_t *request, json_t *reply, GError **error) {
    return hd_refresh(request, error);
}

static const Operation operations[] = {
    {"hello", hello, X_OPTIONAL},
    {"refresh", refresh, X_UNUSED},
    {"sync", hd_operation_sync, X_REQUIRED},
    {"type", hd_operation_type, X_REQUIRED},
    {"scroll", hd_operation_scroll, X_REQUIRED},
    {"keyboard", hd_operation_keyboard, X_REQUIRED},
    {"screen", hd_operation_screen, X_REQUIRED},
    {"clipboard_get", hd_operation_clipboard_get, X_REQUIRED},
    {"clipboard_set", hd_operation_clipboard_set, X_REQUIRED},
    {"windows", hd_operation_windows, X_REQUIRED},
    {"focus", hd_operation_focus, X_REQUIRED},
};

/* These can take seconds, so hotdesk-elements does them while other requests are answered. */
static const char *const relayed[] = {"elements", "element_check", "open", NULL};

static const Operation *find_operation(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        if (g_strcmp0(name, operations[i].name) == 0) {
            return &operations[i];
        }
    }
    return NULL;
}

static bool perform(HdDesktop **desktop, const json_t *request, json_t *reply, GError **error) {
    const char *name = json_string_value(json_object_get(request, "op"));
    const Operation *operation = find_operation(name);
    if (!operation) {
        return hd_fail(error, "unknown op \"%.64s\"", name ? name : "");
    }
    if (!*desktop && operation->need != X_UNUSED) {
        *desktop = hd_desktop_connect();
    }
    if (operation->need != X_REQUIRED) {
        return operation->run(*desktop, request, reply, error);
    }
    if (!*desktop) {
        return hd_fail(error, "the X server is not running");
    }
    bool done = operation->run(*desktop, request, reply, error);
    if ((*desktop)->display->lost) {
        g_clear_error(error);
        return hd_fail(error, "the X server has gone");
    }
    return done;
}

static void answer(HdPort *port, HdDesktop **desktop, HdRelay *relay, const json_t *request) {
    g_autoptr(json_t) reply = json_pack("{sO}", "id", json_object_get(request, "id"));
    g_autoptr(GError) error = NULL;
    const char *name = json_string_value(json_object_get(request, "op"));
    if (name && g_strv_contains(relayed, name)) {
        if (!hd_relay_send(relay, request, &error)) {
            hd_port_reply(port, reply, error);
        }
        return;
    }
    bool done = perform(desktop, request, reply, &error);
    hd_port_reply(port, reply, done ? NULL : error);
}

static void report_locks(HdPort *port, HdDesktop *desktop) {
    if (desktop->watches_locks && (desktop->locks_changed || desktop->display->lost)) {
        desktop->watches_locks = false;
        g_autoptr(json_t) event = json_pack("{ss}", "event", "locks");
        hd_port_send(port, event);
    }
}

G_NORETURN static void serve(HdPort *port) {
    HdDesktop *desktop = NULL;
    HdRelay relay = {-1};
    for (;;) {
        if (desktop) {
            hd_display_dispatch(desktop->display);
            report_locks(port, desktop);
            if (desktop->display->lost) {
                g_clear_pointer(&desktop, hd_desktop_free);
            }
        }
        g_autofree char *line = hd_relay_receive(&relay);
        if (line) {
            hd_port_send_line(port, line);
        }
        g_autoptr(json_t) request = hd_port_receive(port);
        if (request) {
            answer(port, &desktop, &relay, request);
            continue;
        }
        struct pollfd awaited[] = {
            {hd_port_wake_fd(port), POLLIN},
            {desktop ? ConnectionNumber(desktop->display->x) : -1, POLLIN},
            {relay.fd, POLLIN},
        };
        poll(awaited, G_N_ELEMENTS(awaited), -1);
    }
}

int main(int argc, char **argv) {
    if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
        g_printerr("usage: hotdesk-guest [PATH | DESCRIPTOR]\n");
        return EXIT_FAILURE;
    }
    signal(SIGPIPE, SIG_IGN);
    /* The host's input waits for our answers, however busy the applications are. */
    setpriority(PRIO_PROCESS, 0, NICENESS);
    g_autoptr(GError) error = NULL;
    HdPort *port = hd_port_open(argc == 2 ? argv[1] : DEFAULT_PORT, &error);
    if (!port) {
        g_printerr("hotdesk-guest: %s\n", error->message);
        return EXIT_FAILURE;
    }
    serve(port);
}

#include "cli/commands.h"

#include "api/transport/dialer.h"
#include "api/transport/listener.h"
#include "api/transport/local_peer.h"
#include "api/transport/relay.h"
#include "cli/client/client.h"
#include "cli/client/trust.h"
#include "cli/output.h"
#include "common/file.h"
#include "common/task.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>

enum {
    DEFAULT_PORT = 5900,
    MAX_VIEWERS = 32,
    URL_LIFETIME_S = 120,
    /* A viewer waits for the server's greeting, and a browser does not. */
    SHYNESS_MS = 50,
    /* Input and the hand-back travel on two sockets, and the input must come first. */
    LAST_INPUT_MS = 300,
    CLOSE_NORMAL = 1000,
};

typedef struct {
    HdCaller *caller;
    HdDialer *dialer;
    char *urls_path;
    json_t *wish; /* for a URL */
    bool takes_control;
    bool private;
    unsigned viewers;
} Tunnel;

/* One viewer. Each has a URL of its own, so the tunnel never expires. */
typedef struct {
    Tunnel *tunnel;
    int fd; /* until the relay takes it */
    HdSocket *rfb;
    HdRelay *relay;
    bool has_left;
    HdSocket *control;
    json_t *reply; /* to the last message on `control` */
    HdCondition changed;
} Visit;

static void on_viewer_left(void *data) {
    Visit *visit = data;
    visit->has_left = true;
    hd_condition_notify(&visit->changed);
}

static void on_rfb_opened(HdSocket *socket, void *context) {
    Visit *visit = context;
    visit->rfb = socket;
    visit->relay = hd_relay_new(socket, g_steal_fd(&visit->fd), on_viewer_left, visit);
}

static void on_rfb_message(HdSocket *socket, HdMessageKind kind, GBytes *message, void *context) {
    hd_relay_on_message(((Visit *)context)->relay, message);
}

static void on_rfb_drained(HdSocket *socket, void *context) {
    hd_relay_on_drained(((Visit *)context)->relay);
}

static void on_rfb_closed(void *context) {
    Visit *visit = context;
    visit->rfb = NULL;
    g_clear_pointer(&visit->relay, hd_relay_free);
    hd_condition_notify(&visit->changed);
}

static void on_control_opened(HdSocket *socket, void *context) {
    ((Visit *)context)->control = socket;
}

static void on_control_message(HdSocket *socket, HdMessageKind kind, GBytes *bytes, void *context) {
    Visit *visit = context;
    g_autoptr(json_t) message =
        hd_json_parse(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL);
    if (hd_json_get(message, "id") && !visit->reply) {
        visit->reply = g_steal_pointer(&message);
        hd_condition_notify(&visit->changed);
    }
}

static void on_control_closed(void *context) {
    Visit *visit = context;
    visit->control = NULL;
    hd_condition_notify(&visit->changed);
}

static HD_WAITS bool ask_control(Visit *visit, const char *verb, GError **error) {
    g_autoptr(json_t) message = json_pack("{s:s, s:s, s:b}", "id", verb, "control", verb, "private",
                                          visit->tunnel->private);
    char *text = hd_json_dump(message);
    g_autoptr(GBytes) bytes = g_bytes_new_take(text, strlen(text));
    if (visit->control) {
        hd_socket_send(visit->control, HD_MESSAGE_TEXT, bytes);
    }
    while (visit->control && !visit->reply) {
        hd_condition_wait(&visit->changed, HD_NO_DEADLINE);
    }
    g_autoptr(json_t) reply = g_steal_pointer(&visit->reply);
    if (hd_json_get(reply, "error")) {
        hd_json_to_error(hd_json_get(reply, "error"), error);
        return false;
    }
    return reply || hd_fail(error, HD_ERROR_UNAVAILABLE, "the service closed the connection");
}

static json_t *sign_urls(const Tunnel *tunnel, GError **error) {
    return hd_caller_send(tunnel->caller,
                          &(HdTransfer){"POST", tunnel->urls_path, .body = tunnel->wish}, error);
}

static HD_WAITS bool dial(Visit *visit, const json_t *urls, const char *field,
                          const HdSocketHandlers *handlers, GError **error) {
    const char *url = "";
    return hd_json_read_string(urls, field, 8192, &url, error) &&
           hd_dialer_open(visit->tunnel->dialer, url, &(HdUpgrade){handlers, visit}, error);
}

static HD_WAITS bool admit(const Visit *visit, GError **error) {
    if (!hd_local_peer_is_same_user(visit->fd)) {
        return hd_fail(error, HD_ERROR_FORBIDDEN,
                       "refused a connection that is not from a program of this user's");
    }
    if (visit->tunnel->viewers > MAX_VIEWERS) {
        return hd_fail(error, HD_ERROR_TOO_MANY_REQUESTS, "refused a viewer: there are %d already",
                       MAX_VIEWERS);
    }
    return !hd_task_wait_fd(visit->fd, G_IO_IN, hd_deadline_after_ms(SHYNESS_MS)) ||
           hd_fail(error, HD_ERROR_FORBIDDEN, "refused a program that is not a VNC viewer");
}

static HD_WAITS bool carry(Visit *visit, GError **error) {
    static const HdSocketHandlers rfb = {on_rfb_opened, on_rfb_message, on_rfb_drained,
                                         on_rfb_closed};
    static const HdSocketHandlers control = {on_control_opened, on_control_message, NULL,
                                             on_control_closed};
    bool takes_control = visit->tunnel->takes_control;
    g_autoptr(json_t) urls = admit(visit, error) ? sign_urls(visit->tunnel, error) : NULL;
    if (!urls ||
        (takes_control &&
         !(dial(visit, urls, "ws_url", &control, error) && ask_control(visit, "take", error))) ||
        !dial(visit, urls, "vnc_url", &rfb, error)) {
        return false;
    }
    fputs(takes_control ? "A viewer has control.\n" : "A viewer is connected.\n", stderr);
    while (visit->rfb && !visit->has_left && (visit->control || !takes_control)) {
        hd_condition_wait(&visit->changed, HD_NO_DEADLINE);
    }
    if (!visit->has_left) {
        return hd_fail(error, HD_ERROR_UNAVAILABLE, "the service closed the viewer's connection");
    }
    hd_task_sleep_ms(takes_control ? LAST_INPUT_MS : 0);
    if (takes_control && !ask_control(visit, "release", error)) {
        return false;
    }
    fputs(takes_control ? "The viewer has left: handed back.\n" : "A viewer has left.\n", stderr);
    return true;
}

static HD_WAITS void run_visit(void *data) {
    g_autofree Visit *visit = data;
    g_autoptr(GError) failure = NULL;
    visit->tunnel->viewers++;
    if (!carry(visit, &failure)) {
        hd_output_error(failure);
    }
    hd_fd_close(&visit->fd);
    if (visit->rfb) {
        hd_socket_close(visit->rfb, CLOSE_NORMAL, "");
    }
    if (visit->control) {
        hd_socket_close(visit->control, CLOSE_NORMAL, "");
    }
    while (visit->rfb || visit->control) {
        hd_condition_wait(&visit->changed, HD_NO_DEADLINE);
    }
    json_decref(visit->reply);
    visit->tunnel->viewers--;
}

static void on_accepted(int fd, void *tunnel) {
    const int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    hd_task_start(run_visit, g_memdup2(&(Visit){tunnel, fd}, sizeof(Visit)));
}

static bool run_tunnel(HdCall *call, GError **error) {
    const char *scope = hd_call_option(call, "scope", "view");
    int64_t port = DEFAULT_PORT;
    Tunnel tunnel = {.takes_control = g_str_equal(scope, "assist"),
                     .private = hd_call_has(call, "private")};
    if (!g_strv_contains(HD_STRINGS("view", "control", "assist"), scope)) {
        return hd_call_misuse(call, error, "--scope must be view, control or assist");
    }
    if (tunnel.private && !tunnel.takes_control) {
        return hd_call_misuse(call, error, "--private needs --scope assist");
    }
    g_autoptr(HdCaller) caller =
        hd_call_int(call, "port", 0, UINT16_MAX, &port, error) ? hd_caller_new(call, error) : NULL;
    g_autofree char *id =
        caller ? hd_caller_find_desktop(caller, hd_call_argument(call, 0), error) : NULL;
    if (!id) {
        return false;
    }
    g_autofree char *urls_path = g_strdup_printf("/v1/desktops/%s/urls", id);
    g_autofree char *holder = g_utf8_make_valid(g_get_user_name(), -1);
    g_autoptr(json_t) wish = json_pack("{s:s, s:i, s:s}", "scope", scope, "expires_in",
                                       URL_LIFETIME_S, "holder", holder);
    tunnel.caller = caller;
    tunnel.urls_path = urls_path;
    tunnel.wish = wish;
    /* So that a key which may not do this fails now, and not at the first viewer. */
    g_autoptr(json_t) trial = sign_urls(&tunnel, error);
    g_autofree char *address = g_strdup_printf("127.0.0.1:%d", (int)port);
    HdListener *listener = trial ? hd_listener_new(address, on_accepted, &tunnel, error) : NULL;
    if (!listener || !(tunnel.dialer = hd_dialer_new(hd_trust_authorities(call), error))) {
        g_clear_pointer(&listener, hd_listener_free);
        return false;
    }
    printf("listening on vnc://127.0.0.1:%d\n", hd_listener_port(listener));
    fflush(stdout);
    fprintf(stderr, "Run: vncviewer 127.0.0.1::%d\nCtrl-C ends the tunnel.\n",
            hd_listener_port(listener));
    for (;;) {
        g_main_context_iteration(NULL, TRUE);
    }
}

const HdCommand hd_commands_vnc[] = {
    {
        .name = "desktop vnc",
        .summary = "Open a desktop to a VNC viewer on this computer",
        .arguments = "DESKTOP",
        .details = "Listens on 127.0.0.1 until Ctrl-C. There is no password: programs of your own "
                   "user may connect, and those of other users are refused. With the scope assist, "
                   "a viewer has control while it is connected, and hands back when it leaves.",
        .options = HD_OPTIONS({"scope", "SCOPE", "view (the default), control or assist"},
                              {"port", "N", "5900 by default; 0 picks a free one"},
                              {"private", NULL, "Hide the screen from everyone else; for assist"}),
        .uses = HD_USES_HOME | HD_USES_ADDRESS,
        .examples = HD_STRINGS("hotdesk desktop vnc demo",
                               "hotdesk desktop vnc demo --scope assist --private --port 5901"),
        .run = run_tunnel,
    },
    {NULL},
};

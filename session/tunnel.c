#include "session/tunnel.h"

#include "desktop/guest/tcp.h"
#include "session/client.h"
#include "session/limits.h"

#include <sys/socket.h>
#include <unistd.h>

/* Its two tasks, and the pieces that are on their way. */
#define CLAIMED_BYTES (2 * HD_CLAIM_REQUEST_BYTES + 4 * HD_TCP_PIECE_BYTES)

/* Held by its opener, and by its task. */
struct HdTunnel {
    HdSession *session; /* which the client holds */
    HdClient *client;
    HdClaim claim;
    HdUse use;
    HdTcpLink link;
    HdTunnelFailed failed; /* NULL once it is closed */
    void *data;
};

/* A link that waits for its reader would be slow to notice. */
static bool check_machine(const HdTunnel *tunnel, GError **error) {
    return !tunnel->use.machine || tunnel->use.machine == hd_desktop_machine(tunnel->use.desktop) ||
           hd_fail(error, HD_ERROR_CANCELLED,
                   "the desktop was restored, suspended or stopped meanwhile");
}

static void on_failed(const GError *failure, void *data) {
    const HdTunnel *tunnel = data;
    if (tunnel->failed) {
        tunnel->failed(failure, tunnel->data);
    }
}

static void on_event(const json_t *event, void *data) {
    HdTunnel *tunnel = data;
    g_autoptr(GError) failure = NULL;
    if (!hd_session_permit(tunnel->session, hd_client_actor(tunnel->client), &failure) ||
        !check_machine(tunnel, &failure)) {
        hd_tcp_link_fail(&tunnel->link, failure);
    }
}

static void on_end(HdCloseCode code, const char *reason, void *data) {
    g_autoptr(GError) failure = g_error_new_literal(HD_ERROR,
                                                    code == HD_CLOSE_DELETED ? HD_ERROR_NOT_FOUND
                                                    : code == HD_CLOSE_MOVED ? HD_ERROR_UNAVAILABLE
                                                                             : HD_ERROR_URL_REVOKED,
                                                    reason);
    hd_tcp_link_fail(&((HdTunnel *)data)->link, failure);
}

static HD_WAITS void run(void *data) {
    HdTunnel *tunnel = data;
    g_autoptr(GError) failure = NULL;
    if (!hd_desktop_use(hd_session_desktop(tunnel->session), &tunnel->use, &failure)) {
        hd_tcp_link_fail(&tunnel->link, failure);
    } else if (tunnel->link.failed) {
        hd_tcp_link_carry(&tunnel->link, tunnel->use.machine);
    }
    hd_use_clear(&tunnel->use);
    hd_claim_clear(&tunnel->claim);
    hd_client_disconnect(tunnel->client);
    close(tunnel->link.fd);
    g_rc_box_release(tunnel);
}

HdTunnel *hd_tunnel_open(HdSession *session, const HdActor *actor, HdTunnelFailed failed,
                         void *data, int *fd, GError **error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0) {
        hd_error_set_errno(error, "cannot make a pair of sockets");
        return NULL;
    }
    HdTunnel *tunnel = g_rc_box_new(HdTunnel);
    *tunnel = (HdTunnel){session, .claim = hd_claim_begin(hd_session_shares(session), actor),
                         .link = {actor->url.port, ends[0], on_failed, tunnel}, failed, data};
    if (!hd_claim_add(&tunnel->claim, CLAIMED_BYTES, error) ||
        !hd_session_take_actions(session, actor, 1, error) ||
        !(tunnel->client = hd_client_new(session, actor, false,
                                         (HdClientCallbacks){on_event, on_end}, tunnel, error))) {
        hd_claim_clear(&tunnel->claim);
        close(ends[0]);
        close(ends[1]);
        g_rc_box_release(tunnel);
        return NULL;
    }
    *fd = ends[1];
    hd_task_start(run, g_rc_box_acquire(tunnel));
    return tunnel;
}

void hd_tunnel_close(HdTunnel *tunnel) {
    tunnel->failed = NULL;
    g_rc_box_release(tunnel);
}

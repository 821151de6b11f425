/* A VNC viewer is a client like any other. Its process only translates: each report is checked
 * against its scope and the present control here, as a message on `ws_url` would be. */
#include "api/sockets/vnc.h"

#include "api/sockets/vnc_process.h"
#include "api/transport/relay.h"
#include "desktop/host/process.h"
#include "session/audit.h"
#include "session/client.h"

#include <errno.h>
#include <sys/socket.h>

#define GREETING "RFB "

enum {
    MAX_BATCH = 256,
    MAX_KEYSYM = 0x1fffffff,
    /* How long the process of a viewer that has left may take to report its last input. */
    LAST_INPUT_MS = 30000,
    CLOSE_PROTOCOL_ERROR = 1002,
    CLOSE_CANNOT_GO_ON = 1011,
};

typedef struct {
    HdSession *session;
    HdActor actor;
    bool resumes;
    HdSocket *socket; /* NULL until it opens, and once it is closing */
    HdRelay *relay;
    HdClient *client;
    HdVncProcess process;
    size_t greeted_bytes;
    bool is_queueing;    /* a task has been started that has no place in the queue yet */
    HdCondition changed; /* that, or the process has gone */
} Viewer;

/* Either keys and pointer, or a text for the clipboard. */
typedef struct {
    Viewer *viewer;
    char *text;
    size_t count;
    HdRawEvent events[MAX_BATCH];
} Input;

static void viewer_clear(void *data) {
    Viewer *viewer = data;
    g_clear_pointer(&viewer->client, hd_client_unref);
    hd_session_remove_vnc_viewer(viewer->session, &viewer->actor);
    hd_session_unref(viewer->session);
}

static void close_socket(Viewer *viewer, int code, const char *reason) {
    if (viewer->socket) {
        hd_socket_close(g_steal_pointer(&viewer->socket), code, reason);
    }
}

static void renew_limits(const Viewer *viewer) {
    if (viewer->socket) {
        hd_socket_set_limits(viewer->socket,
                             (HdSocketLimits){.silence_ms = hd_client_silence_ms(viewer->client)});
    }
}

/* RFB has no way to say that input was refused. */
static HD_WAITS void deliver(void *data) {
    g_autofree Input *input = data;
    g_autofree char *text = input->text;
    Viewer *viewer = input->viewer;
    viewer->is_queueing = false;
    hd_condition_notify(&viewer->changed);
    if (text) {
        hd_client_end_raw_batch(viewer->client);
        hd_client_set_clipboard(viewer->client, text, NULL);
    } else {
        hd_client_send_raw(viewer->client, input->events, input->count, NULL);
    }
    renew_limits(viewer);
    g_rc_box_release_full(viewer, viewer_clear);
}

/* In a task of its own, so that pictures go on while input waits its turn. Empties `input`. */
static HD_WAITS void queue_input(Input *input) {
    Viewer *viewer = input->viewer;
    g_autoptr(GError) refusal = NULL;
    if ((input->text || input->count) && hd_client_may_act(viewer->client, &refusal)) {
        hd_client_await_raw_room(viewer->client, input->count);
        g_rc_box_acquire(viewer);
        hd_task_start(deliver, g_memdup2(input, sizeof *input));
        input->text = NULL;
        for (viewer->is_queueing = true; viewer->is_queueing;) {
            hd_condition_wait(&viewer->changed, HD_NO_DEADLINE);
        }
    } else if (refusal) {
        hd_session_audit_refused_input(viewer->session, &viewer->actor, refusal);
    }
    g_clear_pointer(&input->text, g_free);
    input->count = 0;
}

static HD_WAITS bool receive(const Viewer *viewer, void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        int fd = viewer->process.service_fd;
        ssize_t count = recv(fd, (char *)data + done, size - done, MSG_DONTWAIT);
        if (count > 0) {
            done += (size_t)count;
        } else if (count == 0 || errno != EAGAIN) {
            return false;
        } else {
            hd_task_wait_fd(fd, G_IO_IN, HD_NO_DEADLINE);
        }
    }
    return true;
}

/* RFB's own text is Latin-1. Its extension for UTF-8 ends lines with CR LF. */
static HD_WAITS char *receive_text(const Viewer *viewer, const HdRfbReport *report) {
    if (report->value > HD_RFB_CLIPBOARD_MAX_BYTES) {
        return NULL;
    }
    g_autofree char *bytes = g_malloc0((size_t)report->value + 1);
    if (!receive(viewer, bytes, report->value)) {
        return NULL;
    }
    if (report->kind == HD_RFB_LATIN1) {
        return g_convert(bytes, -1, "UTF-8", "ISO-8859-1", NULL, NULL, NULL);
    }
    g_autofree char *text = g_utf8_make_valid(bytes, -1);
    char *end = text;
    for (const char *next = text; *next; next++) {
        if (next[0] != '\r' || next[1] != '\n') {
            *end++ = *next;
        }
    }
    return g_strndup(text, (size_t)(end - text));
}

static HD_WAITS bool obey(const Viewer *viewer, const HdRfbReport *report, Input *input) {
    switch (report->kind) {
    case HD_RFB_WANT:
        hd_rfb_feed_want(viewer->process.feed, report->value != 0);
        return true;
    case HD_RFB_KEY:
        if (report->value > 0 && report->value <= MAX_KEYSYM) {
            input->events[input->count++] = (HdRawEvent){report->value, report->x != 0};
        }
        return true;
    case HD_RFB_POINTER:
        input->events[input->count++] =
            (HdRawEvent){.point = {report->x, report->y}, .mask = report->value & UINT8_MAX};
        return true;
    case HD_RFB_LATIN1:
    case HD_RFB_UTF8:
        queue_input(input);
        input->text = receive_text(viewer, report);
        return input->text != NULL;
    default:
        return false;
    }
}

static bool has_report(const Viewer *viewer) {
    char first = 0;
    return recv(viewer->process.service_fd, &first, 1, MSG_DONTWAIT | MSG_PEEK) > 0;
}

/* Waiting before each batch gives the loop to the others, however fast reports come. */
static HD_WAITS void obey_all(Viewer *viewer) {
    Input input = {viewer};
    for (bool ok = true; ok; queue_input(&input)) {
        hd_task_wait_fd(viewer->process.service_fd, G_IO_IN, HD_NO_DEADLINE);
        int count = 0;
        do {
            HdRfbReport report;
            ok = receive(viewer, &report, sizeof report) && obey(viewer, &report, &input);
        } while (ok && !input.text && ++count < MAX_BATCH && has_report(viewer));
    }
}

static void on_event(const json_t *event, void *data) {
    const Viewer *viewer = data;
    if (viewer->process.feed) {
        hd_rfb_feed_set_hidden(
            viewer->process.feed,
            !hd_session_may_see(viewer->session, hd_client_actor(viewer->client), NULL));
    }
}

static void on_end(HdCloseCode code, const char *reason, void *data) {
    Viewer *viewer = data;
    close_socket(viewer, (int)code, reason);
    hd_process_kill(viewer->process.process_fd);
}

static HD_WAITS void run(void *data) {
    Viewer *viewer = data;
    g_autoptr(GError) failure = NULL;
    HdClient *client = NULL;
    if (hd_vnc_process_start(&viewer->process, hd_session_desktop(viewer->session), &failure) &&
        viewer->socket) {
        client = hd_client_new(viewer->session, &viewer->actor, viewer->resumes,
                               (HdClientCallbacks){on_event, on_end}, viewer, &failure);
    }
    if (client) {
        viewer->client = hd_client_ref(client);
        viewer->relay =
            hd_relay_new(viewer->socket, g_steal_fd(&viewer->process.viewer_fd), NULL, NULL);
        on_event(NULL, viewer);
        renew_limits(viewer);
        obey_all(viewer);
        hd_client_disconnect(client);
    } else if (failure) {
        close_socket(viewer, HD_CLOSE_TRY_AGAIN, failure->message);
    }
    g_autofree char *words = hd_vnc_process_finish(&viewer->process);
    hd_condition_notify(&viewer->changed);
    close_socket(viewer, *words ? CLOSE_CANNOT_GO_ON : CLOSE_PROTOCOL_ERROR,
                 *words ? words : "the viewer broke the rules of RFB, or sent too much at once");
    g_rc_box_release_full(viewer, viewer_clear);
}

static void on_opened(HdSocket *socket, void *context) {
    Viewer *viewer = context;
    viewer->socket = socket;
    hd_task_start(run, g_rc_box_acquire(viewer));
}

/* libvncserver would take anything else for a WebSocket or TLS of its own. Through a tunnel, that
 * would let any web page in. */
static bool check_greeting(Viewer *viewer, GBytes *message) {
    size_t size = MIN(g_bytes_get_size(message), strlen(GREETING) - viewer->greeted_bytes);
    bool ok = memcmp(g_bytes_get_data(message, NULL), &GREETING[viewer->greeted_bytes], size) == 0;
    viewer->greeted_bytes += size;
    return ok;
}

static void on_message(HdSocket *socket, HdMessageKind kind, GBytes *message, void *context) {
    Viewer *viewer = context;
    if (g_bytes_get_size(message) == 0) {
        return;
    }
    if (kind == HD_MESSAGE_BINARY && viewer->relay && check_greeting(viewer, message)) {
        hd_relay_on_message(viewer->relay, message);
    } else {
        close_socket(viewer, CLOSE_PROTOCOL_ERROR,
                     "this URL speaks RFB in binary messages, and the server speaks first");
    }
}

static void on_drained(HdSocket *socket, void *context) {
    const Viewer *viewer = context;
    if (viewer->relay) {
        hd_relay_on_drained(viewer->relay);
    }
}

static HD_WAITS void end_process_soon(void *data) {
    Viewer *viewer = data;
    int64_t deadline_us = hd_deadline_after_ms(LAST_INPUT_MS);
    while (viewer->process.process_fd >= 0 && hd_condition_wait(&viewer->changed, deadline_us)) {
    }
    hd_process_kill(viewer->process.process_fd);
    g_rc_box_release_full(viewer, viewer_clear);
}

/* The process reports what is left of the viewer's input, finds the end of it, and exits. */
static void on_closed(void *context) {
    Viewer *viewer = context;
    viewer->socket = NULL;
    g_clear_pointer(&viewer->relay, hd_relay_free);
    hd_task_start(end_process_soon, viewer);
}

bool hd_vnc_accept(HdSession *session, const HdActor *actor, bool resumes, HdUpgrade *upgrade,
                   GError **error) {
    static const HdSocketHandlers handlers = {on_opened, on_message, on_drained, on_closed};
    Viewer *viewer = g_rc_box_new(Viewer);
    *viewer = (Viewer){session, *actor, resumes, .process.process_fd = -1};
    if (!hd_session_authorize(session, actor, HD_OPERATION_STREAM, error) ||
        !hd_session_add_vnc_viewer(session, actor, error)) {
        g_rc_box_release(viewer);
        return false;
    }
    hd_session_ref(session);
    *upgrade = (HdUpgrade){&handlers, viewer};
    return true;
}

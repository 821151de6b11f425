#include "guest/daemon/port.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#define MAX_LINE_BYTES (8 << 20)
#define OPEN_RETRY_US 100000

struct HdPort {
    int fd;
    /* A port without a host polls as hung up for as long as that lasts, so watch its edges. */
    int edges_fd;
    uint32_t watched;
    char input[65536];
    size_t input_start;
    size_t input_end;
    GString *line;
    bool line_too_long;
    json_t *incomplete;   /* a request whose payload is arriving in `line` */
    size_t awaited_bytes; /* of that payload and its newline */
    GString *output;
    size_t sent_bytes;
};

static int open_when_present(const char *name) {
    guint64 number = 0;
    if (g_ascii_string_to_unsigned(name, 10, 0, INT_MAX, &number, NULL)) {
        return (int)number;
    }
    int fd;
    while ((fd = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0 && errno == ENOENT) {
        g_usleep(OPEN_RETRY_US);
    }
    return fd;
}

HdPort *hd_port_open(const char *name, GError **error) {
    int edges_fd = epoll_create1(EPOLL_CLOEXEC);
    int fd = open_when_present(name);
    struct epoll_event interest = {.events = EPOLLIN | EPOLLET};
    if (fd < 0 || fcntl(fd, F_SETFL, O_NONBLOCK) != 0 ||
        epoll_ctl(edges_fd, EPOLL_CTL_ADD, fd, &interest) != 0) {
        hd_fail(error, "cannot open %s: %s", name, g_strerror(errno));
        close(edges_fd);
        return NULL;
    }
    HdPort *port = g_new0(HdPort, 1);
    port->fd = fd;
    port->edges_fd = edges_fd;
    port->watched = EPOLLIN;
    port->line = g_string_new(NULL);
    port->output = g_string_new("\n"); /* ends a line that an earlier process left unfinished */
    return port;
}

/* Gives the memory of a long line back, since it would be part of every later snapshot. */
static void empty(GString **text) {
    g_string_free(*text, TRUE);
    *text = g_string_new(NULL);
}

/* Call this before trying the port, so that an edge that comes after the attempt is kept. */
static void take_edge(HdPort *port) {
    struct epoll_event edge;
    epoll_wait(port->edges_fd, &edge, 1, 0);
}

static void watch(HdPort *port, uint32_t events) {
    if (port->watched != events) {
        struct epoll_event interest = {.events = events | EPOLLET};
        epoll_ctl(port->edges_fd, EPOLL_CTL_MOD, port->fd, &interest);
        port->watched = events;
    }
}

/* False while some output has to wait. Nothing is dropped because the host seems to be away: the
 * first request of a new host can overtake the news that it has come. */
static bool flush(HdPort *port) {
    while (port->sent_bytes < port->output->len) {
        ssize_t count = write(port->fd, port->output->str + port->sent_bytes,
                              port->output->len - port->sent_bytes);
        if (count < 0 && errno == EAGAIN) {
            watch(port, EPOLLOUT);
            return false;
        }
        if (count <= 0) {
            break;
        }
        port->sent_bytes += count;
    }
    watch(port, EPOLLIN);
    empty(&port->output);
    port->sent_bytes = 0;
    return true;
}

static bool fill(HdPort *port) {
    ssize_t count = read(port->fd, port->input, sizeof port->input);
    port->input_start = 0;
    port->input_end = MAX(count, 0);
    return count > 0;
}

/* Moves input to the line. True if that completed it. */
static bool extend_line(HdPort *port) {
    const char *start = port->input + port->input_start;
    size_t available = port->input_end - port->input_start;
    const char *newline = memchr(start, '\n', available);
    size_t length = newline ? (size_t)(newline - start) : available;
    port->line_too_long |= port->line->len + length > MAX_LINE_BYTES;
    if (!port->line_too_long) {
        g_string_append_len(port->line, start, (gssize)length);
    }
    port->input_start += length + (newline != NULL);
    return newline != NULL;
}

static json_t *take_line(HdPort *port) {
    if (!extend_line(port)) {
        return NULL;
    }
    g_autoptr(json_t) request =
        port->line_too_long ? NULL
                            : json_loadb(port->line->str, port->line->len, JSON_ALLOW_NUL, NULL);
    empty(&port->line);
    port->line_too_long = false;
    json_int_t bytes = json_integer_value(json_object_get(request, "bytes"));
    if (!json_is_integer(json_object_get(request, "id"))) {
        return NULL;
    }
    if (bytes > 0 && bytes <= HD_PORT_MAX_PAYLOAD_BYTES) {
        port->incomplete = g_steal_pointer(&request);
        port->awaited_bytes = bytes + 1;
    }
    return g_steal_pointer(&request);
}

/* A payload that was cut ends in a new host's filler, and not in a newline. */
static json_t *take_payload(HdPort *port) {
    size_t count = MIN(port->input_end - port->input_start, port->awaited_bytes);
    g_string_append_len(port->line, port->input + port->input_start, (gssize)count);
    port->input_start += count;
    port->awaited_bytes -= count;
    if (port->awaited_bytes > 0) {
        return NULL;
    }
    g_autoptr(json_t) request = g_steal_pointer(&port->incomplete);
    size_t size = port->line->len - 1;
    bool is_whole = port->line->str[size] == '\n';
    json_object_set_new(request, "payload", json_stringn_nocheck(port->line->str, size));
    empty(&port->line);
    return is_whole ? g_steal_pointer(&request) : NULL;
}

json_t *hd_port_receive(HdPort *port) {
    take_edge(port);
    json_t *request = NULL;
    if (flush(port)) {
        while (!request && (port->input_start < port->input_end || fill(port))) {
            request = port->incomplete ? take_payload(port) : take_line(port);
        }
    }
    return request;
}

static int append_output(const char *text, size_t length, void *output) {
    g_string_append_len(output, text, (gssize)length);
    return 0;
}

void hd_port_send(HdPort *port, json_t *message) {
    g_autoptr(json_t) payload = json_incref(json_object_get(message, "payload"));
    size_t size = json_string_length(payload);
    if (payload) {
        json_object_del(message, "payload");
        json_object_set_new(message, "bytes", json_integer((json_int_t)size));
    }
    json_dump_callback(message, append_output, port->output, JSON_COMPACT);
    if (port->output->len >= MAX_LINE_BYTES) {
        g_string_printf(port->output,
                        "{\"id\":%" JSON_INTEGER_FORMAT
                        ",\"error\":\"the reply is longer than the limit of %d bytes\"}",
                        json_integer_value(json_object_get(message, "id")), MAX_LINE_BYTES);
    }
    g_string_append_c(port->output, '\n');
    if (size > 0) {
        g_string_append_len(port->output, json_string_value(payload), (gssize)size);
        g_string_append_c(port->output, '\n');
    }
}

void hd_port_send_line(HdPort *port, const char *text) {
    g_string_append_c(g_string_append(port->output, text), '\n');
}

bool hd_port_is_sending(const HdPort *port) {
    return port->output->len > 0;
}

void hd_port_reply(HdPort *port, json_t *reply, const GError *error) {
    g_autofree char *words = error ? g_utf8_make_valid(error->message, -1) : NULL;
    g_autoptr(json_t) failure =
        error ? json_pack("{sOss}", "id", json_object_get(reply, "id"), "error", words) : NULL;
    hd_port_send(port, error ? failure : reply);
}

int hd_port_wake_fd(const HdPort *port) {
    return port->edges_fd;
}

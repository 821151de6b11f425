#include "api/transport/relay.h"

#include "common/file.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/socket.h>

enum {
    READ_BYTES = 128 * 1024
};

struct HdRelay {
    HdSocket *socket;
    int fd;
    void (*ended)(void *data);
    void *data;
    bool has_ended;
    bool ends_writing;
    guint reader;
    guint writer;
    GByteArray *unwritten;
};

static gboolean on_readable(int fd, GIOCondition condition, void *data) {
    HdRelay *relay = data;
    g_autofree char *buffer = g_malloc(READ_BYTES);
    ssize_t count = recv(fd, buffer, READ_BYTES, MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN) {
        return G_SOURCE_CONTINUE;
    }
    if (count > 0) {
        g_autoptr(GBytes) message = g_bytes_new_take(g_steal_pointer(&buffer), (size_t)count);
        hd_socket_send(relay->socket, HD_MESSAGE_BINARY, message);
        if (hd_socket_queued_bytes(relay->socket) == 0) {
            return G_SOURCE_CONTINUE;
        }
    }
    relay->reader = 0;
    relay->has_ended = count <= 0;
    if (relay->has_ended && relay->ended) {
        relay->ended(relay->data);
    }
    return G_SOURCE_REMOVE;
}

void hd_relay_on_drained(HdRelay *relay) {
    if (!relay->reader && !relay->has_ended) {
        relay->reader = g_unix_fd_add(relay->fd, G_IO_IN, on_readable, relay);
    }
}

/* True if some is left. What a broken socket cannot take is dropped: reading finds its end. */
static bool write_some(HdRelay *relay) {
    GByteArray *bytes = relay->unwritten;
    ssize_t count = send(relay->fd, bytes->data, bytes->len, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0 || errno != EAGAIN) {
        g_byte_array_remove_range(bytes, 0, count >= 0 ? (guint)count : bytes->len);
    }
    if (bytes->len == 0 && relay->ends_writing) {
        shutdown(relay->fd, SHUT_WR);
    }
    hd_socket_pause_reading(relay->socket, bytes->len > 0);
    return bytes->len > 0;
}

static gboolean on_writable(int fd, GIOCondition condition, void *data) {
    HdRelay *relay = data;
    if (write_some(relay)) {
        return G_SOURCE_CONTINUE;
    }
    relay->writer = 0;
    return G_SOURCE_REMOVE;
}

void hd_relay_on_message(HdRelay *relay, GBytes *message) {
    g_byte_array_append(relay->unwritten, g_bytes_get_data(message, NULL),
                        (guint)g_bytes_get_size(message));
    if (!relay->writer && write_some(relay)) {
        relay->writer = g_unix_fd_add(relay->fd, G_IO_OUT, on_writable, relay);
    }
}

void hd_relay_end_writing(HdRelay *relay) {
    relay->ends_writing = true;
    if (!relay->writer) {
        write_some(relay);
    }
}

HdRelay *hd_relay_new(HdSocket *socket, int fd, void (*ended)(void *data), void *data) {
    HdRelay *relay = g_new(HdRelay, 1);
    *relay = (HdRelay){socket, fd, ended, data, .unwritten = g_byte_array_new()};
    hd_relay_on_drained(relay);
    return relay;
}

void hd_relay_free(HdRelay *relay) {
    g_clear_handle_id(&relay->reader, g_source_remove);
    g_clear_handle_id(&relay->writer, g_source_remove);
    hd_fd_close(&relay->fd);
    g_byte_array_unref(relay->unwritten);
    g_free(relay);
}

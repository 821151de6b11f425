#include "guest/elements/link.h"

#include <dbus/dbus.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAX_MESSAGE_BYTES (16 << 20)

struct HdLink {
    int fd;
    uint32_t serial;
    bool is_admitted;
    GString *outgoing, *incoming;
    GHashTable *answers; /* of Kept, by serial */
};

typedef struct {
    HdAnswer answer;
    char message[];
} Kept;

/* The calls may follow the greeting at once. */
static GString *greeting(void) {
    GString *bytes = g_string_new_len("\0AUTH EXTERNAL ", sizeof "AUTH EXTERNAL ");
    g_autofree char *user = g_strdup_printf("%u", geteuid());
    for (const char *digit = user; *digit; digit++) {
        g_string_append_printf(bytes, "%x", *digit);
    }
    return g_string_append(bytes, "\r\nBEGIN\r\n");
}

HdLink *hd_link_open(const char *address) {
    DBusConnection *connection =
        g_str_has_prefix(address, "unix:") ? dbus_connection_open_private(address, NULL) : NULL;
    if (!connection) {
        return NULL;
    }
    int fd = -1;
    dbus_connection_get_socket(connection, &fd);
    HdLink *link = g_new(HdLink, 1);
    *link = (HdLink){fcntl(fd, F_DUPFD_CLOEXEC, 0), .outgoing = greeting(), g_string_new(NULL),
                     g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    dbus_connection_close(connection);
    dbus_connection_unref(connection);
    return link;
}

void hd_link_free(HdLink *link) {
    close(link->fd);
    g_string_free(link->outgoing, TRUE);
    g_string_free(link->incoming, TRUE);
    g_hash_table_unref(link->answers);
    g_free(link);
}

uint32_t hd_link_call(HdLink *link, const HdCall *call, int first_type, va_list arguments) {
    link->serial = link->serial % UINT32_MAX + 1;
    hd_message_append_call(link->outgoing, link->serial, call, first_type, arguments);
    return link->serial;
}

static bool take_messages(HdLink *link) {
    GString *bytes = link->incoming;
    size_t at = 0, size = 0;
    if (!link->is_admitted) {
        const char *end = memchr(bytes->str, '\n', bytes->len);
        link->is_admitted = end && g_str_has_prefix(bytes->str, "OK ");
        if (!link->is_admitted) {
            return !end && bytes->len < MAX_MESSAGE_BYTES;
        }
        at = (size_t)(end + 1 - bytes->str);
    }
    for (; bytes->len - at >= HD_MESSAGE_START_BYTES &&
           (size = hd_message_size(bytes->str + at)) <= bytes->len - at;
         at += size) {
        Kept *kept = g_malloc(sizeof *kept + size);
        kept->answer = hd_message_read(memcpy(kept->message, bytes->str + at, size));
        if (hd_link_answer(link, kept->answer.serial)) {
            g_free(kept); /* the first may have been lent out */
        } else {
            g_hash_table_insert(link->answers, GUINT_TO_POINTER(kept->answer.serial), kept);
        }
    }
    g_string_erase(bytes, 0, (gssize)at);
    return size <= MAX_MESSAGE_BYTES;
}

bool hd_link_exchange(HdLink *link, int timeout_ms) {
    GString *outgoing = link->outgoing;
    ssize_t count = outgoing->len
                        ? send(link->fd, outgoing->str, outgoing->len, MSG_NOSIGNAL | MSG_DONTWAIT)
                        : 0;
    if (count < 0 && errno != EAGAIN) {
        return false;
    }
    g_string_erase(outgoing, 0, MAX(count, 0));
    poll(&(struct pollfd){link->fd, POLLIN | (outgoing->len ? POLLOUT : 0)}, 1, timeout_ms);
    char piece[16384];
    count = recv(link->fd, piece, sizeof piece, MSG_DONTWAIT);
    if (count <= 0) {
        return count < 0 && errno == EAGAIN;
    }
    g_string_append_len(link->incoming, piece, count);
    return take_messages(link);
}

const HdAnswer *hd_link_answer(const HdLink *link, uint32_t serial) {
    const Kept *kept = g_hash_table_lookup(link->answers, GUINT_TO_POINTER(serial));
    return kept ? &kept->answer : NULL;
}

void hd_link_forget(HdLink *link) {
    g_hash_table_remove_all(link->answers);
}

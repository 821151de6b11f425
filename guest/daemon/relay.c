#include "guest/daemon/relay.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define MAX_REPLY_BYTES (8 << 20)

static void drop(HdRelay *relay) {
    if (relay->fd >= 0) {
        close(relay->fd);
        g_string_free(relay->reply, TRUE);
    }
    *relay = (HdRelay){-1};
}

bool hd_relay_send(HdRelay *relay, const json_t *request, GError **error) {
    drop(relay);
    struct sockaddr_un address = hd_relay_address();
    g_autofree char *text = json_dumps(request, JSON_COMPACT);
    ssize_t size = text ? (ssize_t)strlen(text) : 0;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        send(fd, text, size, 0) != size || shutdown(fd, SHUT_WR) != 0) {
        hd_fail(error, "hotdesk-elements takes no request: %s", g_strerror(errno));
        close(fd);
        return false;
    }
    *relay = (HdRelay){fd, json_integer_value(json_object_get(request, "id")), g_string_new(NULL)};
    return true;
}

char *hd_relay_receive(HdRelay *relay) {
    if (relay->fd < 0) {
        return NULL;
    }
    char piece[65536];
    GString *reply = relay->reply;
    ssize_t count = 0;
    while (reply->len < MAX_REPLY_BYTES && (count = read(relay->fd, piece, sizeof piece)) > 0) {
        g_string_append_len(reply, piece, count);
    }
    if (count < 0 && errno == EAGAIN) {
        return NULL;
    }
    char *line =
        count == 0 && g_str_has_suffix(reply->str, "}")
            ? g_strdup(reply->str)
            : g_strdup_printf("{\"id\":%" JSON_INTEGER_FORMAT ",\"error\":\"%s\"}", relay->id,
                              count > 0 ? "the elements hold more than 8 MiB of text"
                                        : "hotdesk-elements ended before it replied");
    drop(relay);
    return line;
}

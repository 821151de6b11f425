#include "flows/message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

static HD_WAITS bool transfer(int fd, GIOCondition way, void *data, size_t size, GError **error) {
    for (char *at = data; size > 0;) {
        ssize_t count = way == G_IO_IN ? recv(fd, at, size, 0) : send(fd, at, size, MSG_NOSIGNAL);
        if (count > 0) {
            at += count;
            size -= (size_t)count;
        } else if (count < 0 && errno == EAGAIN) {
            hd_task_wait_fd(fd, way, HD_NO_DEADLINE);
        } else if (count == 0 || errno != EINTR) {
            return hd_fail(error, HD_ERROR_UNAVAILABLE, "the other process has gone");
        }
    }
    return true;
}

static bool check_sizes(const uint64_t sizes[2], GError **error) {
    return MAX(sizes[0], sizes[1]) <= HD_MESSAGE_MAX_BYTES ||
           hd_fail(error, HD_ERROR_TOO_LARGE, "a job's row or file has at most 64 MiB");
}

HD_WAITS bool hd_message_send(int fd, HdMessage message, GError **error) {
    g_autofree char *text = hd_json_dump(message.fields);
    gsize size = 0;
    const void *content = message.content ? g_bytes_get_data(message.content, &size) : NULL;
    uint64_t sizes[] = {strlen(text), size};
    return check_sizes(sizes, error) && transfer(fd, G_IO_OUT, sizes, sizeof sizes, error) &&
           transfer(fd, G_IO_OUT, text, sizes[0], error) &&
           transfer(fd, G_IO_OUT, (void *)content, size, error);
}

static HD_WAITS GBytes *receive_part(int fd, size_t size, GError **error) {
    g_autofree char *data = g_malloc0(size + 1);
    return transfer(fd, G_IO_IN, data, size, error) ? g_bytes_new_take(g_steal_pointer(&data), size)
                                                    : NULL;
}

HD_WAITS bool hd_message_receive(int fd, HdMessage *message, GError **error) {
    uint64_t sizes[2];
    if (!transfer(fd, G_IO_IN, sizes, sizeof sizes, error) || !check_sizes(sizes, error)) {
        return false;
    }
    g_autoptr(GBytes) text = receive_part(fd, sizes[0], error);
    return text && (message->content = receive_part(fd, sizes[1], error)) &&
           (message->fields = hd_json_parse(g_bytes_get_data(text, NULL), sizes[0], error));
}

void hd_message_clear(HdMessage *message) {
    g_clear_pointer(&message->fields, json_decref);
    g_clear_pointer(&message->content, g_bytes_unref);
}

#include "guest/data/input.h"

#include "guest/data/reply.h"

#include <errno.h>
#include <glib-unix.h>

#define MAX_WAITING_BYTES (4 << 20)

static void drop_waiting(HdInput *input) {
    g_clear_handle_id(&input->watch, g_source_remove);
    g_clear_pointer(&input->waiting, g_byte_array_unref);
    input->written_bytes = 0;
}

void hd_input_close(HdInput *input) {
    drop_waiting(input);
    if (input->fd >= 0) {
        close(input->fd);
    }
    input->fd = -1;
}

static gboolean on_writable(int fd, GIOCondition condition, void *data) {
    HdInput *input = data;
    ssize_t count = write(fd, input->waiting->data + input->written_bytes,
                          input->waiting->len - input->written_bytes);
    bool has_failed = count < 0 && (errno != EAGAIN || (condition & G_IO_HUP));
    input->written_bytes += MAX(count, 0);
    bool is_done = input->written_bytes == input->waiting->len;
    if (has_failed || (is_done && input->closes)) {
        hd_input_close(input);
    } else if (is_done) {
        drop_waiting(input);
    }
    return G_SOURCE_CONTINUE;
}

bool hd_input_add(HdInput *input, const void *bytes, size_t size, bool closes, GError **error) {
    if (input->fd < 0 || input->closes) {
        return size == 0 || hd_refuse(error, HD_REFUSAL_CONFLICT, "the process's input is closed");
    }
    if (!input->waiting) {
        input->waiting = g_byte_array_new();
        input->watch = g_unix_fd_add(input->fd, G_IO_OUT, on_writable, input);
    }
    g_byte_array_remove_range(input->waiting, 0, input->written_bytes);
    input->written_bytes = 0;
    if (input->waiting->len + size > MAX_WAITING_BYTES) {
        return hd_refuse(error, HD_REFUSAL_CONFLICT,
                         "the process has not yet read %u bytes of input, and 4 MiB may wait",
                         input->waiting->len);
    }
    g_byte_array_append(input->waiting, bytes, size);
    input->closes = closes;
    return true;
}

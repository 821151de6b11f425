#include "guest/data/output.h"

#include <errno.h>
#include <glib-unix.h>

enum {
    READ_BYTES = 65536,
    /* Old output goes in large steps, since the rest has to be moved. */
    SLACK_BYTES = 256 << 10,
    READER_PATIENCE_MS = 5000,
    MAX_PIPE_BYTES = 1 << 20,
};

static char piece[READ_BYTES];

static void watch(HdOutput *output);

int64_t hd_output_end(const HdOutput *output) {
    return output->start + (int64_t)output->kept->len;
}

/* A terminal ends with EIO. */
static bool has_ended(ssize_t count) {
    return count == 0 || (count < 0 && errno != EAGAIN);
}

/* Reads once, and returns how many bytes came. */
static size_t read_piece(HdOutput *output) {
    ssize_t count = read(output->fd, piece, sizeof piece);
    if (has_ended(count)) {
        g_clear_handle_id(&output->source, g_source_remove);
        close(output->fd);
        output->fd = -1;
    }
    size_t size = MAX(count, 0);
    size_t room = output->head_bytes ? output->head_bytes - output->kept->len : size;
    g_string_append_len(output->kept, piece, (gssize)MIN(size, room));
    output->truncated |= size > room;
    return size;
}

static bool make_room(HdOutput *output) {
    int64_t excess = (int64_t)output->kept->len - HD_OUTPUT_TAIL_BYTES;
    if (output->head_bytes || excess < SLACK_BYTES) {
        return true;
    }
    if (g_get_monotonic_time() < output->reader_due_us &&
        output->start + excess > output->reader_offset) {
        excess = output->reader_offset - output->start;
    }
    if (excess > 0) {
        g_string_erase(output->kept, 0, excess);
        output->start += excess;
    }
    return excess > 0;
}

static gboolean on_stall_over(void *data) {
    watch(data);
    return G_SOURCE_REMOVE;
}

static gboolean on_readable(int fd, GIOCondition condition, void *data) {
    HdOutput *output = data;
    if (!make_room(output)) {
        output->is_stalled = true;
        output->source = g_timeout_add(READER_PATIENCE_MS, on_stall_over, output);
        return G_SOURCE_REMOVE;
    }
    if (read_piece(output) > 0) {
        output->on_output(output->data);
    }
    return G_SOURCE_CONTINUE;
}

static void watch(HdOutput *output) {
    output->is_stalled = false;
    output->source = output->fd < 0 ? 0 : g_unix_fd_add(output->fd, G_IO_IN, on_readable, output);
}

void hd_output_start(HdOutput *output) {
    output->kept = g_string_new(NULL);
    output->reader_due_us = hd_deadline_us(READER_PATIENCE_MS);
    watch(output);
}

int64_t hd_output_copy(HdOutput *output, int64_t offset, size_t max_bytes, GString *text) {
    offset = MAX(offset, output->start);
    size_t size = MIN((size_t)(hd_output_end(output) - offset), max_bytes);
    g_string_append_len(text, output->kept->str + (offset - output->start), (gssize)size);
    output->reader_offset = offset;
    output->reader_due_us = hd_deadline_us(READER_PATIENCE_MS);
    if (output->is_stalled) {
        g_source_remove(output->source);
        watch(output);
    }
    return offset;
}

/* So that those who still hold the pipe get no SIGPIPE. */
static gboolean discard(int fd, GIOCondition condition, void *data) {
    if (has_ended(read(fd, piece, sizeof piece))) {
        close(fd);
        return G_SOURCE_REMOVE;
    }
    return G_SOURCE_CONTINUE;
}

void hd_output_finish(HdOutput *output) {
    g_clear_handle_id(&output->source, g_source_remove);
    output->is_stalled = false;
    /* No more than a pipe can hold, as a child may write for ever. */
    for (size_t total = 0, size = 1; output->fd >= 0 && size > 0 && total < MAX_PIPE_BYTES;) {
        size = read_piece(output);
        total += size;
    }
    if (output->fd >= 0) {
        g_unix_fd_add(output->fd, G_IO_IN, discard, NULL);
    }
    output->fd = -1;
}

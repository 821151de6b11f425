#include "desktop/machine/channel.h"

#include "common/json_shape.h"
#include "common/task.h"
#include "desktop/host/socket.h"

#include <glib-unix.h>
#include <sodium.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

enum {
    READ_BYTES = 65536,
    SLOW_FRAME_BYTES = 2048,
    SLOW_US_PER_BYTE = 1000,
    SLOW_MAX_EXTRA_BYTES = 1 << 20, /* so a guest cannot keep a call waiting for ever */
    /* A longer line would hold up the loop. It is more than one read, so a read ends at most one.
     */
    MAX_ON_LOOP_BYTES = 2 * READ_BYTES,
};

struct HdChannelCall {
    HdChannel *channel;
    json_int_t id;
    int64_t timeout_ms;
    int64_t deadline_us;
    int64_t began_at_bytes;
    json_t *reply;
    bool interrupted;
    HdCondition answered;
};

/* Held by its owner, and by the task that parses a long line. */
struct HdChannel {
    int fd;
    const HdChannelPeer *peer;
    HdChannelEvent on_event;
    void *data;
    guint watch; /* 0 while a long line is parsed, and once closed */
    bool is_closed;
    GString *line;
    bool dropping_line;
    json_t *incomplete;   /* a reply whose payload is arriving in `line` */
    size_t awaited_bytes; /* of that payload */
    int64_t sent_bytes;
    int64_t received_bytes;
    bool needs_reset;
    HdLock writing;
    GSList *calls;
};

typedef struct {
    HdChannel *channel;
    GString *text;
    GBytes *following; /* the rest of the read that ended a long line */
    json_t *message;
} Line;

static void take_bytes(HdChannel *channel, const char *bytes, size_t count);

void hd_channel_interrupt(HdChannel *channel) {
    if (channel->incomplete) { /* whose rest may never come */
        g_clear_pointer(&channel->incomplete, json_decref);
        g_string_truncate(channel->line, 0);
    }
    for (GSList *item = channel->calls; item; item = item->next) {
        HdChannelCall *call = item->data;
        call->interrupted = true;
        hd_condition_notify(&call->answered);
    }
}

static void hang_up(HdChannel *channel) {
    channel->is_closed = true;
    g_clear_handle_id(&channel->watch, g_source_remove);
    shutdown(channel->fd, SHUT_RDWR);
    hd_channel_interrupt(channel);
}

static void parse(void *data) {
    Line *line = data;
    g_autoptr(GString) text = g_steal_pointer(&line->text);
    if (hd_json_measure(text->str, text->len, NULL, NULL)) {
        line->message = json_loadb(text->str, text->len, JSON_ALLOW_NUL, NULL);
    }
}

static HdChannelCall *find_call(const HdChannel *channel, const json_t *message) {
    const json_t *id = json_object_get(message, "id");
    for (GSList *item = channel->calls; item && json_is_integer(id); item = item->next) {
        HdChannelCall *call = item->data;
        if (call->id == json_integer_value(id) && !call->reply) {
            return call;
        }
    }
    return NULL;
}

static void answer(HdChannelCall *call, json_t *reply) {
    if (call) {
        call->reply = json_incref(reply);
        hd_condition_notify(&call->answered);
    }
}

/* Only an awaited reply is believed about its payload. Any other line may itself be part of one
 * that a snapshot has cut. */
static void deliver(HdChannel *channel, json_t *message) {
    if (json_is_object(message) && !json_object_get(message, "id") && channel->on_event) {
        channel->on_event(message, channel->data);
    }
    HdChannelCall *call = find_call(channel, message);
    json_int_t bytes = json_integer_value(json_object_get(message, "bytes"));
    if (call && bytes > 0 && (size_t)bytes <= channel->peer->max_received_payload_bytes) {
        channel->incomplete = json_incref(message);
        channel->awaited_bytes = (size_t)bytes;
    } else if (bytes == 0 || channel->peer->max_received_payload_bytes == 0) {
        answer(call, message);
    }
}

/* Gives how many of the bytes belong to the payload. */
static size_t take_payload(HdChannel *channel, const char *bytes, size_t count) {
    count = MIN(count, channel->awaited_bytes);
    g_string_append_len(channel->line, bytes, (gssize)count);
    channel->awaited_bytes -= count;
    if (channel->awaited_bytes == 0) {
        g_autoptr(GString) payload = channel->line;
        g_autoptr(json_t) reply = g_steal_pointer(&channel->incomplete);
        channel->line = g_string_new(NULL);
        json_object_set_new(reply, "payload", json_stringn_nocheck(payload->str, payload->len));
        answer(find_call(channel, reply), reply);
    }
    return count;
}

static gboolean on_readable(int fd, GIOCondition condition, void *data) {
    HdChannel *channel = data;
    char buffer[READ_BYTES];
    ssize_t count = recv(fd, buffer, sizeof buffer, MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) {
        hang_up(channel);
    }
    channel->received_bytes += MAX(count, 0);
    take_bytes(channel, buffer, (size_t)MAX(count, 0));
    return G_SOURCE_CONTINUE;
}

static void start_reading(HdChannel *channel) {
    channel->watch =
        g_unix_fd_add(channel->fd, G_IO_IN | G_IO_HUP | G_IO_ERR, on_readable, channel);
}

/* Nothing is read meanwhile, so messages keep their order and the peer cannot get ahead. */
static HD_WAITS void take_long_line(void *data) {
    g_autofree Line *line = data;
    g_autoptr(GBytes) following = line->following;
    hd_task_offload(parse, line);
    g_autoptr(json_t) message = line->message;
    if (!line->channel->is_closed) {
        start_reading(line->channel);
        deliver(line->channel, message);
        take_bytes(line->channel, g_bytes_get_data(following, NULL), g_bytes_get_size(following));
    }
    g_rc_box_release(line->channel);
}

static void take_bytes(HdChannel *channel, const char *bytes, size_t count) {
    while (count > 0) {
        if (channel->incomplete) {
            size_t taken = take_payload(channel, bytes, count);
            bytes += taken;
            count -= taken;
            continue;
        }
        const char *newline = memchr(bytes, '\n', count);
        size_t length = newline ? (size_t)(newline - bytes) : count;
        if (channel->line->len + length > channel->peer->max_line_bytes) {
            channel->dropping_line = true;
            g_string_truncate(channel->line, 0);
        }
        if (!channel->dropping_line) {
            g_string_append_len(channel->line, bytes, (gssize)length);
        }
        if (!newline) {
            return;
        }
        bytes += length + 1;
        count -= length + 1;
        Line line = {channel, channel->line};
        channel->line = g_string_new(NULL);
        channel->dropping_line = false;
        if (line.text->len > MAX_ON_LOOP_BYTES) {
            g_clear_handle_id(&channel->watch, g_source_remove);
            g_rc_box_acquire(channel);
            line.following = g_bytes_new(bytes, count);
            hd_task_start(take_long_line, g_memdup2(&line, sizeof line));
            return;
        }
        parse(&line);
        deliver(channel, line.message);
        json_decref(line.message);
    }
}

HdChannel *hd_channel_new(int fd, const HdChannelPeer *peer, HdChannelEvent on_event, void *data) {
    HdChannel *channel = g_rc_box_new(HdChannel);
    *channel =
        (HdChannel){fd, peer, on_event, data, .line = g_string_new(NULL), .needs_reset = true};
    start_reading(channel);
    return channel;
}

int64_t hd_channel_arrived_bytes(const HdChannel *channel) {
    int unread_bytes = 0;
    ioctl(channel->fd, FIONREAD, &unread_bytes);
    return channel->received_bytes + unread_bytes;
}

int hd_channel_fd(const HdChannel *channel) {
    return channel->fd;
}

bool hd_channel_is_closed(const HdChannel *channel) {
    return channel->is_closed;
}

void hd_channel_free(HdChannel *channel) {
    g_assert(!channel->calls);
    hang_up(channel);
    close(channel->fd);
    g_string_free(channel->line, TRUE);
    g_rc_box_release(channel);
}

static GString *encode(const HdChannel *channel, json_t *request) {
    GString *text = g_string_new(NULL);
    size_t frame_bytes = MIN(channel->peer->max_sent_payload_bytes,
                             channel->peer->is_slow ? SLOW_FRAME_BYTES : SIZE_MAX);
    if (channel->needs_reset) {
        memset(g_string_set_size(text, frame_bytes)->str, '#', frame_bytes);
        g_string_append(text, channel->peer->reset);
    }
    g_autoptr(json_t) payload = json_incref(json_object_get(request, "payload"));
    size_t size = json_string_length(payload);
    g_assert(size <= channel->peer->max_sent_payload_bytes);
    if (payload) {
        json_object_del(request, "payload");
        json_object_set_new(request, "bytes", json_integer((json_int_t)size));
    }
    g_autofree char *line = hd_json_dump(request);
    g_string_append_c(g_string_append(text, line), '\n');
    for (size_t done = 0; done < size; done += frame_bytes) {
        g_string_append_len(text, json_string_value(payload) + done,
                            (gssize)MIN(size - done, frame_bytes));
        g_string_append_c(text, '\n');
    }
    return text;
}

/* Its deadline, which for a slow peer moves with the bytes that have passed since it began. */
static int64_t extend(const HdChannel *channel, const HdChannelCall *call) {
    int64_t passed_bytes = channel->sent_bytes + channel->received_bytes - call->began_at_bytes;
    return call->deadline_us + (channel->peer->is_slow
                                    ? MIN(passed_bytes, SLOW_MAX_EXTRA_BYTES) * SLOW_US_PER_BYTE
                                    : 0);
}

static HD_WAITS void send_request(HdChannel *channel, json_t *request, int fd,
                                  const HdChannelCall *call) {
    g_autoptr(HdLock) held = hd_lock_acquire(&channel->writing);
    g_autoptr(GString) text = encode(channel, request);
    size_t size = text->len, sent = 0;
    while (sent < size) {
        ssize_t count =
            hd_socket_send_with_fd(channel->fd, text->str + sent, size - sent, sent == 0 ? fd : -1);
        if (count >= 0) {
            sent += (size_t)count;
            channel->sent_bytes += count;
        } else if (errno != EAGAIN) {
            hang_up(channel);
            break;
        } else if (!hd_task_wait_fd(channel->fd, G_IO_OUT, extend(channel, call))) {
            break;
        }
    }
    channel->needs_reset = sent < size;
}

HD_WAITS HdChannelCall *hd_channel_send(HdChannel *channel, json_t *request, int fd,
                                        int64_t timeout_ms) {
    g_autoptr(json_t) owned = request;
    HdChannelCall *call = g_new(HdChannelCall, 1);
    /* Random, because a restored guest may still answer what was asked before its snapshot. */
    *call = (HdChannelCall){channel, randombytes_uniform(G_MAXINT32), timeout_ms,
                            hd_deadline_after_ms(timeout_ms),
                            channel->sent_bytes + channel->received_bytes};
    json_object_set_new(request, "id", json_integer(call->id));
    channel->calls = g_slist_prepend(channel->calls, call);
    send_request(channel, request, fd, call);
    return call;
}

HD_WAITS json_t *hd_channel_await(HdChannelCall *call, GError **error) {
    HdChannel *channel = call->channel;
    while (!call->reply && !call->interrupted && g_get_monotonic_time() < extend(channel, call)) {
        hd_condition_wait(&call->answered, extend(channel, call));
    }
    if (!call->reply) {
        channel->needs_reset = true;
        if (call->interrupted) {
            hd_error_set(error, channel->peer->failure, "%s went away before it answered",
                         channel->peer->name);
        } else {
            hd_error_set(error, channel->peer->failure, "%s did not answer within %g s",
                         channel->peer->name, (double)call->timeout_ms / 1000);
        }
    }
    return json_incref(call->reply);
}

void hd_channel_call_free(HdChannelCall *call) {
    call->channel->calls = g_slist_remove(call->channel->calls, call);
    json_decref(call->reply);
    g_free(call);
}

HD_WAITS json_t *hd_channel_call(HdChannel *channel, json_t *request, int fd, int64_t timeout_ms,
                                 GError **error) {
    g_autoptr(HdChannelCall) call = hd_channel_send(channel, request, fd, timeout_ms);
    return hd_channel_await(call, error);
}

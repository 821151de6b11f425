/* Requests and replies as lines of JSON on a socket, matched by "id". QEMU's monitor, the guest
 * agent and our guest program all speak this way. The peer is untrusted: lines that are too long or
 * make no sense are dropped. */
#pragma once

#include "common/json.h"
#include "common/task.h"

typedef struct HdChannel HdChannel;

typedef struct {
    const char *name; /* as errors speak of it */
    HdErrorCode failure;
    size_t max_line_bytes;
    /* Sent before the first request and after a failed one, to make the peer drop a half-read
     * request. A restored guest may hold one. */
    const char *reset;
} HdChannelPeer;

/* Gets each object that has no id. */
typedef void (*HdChannelEvent)(const json_t *message, void *data);

/* Takes `fd`. `peer` must outlive the channel. `on_event` may be NULL. */
HdChannel *hd_channel_new(int fd, const HdChannelPeer *peer, HdChannelEvent on_event, void *data);

/* No call may be under way. */
void hd_channel_free(HdChannel *channel);

/* Takes `request`, and gives the whole reply. `fd` travels with it unless it is -1. */
HD_WAITS json_t *hd_channel_call(HdChannel *channel, json_t *request, int fd, int64_t timeout_ms,
                                 GError **error);

/* Fails the calls under way, whose replies will not come. */
void hd_channel_interrupt(HdChannel *channel);

/* Whether a call is under way. */
bool hd_channel_is_busy(const HdChannel *channel);

/* Borrowed. */
int hd_channel_fd(const HdChannel *channel);

/* Whether the peer has gone, after which every call fails. */
bool hd_channel_is_closed(const HdChannel *channel);

/* Requests and replies as lines of JSON on a socket, matched by "id". QEMU's monitor, the guest
 * agent and our guest program all speak this way. The peer is untrusted: lines that are too long or
 * make no sense are dropped.
 *
 * With a peer that takes payloads, a message's string "payload" may hold any bytes. They travel raw
 * after the line, which gives their number as "bytes", and a newline follows them. */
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
    /* Of a request and of a reply; 0 if it takes none. The reset then begins with enough filler to
     * spoil a half-read payload. */
    size_t max_sent_payload_bytes, max_received_payload_bytes;

    /* Behind a serial port, which may carry only some kilobytes a second. A payload then goes in
     * short frames, so that a reset is short too, and a call's time grows with its bytes. */
    bool is_slow;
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

/* The same in two halves, so that several requests can be on their way. */
typedef struct HdChannelCall HdChannelCall;
HD_WAITS HdChannelCall *hd_channel_send(HdChannel *channel, json_t *request, int fd,
                                        int64_t timeout_ms);
HD_WAITS json_t *hd_channel_await(HdChannelCall *call, GError **error);
void hd_channel_call_free(HdChannelCall *call);

/* Fails the calls under way, whose replies will not come. */
void hd_channel_interrupt(HdChannel *channel);

/* All that the peer has written, whether or not it has been read. */
int64_t hd_channel_arrived_bytes(const HdChannel *channel);

/* Borrowed. */
int hd_channel_fd(const HdChannel *channel);

/* Whether the peer has gone, after which every call fails. */
bool hd_channel_is_closed(const HdChannel *channel);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdChannelCall, hd_channel_call_free)

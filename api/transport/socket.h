/* One WebSocket. Loop thread only. Nothing here waits, and no function here calls a handler before
 * it returns. A socket is valid from `opened` until `closed` returns. */
#pragma once

#include "common/error.h"

#include <stdint.h>

typedef struct HdSocket HdSocket;

typedef enum {
    HD_MESSAGE_TEXT,
    HD_MESSAGE_BINARY,
} HdMessageKind;

/* Handlers are not tasks, and must not wait. Any may be NULL. */
typedef struct {
    void (*opened)(HdSocket *socket, void *context);

    /* A whole message, borrowed. A NUL follows its data, and text is valid UTF-8. */
    void (*message)(HdSocket *socket, HdMessageKind kind, GBytes *message, void *context);

    /* The queue is empty again, after a send that left hd_socket_queued_bytes above 0. */
    void (*drained)(HdSocket *socket, void *context);

    /* Exactly once for each accepted upgrade, and last; without `opened` if the upgrade failed. */
    void (*closed)(void *context);

    /* A message is arriving that has at least `bytes`. It may close the socket. */
    void (*arriving)(HdSocket *socket, size_t bytes, void *context);

    /* The peer has sent a close frame. `closed` follows. */
    void (*peer_closing)(int code, const char *reason, void *context);
} HdSocketHandlers;

/* A field that is 0 takes its default. */
typedef struct {
    size_t message_bytes; /* a longer message from the peer closes with 1009; 4 MiB */
    size_t queue_bytes;   /* a send that would queue more closes with 1008; 64 MiB */
    int64_t ping_ms;      /* between pings; 10 s */
    int64_t silence_ms;   /* a peer that neither sends nor works off a backlog for this long is
                             closed with 1001, unless reading is paused; 30 s */
} HdSocketLimits;

/* Replaces all the limits, at any time. */
void hd_socket_set_limits(HdSocket *socket, HdSocketLimits limits);

/* Writes what the kernel takes at once, and queues a reference to the rest. Messages keep their
 * order. Does nothing on a socket that is closing. */
void hd_socket_send(HdSocket *socket, HdMessageKind kind, GBytes *message);

/* The same without writing, so that it shares one write with the send that must follow. */
void hd_socket_enqueue(HdSocket *socket, HdMessageKind kind, GBytes *message);

/* What was sent but is not yet with the kernel, which holds about 256 KiB more. */
size_t hd_socket_queued_bytes(const HdSocket *socket);

/* While paused no message is delivered, and the peer is held back. */
void hd_socket_pause_reading(HdSocket *socket, bool paused);

/* No message is delivered after this, and `closed` follows within a second. What is queued goes
 * first if the peer takes it promptly. `reason` is UTF-8, and is cut to 123 bytes. Only the first
 * call counts. */
void hd_socket_close(HdSocket *socket, int code, const char *reason);

/* Closes once the peer has read all that was sent, which it shows by answering a ping. Nothing may
 * be sent after this. hd_socket_close still closes at once. */
void hd_socket_close_when_read(HdSocket *socket, int code, const char *reason);

/* Bytes both ways between a WebSocket and a stream socket. Each side holds the other back, so at
 * most one message waits in each direction. Loop thread only. */
#pragma once

#include "api/transport/socket.h"

typedef struct HdRelay HdRelay;

/* Takes `fd`. `ended` is called once, when that has nothing more to read; it may be NULL. */
HdRelay *hd_relay_new(HdSocket *socket, int fd, void (*ended)(void *data), void *data);

/* Closes the descriptor. Call it no later than in the socket's `closed`. */
void hd_relay_free(HdRelay *relay);

/* Shuts the descriptor's sending half, once all that has come is written. */
void hd_relay_end_writing(HdRelay *relay);

/* For the socket's `message` and `drained` handlers. */
void hd_relay_on_message(HdRelay *relay, GBytes *message);
void hd_relay_on_drained(HdRelay *relay);

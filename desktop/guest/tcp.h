/* TCP connections to the guest's loopback. They travel through hotdesk-data, and so need no
 * network. */
#pragma once

#include "desktop/machine/machine.h"

#define HD_TCP_MAX_CONNECTIONS 128 /* of one machine */
#define HD_TCP_PIECE_BYTES ((size_t)64 * 1024)

/* The host's end of a connection. */
typedef struct {
    int port;
    int fd; /* a stream socket */
    /* Called at most once, as soon as bytes may have been lost, and NULL from then on. It must not
     * wait. HD_ERROR_PORT_UNREACHABLE is the guest's own refusal or reset, which follows all that
     * the guest sent. */
    void (*failed)(const GError *failure, void *data);
    void *data;
} HdTcpLink;

/* Connects, and carries bytes both ways. Each side holds the other back, and sees the end of the
 * other's bytes. Returns once the link has failed, or its socket has hung up. */
HD_WAITS void hd_tcp_link_carry(HdTcpLink *link, HdMachine *machine);

/* Nothing more is carried, either way. */
void hd_tcp_link_fail(HdTcpLink *link, const GError *failure);

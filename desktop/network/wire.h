/* Between the service and hotdesk-net, a desktop's gateway.
 *
 * The gateway parses what the guest sends, so it is given no power: it knows no rule, and cannot
 * open a connection. It asks, and the service decides, records, connects, and passes the socket.
 * Without a service, open connections go on and new ones are refused. */
#pragma once

#include "desktop/network/endpoint.h"

#include <stdatomic.h>

/* A gateway that outlived a service of another version is replaced. */
#define HD_GATEWAY_VERSION 1

#define HD_GATEWAY_FRAMES_FD 3   /* connected to QEMU */
#define HD_GATEWAY_LISTENER_FD 4 /* where the service connects */
#define HD_GATEWAY_PROGRAM_FD 5

#define HD_GATEWAY_MAX_CONNECTIONS 512
#define HD_GATEWAY_MAX_LOOKUPS 128

typedef enum {
    /* First from the service, with the memory file of an HdTraffic, and then in reply. */
    HD_WIRE_HELLO, /* number: the version */

    /* From the gateway. */
    HD_WIRE_CONNECT,  /* id, path.asked: answered by GRANT or END */
    HD_WIRE_LOOK_UP,  /* id, path.asked.name: answered by ADDRESS */
    HD_WIRE_REFUSED,  /* path.asked, number: the IP protocol, which is TCP for one too many */
    HD_WIRE_UNTOLD,   /* number: of refusals that it could not report */
    HD_WIRE_OPEN,     /* id, path: as it was granted */
    HD_WIRE_LIST_END, /* after the last OPEN */

    /* From the service. */
    HD_WIRE_GRANT,   /* id, path, and the connected socket */
    HD_WIRE_END,     /* id: of a connection, open or asked for */
    HD_WIRE_ADDRESS, /* id, number: an HdDnsStatus, path.asked.address */
    HD_WIRE_LIST,    /* answered by an OPEN for each connection */
} HdWireKind;

typedef struct {
    uint32_t kind;
    uint32_t number;
    uint32_t id;
    HdPath path;
} HdWireMessage;

/* Memory that the gateway writes and the service reads. */
typedef struct {
    _Atomic int64_t sent_ms;          /* when the guest last sent anything out; 0 for never */
    _Atomic int64_t awaited_until_us; /* monotonic: so long the guest counts as awaiting a reply */
    _Atomic int32_t open_requests;    /* that have had no reply yet, however old they are */
} HdTraffic;

/* The line-by-line channel to the host, which may leave and return at any moment. Never blocks.
 * A message's string "payload" may hold any bytes, and travels raw after its line. */
#pragma once

#include "guest/daemon/request.h"

#define HD_PORT_MAX_PAYLOAD_BYTES (256 << 10) /* of a request */

typedef struct HdPort HdPort;

/* `name` is a path, which is waited for, or the number of an open descriptor. */
HdPort *hd_port_open(const char *name, GError **error);

/* Sends what is left of the last reply, then reads. Returns the next JSON object with an integer
 * "id", or NULL if there is nothing to do until `hd_port_wake_fd` is readable. */
json_t *hd_port_receive(HdPort *port);

/* Queues one message, once the last is no longer being sent. No request is read until the host has
 * taken it. */
void hd_port_send(HdPort *port, json_t *message);
void hd_port_send_line(HdPort *port, const char *text);
bool hd_port_is_sending(const HdPort *port);

/* Sends `reply`; or, if there is an `error`, only its id and that. */
void hd_port_reply(HdPort *port, json_t *reply, const GError *error);

int hd_port_wake_fd(const HdPort *port);

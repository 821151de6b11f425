/* The line-by-line channel to the host, which may leave and return at any moment. Never blocks. */
#pragma once

#include "guest/daemon/request.h"

typedef struct HdPort HdPort;

/* `name` is a path, which is waited for, or the number of an open descriptor. */
HdPort *hd_port_open(const char *name, GError **error);

/* Sends what is left of the last reply, then reads. Returns the next line that is a JSON object,
 * or NULL if there is nothing to do until `hd_port_wake_fd` is readable. */
json_t *hd_port_receive(HdPort *port);

/* Queues one line. No request is read until the host has taken it. */
void hd_port_send(HdPort *port, const json_t *reply);

int hd_port_wake_fd(const HdPort *port);

/* TCP connections to the guest's own loopback, which the host opens and carries. */
#pragma once

#include "guest/daemon/request.h"

/* These three keep `reply`, and send it later. */
bool hd_tcp_connect(const json_t *request, json_t *reply, GError **error);
bool hd_tcp_send(const json_t *request, json_t *reply, GError **error);
bool hd_tcp_receive(const json_t *request, json_t *reply, GError **error);

bool hd_tcp_disconnect(const json_t *request, json_t *reply, GError **error);

/* Private to this folder: libwebsockets, which takes over a connection for its WebSocket. */
#pragma once

#include "api/transport/connection.h"

HdUpgrader *hd_upgrader_new(unsigned max_sockets, GError **error);

/* Its connections must have been freed. */
void hd_upgrader_free(HdUpgrader *upgrader);

/* Hands the connection to libwebsockets, which may free it at once; or fails with the refusal. */
bool hd_upgrader_take(HdUpgrader *upgrader, HdConnection *connection, const HdRequest *request,
                      GError **error);

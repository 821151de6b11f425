/* Private to this folder: reading one request after another from an accepted connection. */
#pragma once

#include "api/transport/connection.h"

/* Reads each head, and starts its request or its WebSocket, for as long as the connection lasts. */
void hd_intake_start(HdConnection *connection);

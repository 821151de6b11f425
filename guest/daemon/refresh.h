/* Putting right what a restored or forked machine shares with its snapshot. */
#pragma once

#include "guest/daemon/request.h"

/* The `refresh` operation. Checks every field before it changes anything. Starts no process. */
bool hd_refresh(const json_t *request, GError **error);

/* The operation `exec`: a command that is answered when it has ended, with what it printed. */
#pragma once

#include "guest/daemon/request.h"

/* Replies later. */
bool hd_command_run(const json_t *request, json_t *reply, GError **error);

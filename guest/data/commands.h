/* Commands under way. Each is answered when it has ended, with all that it printed. */
#pragma once

#include "guest/daemon/request.h"

/* Keeps `reply`, and returns at once. */
bool hd_command_start(const json_t *request, json_t *reply, GError **error);

/* The reply of a command that has ended, or NULL. */
json_t *hd_command_take_reply(void);

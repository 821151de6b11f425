/* The operations on processes that have a name, and outlive the host's connection.
 * docs/internals/guest-protocol.md has their fields. */
#pragma once

#include "guest/daemon/request.h"

bool hd_processes_start(const json_t *request, json_t *reply, GError **error);
bool hd_processes_list(const json_t *request, json_t *reply, GError **error);
bool hd_processes_write(const json_t *request, json_t *reply, GError **error);

/* These two reply later. */
bool hd_processes_read(const json_t *request, json_t *reply, GError **error);
bool hd_processes_kill(const json_t *request, json_t *reply, GError **error);

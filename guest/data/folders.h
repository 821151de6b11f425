/* The operations on folders. docs/internals/guest-protocol.md has their fields. */
#pragma once

#include "guest/daemon/request.h"

bool hd_folder_list(const json_t *request, json_t *reply, GError **error);
bool hd_folder_place(const json_t *request, json_t *reply, GError **error);

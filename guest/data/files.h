/* The operations on files. docs/internals/guest-protocol.md has their fields. */
#pragma once

#include "guest/daemon/request.h"

bool hd_file_open(const json_t *request, json_t *reply, GError **error);
bool hd_file_seek(const json_t *request, json_t *reply, GError **error);
bool hd_file_read(const json_t *request, json_t *reply, GError **error);
bool hd_file_write(const json_t *request, json_t *reply, GError **error);
bool hd_file_close(const json_t *request, json_t *reply, GError **error);

/* Gives the descriptor of the request's handle, which then names nothing; or -1. */
int hd_file_take(const json_t *request, GError **error);

/* Sets errno on failure. */
bool hd_file_write_payload(int fd, const json_t *request);

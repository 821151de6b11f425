/* What the proxy to guests' ports shares with the sockets of pre-signed URLs. */
#pragma once

#include "api/api.h"

/* Checks the token of an `http_url` as a socket's signature is checked, claims the request, and
 * records it. Borrowed. */
HdSession *hd_api_admit_to_port(HdApi *api, const HdRequest *request, const char *host,
                                HdActor *actor, GError **error);

/* Whether a path, without the public prefix, is that of a desktop's socket. */
bool hd_api_names_socket(const char *path);

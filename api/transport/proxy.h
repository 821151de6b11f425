/* The client's address behind trusted proxies. A list of them may be NULL, for none. */
#pragma once

#include "common/error.h"

/* Reads IP addresses and CIDR ranges, with commas between them. */
GPtrArray *hd_proxy_parse_list(const char *list, GError **error);

bool hd_proxy_is_trusted(const GPtrArray *proxies, const char *peer);

/* The address from which a request came. While that is a trusted proxy's, it is replaced by the
 * next entry of X-Forwarded-For, from the right; an entry that is no address ends the search.
 * `forwarded_for` may be NULL. The caller frees the result. */
char *hd_proxy_find_client(const GPtrArray *proxies, const char *peer, const char *forwarded_for);

/* What counts as one peer for a limit: its address, or for IPv6 its /64. */
char *hd_peer_network(const char *peer);

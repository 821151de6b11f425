/* The list of issued URLs. */
#pragma once

#include "common/json.h"
#include "identity/store.h"

typedef struct {
    const json_t *desktop_ids; /* a list */
    const json_t *connections; /* an object: the count of open sockets, by the id of their URL */
    int64_t cursor;            /* an earlier page's `next`, or 0 */
    int limit;
} HdUrlFilter;

/* {items, next}, newest first, of the URLs that still open or that have a socket. No item holds a
 * signature. */
json_t *hd_url_list(HdIdentityStore *store, HdUrlFilter filter, int64_t now_ms);

/* The head of another server's reply, which is untrusted. */
#pragma once

#include "api/transport/request.h"

typedef struct {
    int status;
    GArray *headers; /* of HdField, in order; names are in lower case */
    bool is_chunked;
    int64_t length_bytes; /* or HD_UNKNOWN_LENGTH */
    char **lines;         /* which `headers` point into */
} HdUpstreamHead;

/* `size` is what hd_head_measure gave. Fails with HD_ERROR_PORT_UNREACHABLE. Clear the head in
 * either case. */
bool hd_upstream_head_parse(HdUpstreamHead *head, const char *text, size_t size, GError **error);
void hd_upstream_head_clear(HdUpstreamHead *head);

/* The value of the first header with this name, which is in lower case; or NULL. */
const char *hd_upstream_head_find(const HdUpstreamHead *head, const char *name);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdUpstreamHead, hd_upstream_head_clear)

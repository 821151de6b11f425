#include "api/transport/inner.h"

#include "api/transport/exchange.h"

#include <poll.h>

HD_WAITS GBytes *hd_request_send_inner(const HdRequest *outer, const HdInnerRequest *inner,
                                       int *status) {
    size_t size = 0;
    const void *body = inner->body ? g_bytes_get_data(inner->body, &size) : NULL;
    GByteArray *reply = g_byte_array_new();
    HdRequest *request = g_new(HdRequest, 1);
    *request = (HdRequest){
        .handle = inner->handle ? inner->handle : outer->handle,
        .handle_data = inner->handle ? inner->data : outer->handle_data,
        .strings = g_string_chunk_new(1),
        .method = inner->method,
        .path = inner->path,
        .peer = outer->peer,
        .is_secure = outer->is_secure,
        .is_from_router = outer->is_from_router,
        .query = g_array_new(TRUE, TRUE, sizeof(HdField)),
        .headers = g_array_ref(outer->headers),
        .body_bytes = (int64_t)size,
        .arrived = g_byte_array_append(g_byte_array_new(), body, (guint)size),
        .kept_reply = reply,
        .max_kept_bytes = inner->max_reply_bytes ? inner->max_reply_bytes : SIZE_MAX,
    };
    for (const HdField *field = inner->query; field && field->name; field++) {
        if (field->value) {
            g_array_append_vals(request->query, field, 1);
        }
    }
    request->handle(request, request->handle_data);
    if (request->has_kept_too_much) {
        g_autoptr(GError) failure = NULL;
        hd_error_set(&failure, HD_ERROR_TOO_LARGE, "it has more than %zu bytes",
                     inner->max_reply_bytes);
        hd_request_fail(request, failure);
    }
    *status = request->status ? request->status : 500;
    hd_request_free(request);
    return g_byte_array_free_to_bytes(reply);
}

bool hd_request_has_peer(const HdRequest *request) {
    /* Nothing is read while a reply is awaited, so nothing else would notice. */
    return request->connection &&
           poll(&(struct pollfd){request->connection->fd, POLLRDHUP}, 1, 0) <= 0;
}

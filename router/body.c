#include "router/body.h"

#include "api/route.h"

enum {
    PIECE_BYTES = 256 * 1024,
    MAX_ALL_KEPT_BYTES = 256 * 1024 * 1024,
};

HdBody hd_body_from(const char *text) {
    GString *kept = g_string_new(text);
    return (HdBody){.length_bytes = (int64_t)kept->len, .kept = kept};
}

HD_WAITS bool hd_body_open(HdBody *body, HdRequest *request, size_t *all_kept_bytes,
                           GError **error) {
    int64_t length_bytes = hd_request_body_bytes(request);
    bool is_small = length_bytes != HD_UNKNOWN_LENGTH && length_bytes <= HD_SMALL_BODY_BYTES;
    *body = (HdBody){is_small ? NULL : request, all_kept_bytes, length_bytes, g_string_new(NULL)};
    while (is_small && (int64_t)body->kept->len < length_bytes) {
        if (hd_request_read_into(request, body->kept, HD_SMALL_BODY_BYTES, error) < 0) {
            return false;
        }
    }
    return true;
}

void hd_body_clear(HdBody *body) {
    if (body->kept) {
        g_string_free(g_steal_pointer(&body->kept), TRUE);
    }
    if (body->counted_bytes > 0) {
        *body->all_kept_bytes -= body->counted_bytes;
        body->counted_bytes = 0;
    }
}

/* A worker finds that it is the wrong one either before it reads a body, or when it has read one
 * that it holds in memory. */
static void keep(HdBody *body, GBytes *piece) {
    size_t size;
    const char *bytes = g_bytes_get_data(piece, &size);
    if (MAX(body->length_bytes, (int64_t)(body->kept->len + size)) > (int64_t)HD_BODY_MAX_BYTES ||
        *body->all_kept_bytes + size > MAX_ALL_KEPT_BYTES) {
        hd_body_clear(body);
        return;
    }
    g_string_append_len(body->kept, bytes, (gssize)size);
    body->counted_bytes += size;
    *body->all_kept_bytes += size;
}

static HD_WAITS GBytes *read_piece(void *data, GError **error) {
    HdBodyReader *reader = data;
    HdBody *body = reader->body;
    GBytes *piece = body->kept && (reader->offset < body->kept->len || !body->request)
                        ? g_bytes_new_static(body->kept->str + reader->offset,
                                             MIN(body->kept->len - reader->offset, PIECE_BYTES))
                        : hd_request_read(body->request, error);
    if (piece && body->kept && reader->offset == body->kept->len && body->request) {
        keep(body, piece);
    }
    reader->offset += piece ? g_bytes_get_size(piece) : 0;
    return piece;
}

void hd_body_attach(HdBodyReader *reader, HdUpstreamMessage *message) {
    message->body_bytes = reader->body->length_bytes;
    message->read = read_piece;
    message->data = reader;
    message->awaits_continue = reader->body->request != NULL;
}

#include "api/transport/chunked.h"

#include <string.h>

enum {
    MAX_SIZE_DIGITS = 16
};

static bool fail_framing(GError **error, const char *fault) {
    return hd_fail(error, HD_ERROR_INVALID_REQUEST, "the chunked body is broken: %s", fault);
}

static bool end_line(HdChunked *body, HdChunkedState next) {
    body->awaits_line_feed = true;
    body->state = next;
    return true;
}

static bool end_size_line(HdChunked *body) {
    body->digits = 0;
    return end_line(body, body->left_bytes > 0 ? HD_CHUNKED_DATA : HD_CHUNKED_TRAILER);
}

/* Takes a byte of an extension or a trailer. */
static bool skip(HdChunked *body, char byte, HdChunkedState next, GError **error) {
    body->state = next;
    if (byte != '\t' && g_ascii_iscntrl(byte)) {
        return fail_framing(error, "an extension or a trailer has a control character");
    }
    return ++body->extra_bytes <= HD_CHUNKED_MAX_EXTRA_BYTES ||
           hd_fail(error, HD_ERROR_TOO_LARGE,
                   "a chunked body's extensions and trailers may have %d bytes in all",
                   HD_CHUNKED_MAX_EXTRA_BYTES);
}

/* Space may follow the size only before an extension. */
static bool take_after_size(HdChunked *body, char byte, GError **error) {
    if (body->digits == 0 || (byte != ';' && byte != ' ' && byte != '\t')) {
        return fail_framing(error, "a chunk must begin with its size in hexadecimal, and CR LF");
    }
    return skip(body, byte, byte == ';' ? HD_CHUNKED_EXTENSION : HD_CHUNKED_SPACE, error);
}

static bool take_size(HdChunked *body, char byte, GError **error) {
    if (!g_ascii_isxdigit(byte)) {
        return byte == '\r' && body->digits > 0 ? end_size_line(body)
                                                : take_after_size(body, byte, error);
    }
    body->left_bytes = body->left_bytes << 4 | (uint64_t)g_ascii_xdigit_value(byte);
    return ++body->digits <= MAX_SIZE_DIGITS ||
           fail_framing(error, "a chunk's size has more than 16 digits");
}

static bool take_trailer_name(HdChunked *body, char byte, GError **error) {
    if (byte == ':' && body->state == HD_CHUNKED_TRAILER_NAME) {
        return skip(body, byte, HD_CHUNKED_TRAILER_VALUE, error);
    }
    return byte && strchr(HD_TOKEN_LETTERS, byte)
               ? skip(body, byte, HD_CHUNKED_TRAILER_NAME, error)
               : fail_framing(error, "after the last chunk come only NAME: VALUE lines, and CR LF");
}

static bool take_framing(HdChunked *body, char byte, GError **error) {
    if (body->awaits_line_feed) {
        body->awaits_line_feed = false;
        return byte == '\n' || fail_framing(error, "its lines must end with CR LF");
    }
    switch (body->state) {
    case HD_CHUNKED_SIZE:
        return take_size(body, byte, error);
    case HD_CHUNKED_SPACE:
        return take_after_size(body, byte, error);
    case HD_CHUNKED_EXTENSION:
        return byte == '\r' ? end_size_line(body) : skip(body, byte, body->state, error);
    case HD_CHUNKED_DATA_END:
        return byte == '\r' ? end_line(body, HD_CHUNKED_SIZE)
                            : fail_framing(error, "a chunk does not end where its size says");
    case HD_CHUNKED_TRAILER:
        return byte == '\r' ? end_line(body, HD_CHUNKED_DONE)
                            : take_trailer_name(body, byte, error);
    case HD_CHUNKED_TRAILER_NAME:
        return take_trailer_name(body, byte, error);
    default:
        return byte == '\r' ? end_line(body, HD_CHUNKED_TRAILER)
                            : skip(body, byte, body->state, error);
    }
}

bool hd_chunked_decode(HdChunked *body, GString *input, GByteArray *output, GError **error) {
    size_t used = 0;
    while (used < input->len && !hd_chunked_is_done(body)) {
        if (body->state == HD_CHUNKED_DATA && !body->awaits_line_feed) {
            size_t size = MIN(body->left_bytes, input->len - used);
            g_byte_array_append(output, (guint8 *)input->str + used, (guint)size);
            used += size;
            body->left_bytes -= size;
            body->state = body->left_bytes > 0 ? HD_CHUNKED_DATA : HD_CHUNKED_DATA_END;
        } else if (!take_framing(body, input->str[used++], error)) {
            return false;
        }
    }
    g_string_erase(input, 0, (gssize)used);
    return true;
}

bool hd_chunked_is_done(const HdChunked *body) {
    return body->state == HD_CHUNKED_DONE && !body->awaits_line_feed;
}

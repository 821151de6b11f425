/* Private to this folder: a chunked body, as RFC 9112 has it. What two readers could frame in
 * different ways is refused. Extensions and trailers are checked and dropped. */
#pragma once

#include "common/error.h"

#include <stdint.h>

#define HD_TOKEN_LETTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "!#$%&'*+-.^_`|~"

enum {
    HD_CHUNKED_MAX_EXTRA_BYTES = 32 * 1024 /* of all a body's extensions and trailers */
};

typedef enum {
    HD_CHUNKED_SIZE,
    HD_CHUNKED_SPACE,
    HD_CHUNKED_EXTENSION,
    HD_CHUNKED_DATA,
    HD_CHUNKED_DATA_END,
    HD_CHUNKED_TRAILER,
    HD_CHUNKED_TRAILER_NAME,
    HD_CHUNKED_TRAILER_VALUE,
    HD_CHUNKED_DONE,
} HdChunkedState;

/* All zeroes is the start of a body. */
typedef struct {
    HdChunkedState state;
    bool awaits_line_feed; /* before `state` begins */
    unsigned digits;
    uint64_t left_bytes; /* of the chunk */
    size_t extra_bytes;
} HdChunked;

/* Moves the data in `input` to `output`. Only what follows the body's end stays in `input`. After a
 * failure it must not be called again. */
bool hd_chunked_decode(HdChunked *body, GString *input, GByteArray *output, GError **error);

bool hd_chunked_is_done(const HdChunked *body);

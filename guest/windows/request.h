/* The host's requests: cutting the stream into them, and reading their fields. Nothing here needs
 * Windows. */
#pragma once

#include "guest/windows/buffer.h"

#define HD_MAX_LINE_BYTES (8 << 20)
#define HD_MAX_PAYLOAD_BYTES (256 << 10)
#define HD_FRAME_BYTES 2048 /* a payload comes in frames of this size, each with a newline */

typedef enum {
    HD_JSON_OTHER,
    HD_JSON_TRUE,
    HD_JSON_INTEGER,
    HD_JSON_STRING,
    HD_JSON_ARRAY,
    HD_JSON_OBJECT,
} HdJsonType;

typedef struct HdJson {
    HdJsonType type;
    int64_t integer;
    const char *text; /* a string's bytes, and then a NUL */
    size_t length;
    struct HdJson *first; /* an array's item, or an object's key, or a key's value */
    struct HdJson *next;
} HdJson;

typedef struct {
    int64_t id;
    HdJson *fields;
    HdBuffer line; /* holds the strings */
    HdBuffer payload;
} HdRequest;

/* All zeroes is one at the start of a line. */
typedef struct {
    HdBuffer line;
    bool is_too_long;
    HdRequest *incomplete; /* whose payload is arriving */
    size_t awaited_bytes;  /* of that payload's frame and its newline */
} HdReader;

/* Takes bytes until a request is whole, and gives that; or takes all, and gives NULL. */
HdRequest *hd_reader_take(HdReader *reader, const char **bytes, size_t *count);
void hd_reader_free_request(HdRequest *request);

/* NULL if the field is absent. */
const HdJson *hd_field(const HdRequest *request, const char *name);
bool hd_field_is_true(const HdRequest *request, const char *name);

/* NULL unless it is a string without a NUL. */
const char *hd_value_string(const HdJson *value);
const char *hd_field_string(const HdRequest *request, const char *name);

/* Adds a base64 field's bytes to the buffer. False if it is present and not base64. */
bool hd_field_decode(const HdRequest *request, const char *name, HdBuffer *buffer);

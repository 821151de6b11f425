#include "guest/windows/request.h"

#include <errno.h>

#define JSMN_STATIC
#define JSMN_STRICT
#define JSMN_PARENT_LINKS
#include <jsmn.h>

#define MAX_VALUES 16384

/* jsmn has checked the four digits. */
static unsigned read_unit(const char *escape) {
    char digits[5] = "";
    memcpy(digits, escape + 2, 4);
    return strtoul(digits, NULL, 16);
}

static char *write_utf8(char *to, unsigned character) {
    int following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *to++ = (char)((following ? 0xff80 >> following : 0) | character >> 6 * following);
    while (following-- > 0) {
        *to++ = (char)(0x80 | (character >> 6 * following & 0x3f));
    }
    return to;
}

/* In place, as no escape is shorter than what it stands for. Gives the new length. */
static size_t unescape(char *text, const char *end) {
    static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
    char *to = text;
    for (const char *from = text; from < end;) {
        if (*from != '\\') {
            *to++ = *from++;
        } else if (from[1] != 'u') {
            const char *letter = strchr(letters, from[1]);
            *to++ = letter ? controls[letter - letters] : from[1];
            from += 2;
        } else {
            unsigned character = read_unit(from);
            from += 6;
            if (character >> 10 == 0x36 && end - from >= 6 && memcmp(from, "\\u", 2) == 0 &&
                read_unit(from) >> 10 == 0x37) {
                character = 0x10000 + ((character & 0x3ff) << 10 | (read_unit(from) & 0x3ff));
                from += 6;
            }
            to = write_utf8(to, character);
        }
    }
    *to = '\0';
    return to - text;
}

static void read_value(char *line, const jsmntok_t *token, HdJson *value) {
    char *text = line + token->start, *end = line + token->end, *rest = NULL;
    if (token->type == JSMN_STRING) {
        value->type = HD_JSON_STRING;
        value->text = text;
        value->length = unescape(text, end);
    } else if (token->type != JSMN_PRIMITIVE) {
        value->type = token->type == JSMN_ARRAY ? HD_JSON_ARRAY : HD_JSON_OBJECT;
    } else if (end - text == 4 && memcmp(text, "true", 4) == 0) {
        value->type = HD_JSON_TRUE;
    } else {
        errno = 0;
        value->integer = strtoll(text, &rest, 10);
        value->type = rest == end && errno == 0 ? HD_JSON_INTEGER : HD_JSON_OTHER;
    }
}

/* Takes the line. */
static HdRequest *parse_line(HdBuffer *line) {
    HdRequest *request = hd_allocate(sizeof *request);
    request->line = *line;
    *line = (HdBuffer){0};
    size_t room = HD_MIN(request->line.size, MAX_VALUES);
    hd_autofree jsmntok_t *tokens = hd_allocate(room * sizeof *tokens);
    jsmn_parser parser;
    jsmn_init(&parser);
    int count = jsmn_parse(&parser, request->line.data, request->line.size, tokens, room);
    request->fields = hd_allocate((count > 0 ? count : 1) * sizeof(HdJson));
    for (int i = count - 1; i >= 0; i--) {
        HdJson *value = &request->fields[i];
        read_value(request->line.data, &tokens[i], value);
        if (tokens[i].parent >= 0) {
            value->next = request->fields[tokens[i].parent].first;
            request->fields[tokens[i].parent].first = value;
        }
    }
    const HdJson *id = hd_field(request, "id");
    if (!id || id->type != HD_JSON_INTEGER) {
        hd_reader_free_request(request);
        return NULL;
    }
    request->id = id->integer;
    return request;
}

static HdRequest *take_line(HdReader *reader, const char *bytes, size_t count, size_t *taken) {
    const char *newline = memchr(bytes, '\n', count);
    size_t length = newline ? (size_t)(newline - bytes) : count;
    *taken = length + (newline != NULL);
    reader->is_too_long |= reader->line.size + length > HD_MAX_LINE_BYTES;
    if (reader->is_too_long) {
        hd_buffer_clear(&reader->line);
    } else {
        hd_buffer_add(&reader->line, bytes, length);
    }
    if (!newline) {
        return NULL;
    }
    reader->is_too_long = false;
    HdRequest *request = reader->line.size > 0 ? parse_line(&reader->line) : NULL;
    const HdJson *size = request ? hd_field(request, "bytes") : NULL;
    if (!size || size->integer <= 0 || size->integer > HD_MAX_PAYLOAD_BYTES) {
        return request;
    }
    reader->incomplete = request;
    reader->awaited_bytes = HD_MIN(size->integer, HD_FRAME_BYTES) + 1;
    return NULL;
}

/* A frame that was cut ends in a new host's filler, and not in a newline. */
static HdRequest *take_payload(HdReader *reader, const char *bytes, size_t count, size_t *taken) {
    HdRequest *request = reader->incomplete;
    *taken = HD_MIN(count, reader->awaited_bytes);
    hd_buffer_add(&request->payload, bytes, *taken);
    reader->awaited_bytes -= *taken;
    if (reader->awaited_bytes > 0) {
        return NULL;
    }
    bool is_whole = request->payload.data[--request->payload.size] == '\n';
    size_t left_bytes = hd_field(request, "bytes")->integer - request->payload.size;
    if (is_whole && left_bytes > 0) {
        reader->awaited_bytes = HD_MIN(left_bytes, HD_FRAME_BYTES) + 1;
        return NULL;
    }
    reader->incomplete = NULL;
    if (is_whole) {
        return request;
    }
    hd_reader_free_request(request);
    return NULL;
}

HdRequest *hd_reader_take(HdReader *reader, const char **bytes, size_t *count) {
    HdRequest *request = NULL;
    while (!request && *count > 0) {
        size_t taken = 0;
        request = (reader->incomplete ? take_payload : take_line)(reader, *bytes, *count, &taken);
        *bytes += taken;
        *count -= taken;
    }
    return request;
}

void hd_reader_free_request(HdRequest *request) {
    free(request->fields);
    hd_buffer_clear(&request->line);
    hd_buffer_clear(&request->payload);
    free(request);
}

const HdJson *hd_field(const HdRequest *request, const char *name) {
    const HdJson *key = request->fields->type == HD_JSON_OBJECT ? request->fields->first : NULL;
    while (key && !(hd_value_string(key) && strcmp(key->text, name) == 0)) {
        key = key->next;
    }
    return key ? key->first : NULL;
}

bool hd_field_is_true(const HdRequest *request, const char *name) {
    const HdJson *value = hd_field(request, name);
    return value && value->type == HD_JSON_TRUE;
}

const char *hd_value_string(const HdJson *value) {
    return value && value->text && strlen(value->text) == value->length ? value->text : NULL;
}

const char *hd_field_string(const HdRequest *request, const char *name) {
    return hd_value_string(hd_field(request, name));
}

bool hd_field_decode(const HdRequest *request, const char *name, HdBuffer *buffer) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const char *text = hd_field_string(request, name);
    unsigned bits = 0, bit_count = 0;
    for (; text && *text && *text != '='; text++) {
        const char *digit = strchr(digits, *text);
        if (!digit) {
            return false;
        }
        bits = (bits & 0xff) << 6 | (unsigned)(digit - digits);
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            hd_buffer_add(buffer, &(uint8_t){(uint8_t)(bits >> bit_count)}, 1);
        }
    }
    return text || !hd_field(request, name);
}

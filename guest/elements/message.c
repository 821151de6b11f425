#include "guest/elements/message.h"

#include <string.h>

enum {
    METHOD_CALL = 1,
    METHOD_RETURN = 2,
    PROTOCOL_VERSION = 1,
    BODY_SIZE_AT = 4,
    FIELDS_SIZE_AT = 12,
    MAX_ARGUMENTS = 7,
};

typedef enum {
    PATH = 1,
    INTERFACE = 2,
    MEMBER = 3,
    REPLY_SERIAL = 5,
    DESTINATION = 6,
    SIGNATURE = 8,
} Field;

static size_t aligned(size_t offset, size_t alignment) {
    return (offset + alignment - 1) & ~(alignment - 1);
}

/* Values are aligned from the start of their message. */
typedef struct {
    GString *bytes;
    size_t start;
} Writer;

/* Gives room of this size, in zeroes. */
static char *reserve(Writer writer, size_t alignment, size_t size) {
    size_t old = writer.bytes->len, at = writer.start + aligned(old - writer.start, alignment);
    g_string_set_size(writer.bytes, at + size);
    memset(writer.bytes->str + old, 0, at + size - old);
    return writer.bytes->str + at;
}

static void put_text(Writer writer, const char *text) {
    uint32_t size = (uint32_t)strlen(text);
    char *room = reserve(writer, 4, 4 + size + 1);
    memcpy(room, &size, 4);
    memcpy(room + 4, text, size + 1);
}

static void begin_field(Writer writer, Field field, char type) {
    memcpy(reserve(writer, 8, 4), (char[]){(char)field, 1, type, 0}, 4);
}

static void put_field(Writer writer, Field field, const char *text) {
    begin_field(writer, field, field == PATH ? 'o' : 's');
    put_text(writer, text);
}

static void set_size(Writer writer, size_t at, size_t from) {
    uint32_t size = (uint32_t)(writer.bytes->len - from);
    memcpy(writer.bytes->str + writer.start + at, &size, 4);
}

void hd_message_append_call(GString *bytes, uint32_t serial, const HdCall *call, int first_type,
                            va_list arguments) {
    char types[MAX_ARGUMENTS + 1] = "";
    const void *values[MAX_ARGUMENTS];
    size_t count = 0;
    for (int type = first_type; type && count < MAX_ARGUMENTS; type = va_arg(arguments, int)) {
        types[count] = (char)type;
        values[count++] = va_arg(arguments, const void *);
    }
    Writer writer = {bytes, bytes->len};
    char *start = reserve(writer, 1, HD_MESSAGE_START_BYTES);
    memcpy(start, (char[]){'l', METHOD_CALL, 0, PROTOCOL_VERSION}, 4);
    memcpy(start + 8, &serial, 4);
    put_field(writer, PATH, call->path);
    put_field(writer, INTERFACE, call->interface);
    put_field(writer, MEMBER, call->method);
    put_field(writer, DESTINATION, call->program);
    if (count > 0) {
        begin_field(writer, SIGNATURE, 'g');
        *reserve(writer, 1, 1) = (char)count;
        memcpy(reserve(writer, 1, count + 1), types, count + 1);
    }
    set_size(writer, FIELDS_SIZE_AT, writer.start + HD_MESSAGE_START_BYTES);
    reserve(writer, 8, 0);
    size_t body = bytes->len;
    for (size_t i = 0; i < count; i++) {
        if (types[i] == 's') {
            put_text(writer, *(const char *const *)values[i]);
        } else {
            memcpy(reserve(writer, 4, 4), values[i], 4);
        }
    }
    set_size(writer, BODY_SIZE_AT, body);
}

static const char *take(HdValues *values, size_t alignment, size_t size) {
    size_t at = aligned(values->at, alignment);
    bool fits = values->message && at <= values->end && size <= values->end - at;
    values->at = fits ? at + size : values->end;
    return fits ? values->message + at : NULL;
}

uint32_t hd_values_integer(HdValues *values) {
    uint32_t number = 0;
    const char *bytes = take(values, 4, 4);
    if (bytes) {
        memcpy(&number, bytes, 4);
    }
    return number;
}

double hd_values_real(HdValues *values) {
    double number = 0;
    const char *bytes = take(values, 8, 8);
    if (bytes) {
        memcpy(&number, bytes, 8);
    }
    return number;
}

static const char *take_text(HdValues *values, size_t size) {
    const char *text = take(values, 1, size + 1);
    return text && !text[size] && g_utf8_validate_len(text, size, NULL) ? text : NULL;
}

const char *hd_values_text(HdValues *values) {
    return take_text(values, hd_values_integer(values));
}

static const char *take_signature(HdValues *values) {
    const char *size = take(values, 1, 1);
    const char *signature = size ? take_text(values, (unsigned char)*size) : NULL;
    return signature ? signature : "";
}

void hd_values_begin_struct(HdValues *values) {
    take(values, 8, 0);
}

HdValues hd_values_array(HdValues *values, bool holds_structs) {
    size_t size = hd_values_integer(values);
    return take(values, holds_structs ? 8 : 1, size)
               ? (HdValues){values->message, values->at - size, values->at}
               : (HdValues){0};
}

static size_t integer_at(const char *message, size_t at) {
    return hd_values_integer(&(HdValues){message, at, HD_MESSAGE_START_BYTES});
}

size_t hd_message_size(const char *message) {
    return message[0] != 'l'
               ? SIZE_MAX
               : aligned(HD_MESSAGE_START_BYTES + integer_at(message, FIELDS_SIZE_AT), 8) +
                     integer_at(message, BODY_SIZE_AT);
}

HdAnswer hd_message_read(const char *message) {
    HdAnswer answer = {0, "", {message, FIELDS_SIZE_AT, hd_message_size(message)}};
    HdValues fields = hd_values_array(&answer.values, true);
    for (const char *field; (field = take(&fields, 8, 1));) {
        char type = *take_signature(&fields);
        if (type == 'u') {
            uint32_t number = hd_values_integer(&fields);
            answer.serial = *field == REPLY_SERIAL ? number : answer.serial;
        } else if (type == 'g') {
            const char *signature = take_signature(&fields);
            answer.signature = *field == SIGNATURE ? signature : answer.signature;
        } else {
            take(&fields, 1, (size_t)hd_values_integer(&fields) + 1);
        }
    }
    hd_values_begin_struct(&answer.values);
    answer.signature = message[1] != METHOD_RETURN          ? ""
                       : g_str_equal(answer.signature, "v") ? take_signature(&answer.values)
                                                            : answer.signature;
    return answer;
}

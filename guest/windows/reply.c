#include "guest/windows/reply.h"

#include <stdio.h>

#define MAX_ERROR_BYTES 800

void hd_put(HdBuffer *json, const char *name, const char *literal) {
    if (json->size > 0 && !strchr("[{", json->data[json->size - 1])) {
        hd_buffer_add(json, ",", 1);
    }
    if (name) {
        hd_buffer_print(json, "\"%s\":", name);
    }
    hd_buffer_add(json, literal, strlen(literal));
}

void hd_put_integer(HdBuffer *json, const char *name, int64_t value) {
    char digits[24];
    hd_put(json, name, _i64toa(value, digits, 10));
}

void hd_put_boolean(HdBuffer *json, const char *name, bool value) {
    hd_put(json, name, value ? "true" : "false");
}

void hd_put_wide(HdBuffer *json, const char *name, const wchar_t *text) {
    hd_autofree char *bytes = hd_narrow(text);
    hd_put(json, name, "\"");
    for (const char *at = bytes; *at; at++) {
        if ((unsigned char)*at < ' ' && *at != '\n') {
            hd_buffer_print(json, "\\u%04x", *at);
        } else if (strchr("\"\\\n", *at)) {
            hd_buffer_add(json, (char[]){'\\', *at == '\n' ? 'n' : *at}, 2);
        } else {
            hd_buffer_add(json, at, 1);
        }
    }
    hd_buffer_add(json, "\"", 1);
}

/* The round trip mends a character that was cut. */
void hd_put_text(HdBuffer *json, const char *name, const char *text) {
    hd_autofree wchar_t *wide = hd_widen(text);
    hd_put_wide(json, name, wide);
}

void hd_put_box(HdBuffer *json, const char *name, RECT box) {
    hd_put(json, name, "");
    hd_buffer_print(json, "[%ld,%ld,%ld,%ld]", box.left, box.top, box.right, box.bottom);
}

bool hd_fail(HdReply *reply, const char *code, const char *format, ...) {
    char words[MAX_ERROR_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(words, sizeof words, format, values);
    va_end(values);
    hd_buffer_clear(&reply->fields);
    hd_buffer_clear(&reply->payload);
    hd_put_text(&reply->fields, "error", words);
    if (code) {
        hd_put_text(&reply->fields, "code", code);
    }
    return false;
}

bool hd_fail_system(HdReply *reply, const char *verb, const char *subject) {
    DWORD number = GetLastError();
    wchar_t wide[300] = L"";
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL,
                                  number, 0, wide, HD_COUNT(wide), NULL);
    while (length > 0 && wcschr(L".\r\n", wide[length - 1])) {
        wide[--length] = 0;
    }
    hd_autofree char *words = hd_narrow(wide);
    bool is_missing = number == ERROR_FILE_NOT_FOUND || number == ERROR_PATH_NOT_FOUND;
    return hd_fail(reply, is_missing ? "not_found" : NULL, "cannot %s %.300s: %s (error %lu)", verb,
                   subject, words, number);
}

bool hd_need_integer(const HdRequest *request, const char *name, int64_t min, int64_t max,
                     int64_t *value, HdReply *reply) {
    const HdJson *field = hd_field(request, name);
    if (!field || field->type != HD_JSON_INTEGER || field->integer < min || field->integer > max) {
        return hd_fail(reply, NULL, "%s must be an integer from %.0f to %.0f", name, (double)min,
                       (double)max);
    }
    *value = field->integer;
    return true;
}

bool hd_take_integer(const HdRequest *request, const char *name, int64_t min, int64_t max,
                     int64_t *value, HdReply *reply) {
    return !hd_field(request, name) || hd_need_integer(request, name, min, max, value, reply);
}

const char *hd_need_text(const HdRequest *request, const char *name, HdReply *reply) {
    const char *text = hd_field_string(request, name);
    if (!text) {
        hd_fail(reply, NULL, "%s must be a string without a NUL", name);
    }
    return text;
}

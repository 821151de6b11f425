/* Writing a reply, or failing it. */
#pragma once

#include "guest/windows/request.h"
#include "guest/windows/text.h"

typedef struct {
    HdBuffer fields; /* JSON, without the braces and the id */
    HdBuffer payload;
} HdReply;

/* An operation that returns false has failed the reply. */
typedef bool HdOperation(const HdRequest *request, HdReply *reply);

/* Each adds a field to JSON text, or an item if `name` is NULL. */
void hd_put(HdBuffer *json, const char *name, const char *literal);
void hd_put_integer(HdBuffer *json, const char *name, int64_t value);
void hd_put_boolean(HdBuffer *json, const char *name, bool value);
void hd_put_text(HdBuffer *json, const char *name, const char *text);
void hd_put_wide(HdBuffer *json, const char *name, const wchar_t *text);
void hd_put_box(HdBuffer *json, const char *name, RECT box);

/* Each replaces the reply with an error, and returns false. `code` may be NULL. */
bool hd_fail(HdReply *reply, const char *code, const char *format, ...) HD_PRINTF(3);

/* Says "cannot VERB SUBJECT", and gives GetLastError's words. */
bool hd_fail_system(HdReply *reply, const char *verb, const char *subject);

bool hd_need_integer(const HdRequest *request, const char *name, int64_t min, int64_t max,
                     int64_t *value, HdReply *reply);

/* Leaves `value` as it is if the field is absent. */
bool hd_take_integer(const HdRequest *request, const char *name, int64_t min, int64_t max,
                     int64_t *value, HdReply *reply);

/* Borrowed from the request; NULL after a failure. */
const char *hd_need_text(const HdRequest *request, const char *name, HdReply *reply);

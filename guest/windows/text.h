/* Between the protocol's UTF-8 and Windows's UTF-16. The caller frees what it is given. */
#pragma once

#include "guest/windows/buffer.h"

#include <wchar.h>
#include <windows.h>

/* What is not well formed becomes U+FFFD. */
wchar_t *hd_widen(const char *text);
char *hd_narrow(const wchar_t *text);

void hd_buffer_add_wide(HdBuffer *buffer, const wchar_t *text);

/* Ends the text after that many units, or one fewer rather than split a pair. */
wchar_t *hd_cut(wchar_t *text, size_t max_units);

/* Whether `part`, which is in lower case, occurs in `text` in any case. */
bool hd_contains(const wchar_t *text, const wchar_t *part);

/* The protocol's times are milliseconds since 1970. */
FILETIME hd_file_time(int64_t time_ms);
int64_t hd_time_ms(FILETIME time);

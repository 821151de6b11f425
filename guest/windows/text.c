#include "guest/windows/text.h"

#define MS_FROM_1601_TO_1970 11644473600000LL
#define TICKS_PER_MS 10000

wchar_t *hd_widen(const char *text) {
    int count = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
    wchar_t *wide = hd_allocate((count + 1) * sizeof *wide);
    MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
    return wide;
}

char *hd_narrow(const wchar_t *text) {
    int count = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *narrow = hd_allocate(count);
    WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, count, NULL, NULL);
    return narrow;
}

void hd_buffer_add_wide(HdBuffer *buffer, const wchar_t *text) {
    hd_buffer_add(buffer, text, wcslen(text) * sizeof *text);
}

wchar_t *hd_cut(wchar_t *text, size_t max_units) {
    if (text && wcslen(text) > max_units) {
        text[max_units - IS_LOW_SURROGATE(text[max_units])] = 0;
    }
    return text;
}

bool hd_contains(const wchar_t *text, const wchar_t *part) {
    while (*text && _wcsnicmp(text, part, wcslen(part)) != 0) {
        text++;
    }
    return *text != 0;
}

FILETIME hd_file_time(int64_t time_ms) {
    uint64_t ticks = (uint64_t)(time_ms + MS_FROM_1601_TO_1970) * TICKS_PER_MS;
    return (FILETIME){(DWORD)ticks, (DWORD)(ticks >> 32)};
}

int64_t hd_time_ms(FILETIME time) {
    uint64_t ticks = (uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
    return (int64_t)(ticks / TICKS_PER_MS) - MS_FROM_1601_TO_1970;
}

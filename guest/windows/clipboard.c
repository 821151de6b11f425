/* The clipboard's text. Its lines end in CR LF on Windows, and in LF for the host. */
#include "guest/windows/desktop.h"
#include "guest/windows/operations.h"

#define MAX_TEXT_BYTES (2 << 20)
#define KEYS_PATIENCE_MS 2000
#define OPEN_PATIENCE_MS 5000
#define OPEN_POLL_MS 10

/* A copy or a paste that has just been keyed takes effect first. */
static bool open_clipboard(HWND owner, HdReply *reply) {
    if (!hd_desktop_check_input(reply)) {
        return false;
    }
    hd_window_catch_up(GetForegroundWindow(), HD_FEW_EVENTS, KEYS_PATIENCE_MS);
    for (ULONGLONG end_ms = GetTickCount64() + OPEN_PATIENCE_MS; !OpenClipboard(owner);) {
        if (GetTickCount64() > end_ms) {
            return hd_fail_system(reply, "open", "the clipboard, which another program holds");
        }
        Sleep(OPEN_POLL_MS);
    }
    return true;
}

static bool fail_too_long(HdReply *reply) {
    return hd_fail(reply, NULL, "the text is longer than the limit of %d bytes", MAX_TEXT_BYTES);
}

bool hd_op_clipboard_get(const HdRequest *request, HdReply *reply) {
    if (!open_clipboard(NULL, reply)) {
        return false;
    }
    HGLOBAL memory = GetClipboardData(CF_UNICODETEXT);
    const wchar_t *units = memory ? GlobalLock(memory) : NULL;
    size_t count = units ? GlobalSize(memory) / sizeof *units : 0, length = 0;
    hd_autofree wchar_t *text = hd_allocate((HD_MIN(count, MAX_TEXT_BYTES) + 2) * sizeof *text);
    for (size_t i = 0; i < count && units[i] && length <= MAX_TEXT_BYTES; i++) {
        text[length] = units[i];
        length += units[i] != L'\r' || i + 1 == count || units[i + 1] != L'\n';
    }
    if (units) {
        GlobalUnlock(memory);
    }
    CloseClipboard();
    if (WideCharToMultiByte(CP_UTF8, 0, text, length, NULL, 0, NULL, NULL) > MAX_TEXT_BYTES) {
        return fail_too_long(reply);
    }
    hd_put_wide(&reply->fields, "text", text);
    return true;
}

static bool offer_text(const char *text, HdReply *reply) {
    hd_autofree wchar_t *units = hd_widen(text);
    hd_autoclear HdBuffer lines = {0};
    for (size_t i = 0; units[i]; i++) {
        if (units[i] == L'\n' && (i == 0 || units[i - 1] != L'\r')) {
            hd_buffer_add_wide(&lines, L"\r");
        }
        hd_buffer_add(&lines, &units[i], sizeof *units);
    }
    hd_buffer_add(&lines, L"", sizeof *units);
    HGLOBAL memory = GlobalAlloc(GMEM_MOVEABLE, lines.size);
    if (memory) {
        memcpy(GlobalLock(memory), lines.data, lines.size);
        GlobalUnlock(memory);
    }
    if (!memory || !EmptyClipboard() || !SetClipboardData(CF_UNICODETEXT, memory)) {
        hd_fail_system(reply, "set", "the clipboard");
        GlobalFree(memory);
        return false;
    }
    return true;
}

/* The text outlives its owner, and an owner that stayed would have to take messages. */
bool hd_op_clipboard_set(const HdRequest *request, HdReply *reply) {
    const char *text = hd_need_text(request, "text", reply);
    if (!text || (strlen(text) > MAX_TEXT_BYTES && !fail_too_long(reply))) {
        return false;
    }
    HWND owner = CreateWindowW(L"STATIC", NULL, 0, 0, 0, 0, 0, HWND_MESSAGE, NULL, NULL, NULL);
    bool done = open_clipboard(owner, reply);
    if (done) {
        done = offer_text(text, reply);
        CloseClipboard();
    }
    DestroyWindow(owner);
    return done;
}

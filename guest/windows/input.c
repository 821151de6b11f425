/* Acknowledging the host's keyboard and tablet, and making input that they cannot. */
#include "guest/windows/desktop.h"
#include "guest/windows/operations.h"

#define MAX_CHARACTERS 256
#define MAX_NOTCHES 1000
#define SYNC_PATIENCE_MS 250
#define PROGRAMS_PATIENCE_MS 5000
#define BEFORE_TYPING_MS 10000
#define AFTER_TYPING_MS 30000
#define SHIFTED 0x100 /* in VkKeyScan's result */

typedef struct {
    INPUT events[4 * MAX_CHARACTERS];
    UINT count;
    HKL layout;
} Keys;

static bool is_locked(int key) {
    return GetKeyState(key) & 1;
}

bool hd_op_sync(const HdRequest *request, HdReply *reply) {
    if (!hd_desktop_check_input(reply)) {
        return false;
    }
    POINT pointer = {0};
    if (hd_field_is_true(request, "focus") || hd_field_is_true(request, "programs")) {
        GetCursorPos(&pointer);
        hd_window_catch_up(WindowFromPoint(pointer), HD_FEW_EVENTS, PROGRAMS_PATIENCE_MS);
        hd_window_catch_up(GetForegroundWindow(), HD_FEW_EVENTS, PROGRAMS_PATIENCE_MS);
    } else {
        hd_window_answers(GetForegroundWindow(), SYNC_PATIENCE_MS);
    }
    GetCursorPos(&pointer);
    hd_put_boolean(&reply->fields, "caps_lock", is_locked(VK_CAPITAL));
    hd_put_boolean(&reply->fields, "num_lock", is_locked(VK_NUMLOCK));
    hd_put_boolean(&reply->fields, "watches_locks", false);
    hd_put_boolean(&reply->fields, "types_layout", true);
    hd_put(&reply->fields, "pointer", "");
    hd_buffer_print(&reply->fields, "[%ld,%ld]", pointer.x, pointer.y);
    return true;
}

static void add_key(Keys *keys, WORD key, DWORD flags) {
    WORD scan = MapVirtualKeyExW(key, MAPVK_VK_TO_VSC, keys->layout);
    keys->events[keys->count++] = (INPUT){INPUT_KEYBOARD, .ki = {key, scan, flags}};
}

/* Old programs act on keys and not on characters, so plain ASCII is typed with the layout's own
 * keys. Gives -1 for all else, and for what is a dead key in some layouts. */
static int find_key(const Keys *keys, wchar_t unit, bool caps_lock) {
    if (unit == L'\n' || unit == L'\t') {
        return unit == L'\n' ? VK_RETURN : VK_TAB;
    }
    if (caps_lock || unit > L'~' || wcschr(L"^`~'\"", unit)) {
        return -1;
    }
    WORD key = VkKeyScanExW(unit, keys->layout);
    return key < 2 * SHIFTED ? key : -1;
}

static void add_unit(Keys *keys, wchar_t unit, bool caps_lock) {
    int key = find_key(keys, unit, caps_lock);
    if (key < 0) {
        INPUT event = {INPUT_KEYBOARD, .ki = {0, unit, KEYEVENTF_UNICODE}};
        keys->events[keys->count++] = event;
        event.ki.dwFlags |= KEYEVENTF_KEYUP;
        keys->events[keys->count++] = event;
        return;
    }
    if (key & SHIFTED) {
        add_key(keys, VK_LSHIFT, 0);
    }
    add_key(keys, LOBYTE(key), 0);
    add_key(keys, LOBYTE(key), KEYEVENTF_KEYUP);
    if (key & SHIFTED) {
        add_key(keys, VK_LSHIFT, KEYEVENTF_KEYUP);
    }
}

static bool count_characters(const wchar_t *text, int *count, HdReply *reply) {
    for (; *text; text += 1 + IS_SURROGATE_PAIR(text[0], text[1]), ++*count) {
        if (*count == MAX_CHARACTERS) {
            return hd_fail(reply, NULL, "text must have at most %d characters", MAX_CHARACTERS);
        }
        if ((*text < L' ' && *text != L'\n' && *text != L'\t') || (*text > L'~' && *text < 0xa0)) {
            return hd_fail(reply, NULL, "the control character U+%04X at offset %d cannot be typed",
                           *text, *count);
        }
    }
    return true;
}

/* A thread's input queue is bounded, so the reply waits until the program has taken the keys. */
bool hd_op_type(const HdRequest *request, HdReply *reply) {
    const char *text = hd_need_text(request, "text", reply);
    hd_autofree wchar_t *units = text ? hd_widen(text) : NULL;
    int count = 0;
    if (!units || !count_characters(units, &count, reply) || !hd_desktop_check_input(reply)) {
        return false;
    }
    HWND window = GetForegroundWindow();
    if (window && !hd_window_answers(window, BEFORE_TYPING_MS) && IsWindow(window)) {
        return hd_fail(reply, NULL,
                       "typed 0 of %d characters: window %lu has not taken its earlier keys within "
                       "%d ms",
                       count, (DWORD)(uintptr_t)window, BEFORE_TYPING_MS);
    }
    hd_autofree Keys *keys = hd_allocate(sizeof *keys);
    keys->layout = GetKeyboardLayout(GetWindowThreadProcessId(window, NULL));
    bool caps_lock = is_locked(VK_CAPITAL);
    for (const wchar_t *unit = units; *unit; unit++) {
        add_unit(keys, *unit, caps_lock);
    }
    bool sent = SendInput(keys->count, keys->events, sizeof(INPUT)) == keys->count ||
                hd_fail_system(reply, "send", "the keys");
    hd_window_catch_up(window, 2 * keys->count, AFTER_TYPING_MS);
    return sent;
}

bool hd_op_scroll(const HdRequest *request, HdReply *reply) {
    int64_t notches = 0;
    if (!hd_need_integer(request, "dx", -MAX_NOTCHES, MAX_NOTCHES, &notches, reply) ||
        !hd_desktop_check_input(reply)) {
        return false;
    }
    INPUT notch = {INPUT_MOUSE, .mi = {.mouseData = notches < 0 ? -WHEEL_DELTA : WHEEL_DELTA,
                                       .dwFlags = MOUSEEVENTF_HWHEEL}};
    for (int64_t left = llabs(notches); left > 0; left--) {
        if (!SendInput(1, &notch, sizeof notch)) {
            return hd_fail_system(reply, "turn", "the wheel");
        }
    }
    return true;
}

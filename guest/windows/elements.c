/* Reads the tree of windows, and leaves each window to the source that knows it. */
#include "guest/windows/operations.h"
#include "guest/windows/port.h"
#include "guest/windows/reading.h"

#include <objbase.h>

#define MAX_ELEMENTS 2000
#define MAX_DEPTH 64
#define MAX_TIMEOUT_MS 600000
#define MESSAGE_PATIENCE_MS 3000
#define MAX_READINGS 8 /* a program that hangs in a COM call keeps its reading's thread */

/* Shared by the thread that reads and the one that replies, which may not wait for it. */
struct HdReading {
    SRWLOCK lock; /* of all that the reading thread writes */
    HdBuffer items;
    int count;
    bool truncated;
    LONG users;
    ULONGLONG deadline_ms;
    RECT covers[HD_MAX_WINDOWS]; /* what each top-level window hides, the top one first */
    size_t current;              /* the one that is being read */

    /* For a check of one element. */
    char *key;
    POINT point;
    bool is_reachable, is_focused;
};

static const char *const state_names[] = {"focused",  "disabled",  "checked",   "mixed",
                                          "selected", "expanded",  "collapsed", "pressed",
                                          "readonly", "multiline", "password",  "covered"};

static LONG readings_under_way;

static void note_truncation(HdReading *reading) {
    AcquireSRWLockExclusive(&reading->lock);
    reading->truncated = true;
    ReleaseSRWLockExclusive(&reading->lock);
}

bool hd_reading_is_over(HdReading *reading) {
    bool is_over = reading->count == MAX_ELEMENTS || GetTickCount64() > reading->deadline_ms;
    if (is_over) {
        note_truncation(reading);
    }
    return is_over;
}

LRESULT hd_reading_ask(const HdPlace *place, UINT message, WPARAM first, LPARAM second) {
    DWORD_PTR result = 0;
    if (!hd_reading_is_over(place->reading) &&
        !SendMessageTimeoutW(place->window, message, first, second, SMTO_ABORTIFHUNG,
                             MESSAGE_PATIENCE_MS, &result)) {
        note_truncation(place->reading);
        return 0;
    }
    return (LRESULT)result;
}

/* WindowFromPoint would wait for a program that hangs. */
static bool is_on_top_at(const HdPlace *place, POINT point) {
    const HdReading *reading = place->reading;
    size_t i = 0;
    while (i < reading->current && !PtInRect(&reading->covers[i], point)) {
        i++;
    }
    return i == reading->current;
}

/* Tries the middle, and then the points around it. Gives how many it tried, or 0 if none shows. */
static int find_open_point(const HdPlace *place, RECT box, POINT *point) {
    static const int sixths[] = {3, 1, 5};
    for (int i = 0; i < 9; i++) {
        *point = (POINT){box.left + (box.right - box.left) * sixths[i % 3] / 6,
                         box.top + (box.bottom - box.top) * sixths[i / 3] / 6};
        if (is_on_top_at(place, *point)) {
            return i + 1;
        }
    }
    return 0;
}

static void put_element(HdBuffer *json, const HdPlace *place, const char *key, HdElement element) {
    POINT point;
    int tries = find_open_point(place, element.box, &point);
    int states = element.states | (tries ? 0 : HD_COVERED);
    hd_put(json, NULL, "{");
    hd_put_text(json, "key", key);
    if (place->parent != HD_NO_PARENT) {
        hd_put_integer(json, "parent", place->parent);
    }
    hd_put_text(json, "role", element.role);
    if (element.name && *element.name) {
        hd_put_wide(json, "name", hd_cut(element.name, HD_MAX_NAME_UNITS));
    }
    if (element.value && !(states & HD_PASSWORD)) {
        hd_put_wide(json, "value", hd_cut(element.value, HD_MAX_VALUE_UNITS));
    }
    hd_put_box(json, "box", element.box);
    if (tries > 1) {
        hd_put(json, "point", "");
        hd_buffer_print(json, "[%ld,%ld]", point.x, point.y);
    }
    hd_put(json, "states", "[");
    for (size_t i = 0; i < HD_COUNT(state_names); i++) {
        if (states >> i & 1) {
            hd_put_text(json, NULL, state_names[i]);
        }
    }
    hd_buffer_print(json, "]}");
}

bool hd_reading_add(HdPlace *place, HdElement element) {
    HdReading *reading = place->reading;
    if (++place->depth > MAX_DEPTH) {
        note_truncation(reading);
        return false;
    }
    if (hd_reading_is_over(reading) || !IntersectRect(&element.box, &element.box, &place->view)) {
        return false;
    }
    if (!element.role) {
        return true;
    }
    hd_autoclear HdBuffer key = {0}, item = {0};
    hd_buffer_print(&key, "%lx:%.200s", (DWORD)(uintptr_t)place->window,
                    element.part ? element.part : "");
    put_element(&item, place, key.data, element);
    bool is_checked = reading->key && strcmp(reading->key, key.data) == 0;
    bool is_reachable =
        is_checked && PtInRect(&element.box, reading->point) && is_on_top_at(place, reading->point);
    AcquireSRWLockExclusive(&reading->lock);
    hd_put(&reading->items, NULL, item.data);
    place->parent = reading->count++;
    reading->is_reachable |= is_reachable;
    reading->is_focused |= is_checked && element.states & HD_FOCUSED;
    ReleaseSRWLockExclusive(&reading->lock);
    return true;
}

static HdElement describe_window(HWND window) {
    HdElement element = {0};
    GUITHREADINFO input = {sizeof input};
    GetGUIThreadInfo(0, &input);
    GetWindowRect(window, &element.box);
    if (window == input.hwndFocus || IsChild(window, input.hwndFocus)) {
        element.states |= HD_FOCUSED;
    }
    for (HWND part = window; part; part = GetAncestor(part, GA_PARENT)) {
        element.states |= GetWindowLongW(part, GWL_STYLE) & WS_DISABLED ? HD_DISABLED : 0;
    }
    return element;
}

static void add_window(HdPlace place);

/* A combo box is one element, though its field is a window. */
static void add_child_windows(HdPlace place) {
    RECT inside = hd_window_client_box(place.window);
    wchar_t class_name[64] = L"";
    GetClassNameW(place.window, class_name, HD_COUNT(class_name));
    if (!IntersectRect(&place.view, &place.view, &inside) ||
        (hd_contains(class_name, L"combobox") && !hd_contains(class_name, L"comboboxex"))) {
        return;
    }
    for (place.window = GetWindow(place.window, GW_CHILD);
         place.window && !hd_reading_is_over(place.reading);
         place.window = GetWindow(place.window, GW_HWNDNEXT)) {
        if (IsWindowVisible(place.window)) {
            add_window(place);
        }
    }
}

static void add_window(HdPlace place) {
    HdElement element = describe_window(place.window);
    if (!IntersectRect(&place.view, &place.view, &element.box)) {
        return;
    }
    if (hd_controls_add(&place, element) || hd_automation_add(&place) ||
        (!hd_lists_is_table(place.window) && hd_accessible_add(&place)) ||
        hd_lists_add(&place, element) || hd_reading_add(&place, element)) {
        add_child_windows(place);
    }
}

/* A menu or a combo box's list is a window of its own, and is read as a control is. */
static void add_top_window(HdPlace place) {
    wchar_t title[HD_MAX_NAME_UNITS + 2] = L"", class_name[64] = L"";
    GetWindowTextW(place.window, title, HD_COUNT(title));
    GetClassNameW(place.window, class_name, HD_COUNT(class_name));
    bool is_popup = wcscmp(class_name, L"#32768") == 0 || hd_contains(class_name, L"combolbox");
    HdElement element = describe_window(place.window);
    element.part = "top";
    element.role = wcscmp(class_name, L"#32770") == 0 ? "dialog" : "window";
    element.name = title;
    if (IsIconic(place.window) || !hd_reading_add(&place, element)) {
        return;
    }
    if (!hd_window_answers(place.window, MESSAGE_PATIENCE_MS)) {
        note_truncation(place.reading);
    } else if (is_popup) {
        add_window(place);
    } else {
        if (!hd_automation_add(&place)) {
            hd_accessible_add_menu_bar(place);
            hd_accessible_add(&place);
        }
        add_child_windows(place);
    }
}

static void release_reading(HdReading *reading) {
    if (InterlockedDecrement(&reading->users) == 0) {
        hd_buffer_clear(&reading->items);
        free(reading->key);
        free(reading);
        InterlockedDecrement(&readings_under_way);
    }
}

static DWORD WINAPI read_windows(void *data) {
    HdReading *reading = data;
    hd_desktop_join();
    CoInitializeEx(NULL, COINIT_MULTITHREADED);
    HdPlace place = {reading,
                     .parent = HD_NO_PARENT,
                     {0, 0, GetSystemMetrics(SM_CXSCREEN), GetSystemMetrics(SM_CYSCREEN)}};
    HWND windows[HD_MAX_WINDOWS];
    size_t count = hd_desktop_list(windows);
    HWND checked = reading->key ? (HWND)(uintptr_t)strtoul(reading->key, NULL, 16) : NULL;
    for (size_t i = 0; i < count; i++) {
        place.window = windows[i];
        reading->current = i;
        if (!(GetWindowLongW(windows[i], GWL_EXSTYLE) & WS_EX_TRANSPARENT)) {
            GetWindowRect(windows[i], &reading->covers[i]);
        }
        if (!reading->key || GetAncestor(checked, GA_ROOT) == windows[i]) {
            add_top_window(place);
        }
    }
    CoUninitialize();
    release_reading(reading);
    return 0;
}

/* Takes `wanted`. Gives the reading as far as it has come by the request's time-out, locked. */
static HdReading *take_reading(HdReading wanted, const HdRequest *request, HdReply *reply) {
    HdReading *reading = memcpy(hd_allocate(sizeof wanted), &wanted, sizeof wanted);
    reading->users = 1;
    int64_t timeout_ms = 0;
    bool has_room = InterlockedIncrement(&readings_under_way) <= MAX_READINGS ||
                    hd_fail(reply, NULL, "%d readings wait for a program that hangs", MAX_READINGS);
    if (!has_room || !hd_desktop_check_input(reply) ||
        !hd_need_integer(request, "timeout_ms", 1, MAX_TIMEOUT_MS, &timeout_ms, reply)) {
        release_reading(reading);
        return NULL;
    }
    reading->users = 2;
    reading->deadline_ms = GetTickCount64() + timeout_ms;
    HANDLE thread = CreateThread(NULL, 0, read_windows, reading, 0, NULL);
    if (!thread) {
        abort(); /* for want of memory */
    }
    if (WaitForSingleObject(thread, timeout_ms) != WAIT_OBJECT_0) {
        note_truncation(reading);
    }
    CloseHandle(thread);
    AcquireSRWLockExclusive(&reading->lock);
    return reading;
}

bool hd_op_elements(const HdRequest *request, HdReply *reply) {
    HdReading *reading = take_reading((HdReading){0}, request, reply);
    if (!reading) {
        return false;
    }
    hd_put_boolean(&reply->fields, "truncated", reading->truncated);
    hd_put(&reply->fields, "elements", "[");
    hd_buffer_add(&reply->fields, reading->items.data, reading->items.size);
    hd_buffer_print(&reply->fields, "]");
    ReleaseSRWLockExclusive(&reading->lock);
    release_reading(reading);
    return true;
}

bool hd_op_element_check(const HdRequest *request, HdReply *reply) {
    const char *key = hd_need_text(request, "key", reply);
    const HdJson *point = hd_field(request, "point");
    if (!key) {
        return false;
    }
    if (!point || !point->first || !point->first->next) {
        return hd_fail(reply, NULL, "point must be [x,y]");
    }
    HdReading *reading = take_reading(
        (HdReading){.key = _strdup(key), {point->first->integer, point->first->next->integer}},
        request, reply);
    if (!reading) {
        return false;
    }
    hd_put_boolean(&reply->fields, "reachable", reading->is_reachable);
    hd_put_boolean(&reply->fields, "focused", reading->is_focused);
    ReleaseSRWLockExclusive(&reading->lock);
    release_reading(reading);
    return true;
}

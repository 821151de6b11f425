#include "guest/windows/desktop.h"

#include "guest/windows/operations.h"

#include <dwmapi.h>

#define QUIET_ANSWERS 4
#define EVENTS_PER_PAUSE_MS 64
#define WAITED_MS_PER_PAUSE_MS 4
#define MAX_PAUSE_MS 1000
#define ANSWER_PATIENCE_MS 5000
#define FOCUS_PATIENCE_MS 5000
#define FOCUS_POLL_MS 20
#define CLOAKED 14 /* DWMWA_CLOAKED, from Windows 8 on */

typedef struct {
    HWND *windows;
    size_t count;
} Listing;

void hd_desktop_join(void) {
    static HDESK desktop;
    desktop = desktop ? desktop : GetThreadDesktop(GetCurrentThreadId());
    SetThreadDesktop(desktop);
}

bool hd_desktop_has_input(void) {
    HDESK desktop = OpenInputDesktop(0, FALSE, DESKTOP_READOBJECTS);
    wchar_t name[32] = L"";
    if (desktop) {
        GetUserObjectInformationW(desktop, UOI_NAME, name, sizeof name, NULL);
        CloseDesktop(desktop);
    }
    return _wcsicmp(name, L"Default") == 0;
}

bool hd_desktop_check_input(HdReply *reply) {
    return hd_desktop_has_input() ||
           hd_fail(reply, NULL,
                   "Windows shows its sign-in screen, its lock screen or a UAC prompt, where the "
                   "guest program cannot act or acknowledge input");
}

static BOOL CALLBACK add_shown(HWND window, LPARAM data) {
    Listing *listing = (Listing *)data;
    DWORD cloaked = 0;
    if (IsWindowVisible(window)) {
        DwmGetWindowAttribute(window, CLOAKED, &cloaked, sizeof cloaked);
        listing->windows[listing->count] = window;
        listing->count += !cloaked;
    }
    return listing->count < HD_MAX_WINDOWS;
}

size_t hd_desktop_list(HWND windows[HD_MAX_WINDOWS]) {
    Listing listing = {windows};
    if (hd_desktop_has_input()) {
        EnumWindows(add_shown, (LPARAM)&listing);
    }
    return listing.count;
}

RECT hd_window_client_box(HWND window) {
    RECT box = {0};
    GetClientRect(window, &box);
    MapWindowPoints(window, NULL, (POINT *)&box, 2);
    return box;
}

bool hd_window_answers(HWND window, DWORD patience_ms) {
    return SendMessageTimeoutW(window, WM_NULL, 0, 0, SMTO_NORMAL, patience_ms, &(DWORD_PTR){0});
}

/* What changes while a thread handles input. Sharing its input would tell more, but that resets its
 * Caps Lock and modifiers. */
typedef struct {
    GUITHREADINFO input;
    FILETIME kernel, user;
} Progress;

static Progress sample_progress(HWND window) {
    DWORD id = GetWindowThreadProcessId(window, NULL);
    Progress progress = {{sizeof progress.input}};
    GetGUIThreadInfo(id, &progress.input);
    progress.input.flags &= ~GUI_CARETBLINKING;
    HANDLE thread = OpenThread(THREAD_QUERY_INFORMATION, FALSE, id);
    GetThreadTimes(thread, &(FILETIME){0}, &(FILETIME){0}, &progress.kernel, &progress.user);
    CloseHandle(thread);
    return progress;
}

/* A sent message overtakes input, so an answer shows only that the program has taken one more.
 * Answering uses the processor too, so that sign alone keeps us for only a few answers. It also
 * slows the program, so the pauses grow while its caret moves. */
void hd_window_catch_up(HWND window, int events, DWORD patience_ms) {
    ULONGLONG began_ms = GetTickCount64(), deadline_ms = began_ms + patience_ms;
    Progress before = {0};
    int quiet = 0, still = 0;
    for (int left = events; window && left > 0 && quiet < QUIET_ANSWERS && still < HD_FEW_EVENTS &&
                            GetTickCount64() < deadline_ms &&
                            hd_window_answers(window, HD_MIN(patience_ms, ANSWER_PATIENCE_MS));
         left--) {
        DWORD longer_ms = still == 0 ? (GetTickCount64() - began_ms) / WAITED_MS_PER_PAUSE_MS : 0;
        Sleep(1 + events / EVENTS_PER_PAUSE_MS + HD_MIN(longer_ms, MAX_PAUSE_MS));
        Progress now = sample_progress(window);
        quiet = memcmp(&before, &now, sizeof now) == 0 ? quiet + 1 : 0;
        still = memcmp(&before.input, &now.input, sizeof now.input) == 0 ? still + 1 : 0;
        before = now;
    }
}

/* Not the taskbar, a menu, a tip or a window that only owns others. */
static bool is_listed(HWND window) {
    RECT frame = {0};
    GetWindowRect(window, &frame);
    bool is_tool = GetWindowLongW(window, GWL_EXSTYLE) & WS_EX_TOOLWINDOW;
    bool has_caption = (GetWindowLongW(window, GWL_STYLE) & WS_CAPTION) == WS_CAPTION;
    return !IsRectEmpty(&frame) && window != GetShellWindow() &&
           (has_caption || (!is_tool && GetWindowTextLengthW(window) > 0));
}

/* Its class is its program's file name, as X has it for a program under Wine. */
static void put_window(HdBuffer *json, HWND window) {
    wchar_t title[HD_MAX_NAME_UNITS + 2] = L"", program[MAX_PATH] = L"";
    DWORD pid = 0;
    GetWindowTextW(window, title, HD_COUNT(title));
    GetWindowThreadProcessId(window, &pid);
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid);
    QueryFullProcessImageNameW(process, 0, program, &(DWORD){HD_COUNT(program)});
    CloseHandle(process);
    const wchar_t *separator = wcsrchr(_wcslwr(program), L'\\');
    hd_put(json, NULL, "{");
    hd_put_integer(json, "id", (uintptr_t)window);
    hd_put_wide(json, "title", hd_cut(title, HD_MAX_NAME_UNITS));
    hd_put_wide(json, "class", separator ? separator + 1 : program);
    hd_put_integer(json, "pid", pid);
    hd_put_box(json, "box", hd_window_client_box(window));
    hd_put_boolean(json, "focused", window == GetForegroundWindow());
    hd_put_boolean(json, "minimized", IsIconic(window));
    hd_buffer_print(json, "}");
}

bool hd_op_windows(const HdRequest *request, HdReply *reply) {
    HWND windows[HD_MAX_WINDOWS];
    hd_put(&reply->fields, "windows", "[");
    for (size_t i = hd_desktop_list(windows); i-- > 0;) {
        if (is_listed(windows[i])) {
            put_window(&reply->fields, windows[i]);
        }
    }
    hd_buffer_print(&reply->fields, "]");
    return true;
}

bool hd_op_focus(const HdRequest *request, HdReply *reply) {
    int64_t id = 0;
    if (!hd_need_integer(request, "window", 1, UINT32_MAX, &id, reply) ||
        !hd_desktop_check_input(reply)) {
        return false;
    }
    HWND window = (HWND)(uintptr_t)id;
    if (!IsWindowVisible(window) || GetAncestor(window, GA_ROOT) != window) {
        return hd_fail(reply, NULL, "there is no window %lu; list the windows again", (DWORD)id);
    }
    if (IsIconic(window)) {
        ShowWindowAsync(window, SW_RESTORE);
    }
    for (ULONGLONG end_ms = GetTickCount64() + FOCUS_PATIENCE_MS; GetTickCount64() < end_ms;) {
        HWND target = IsWindowEnabled(window)
                          ? window
                          : GetLastActivePopup(GetAncestor(window, GA_ROOTOWNER));
        /* Only the source of the latest input may choose the foreground. This input is empty. */
        SendInput(1, &(INPUT){INPUT_MOUSE}, sizeof(INPUT));
        SetForegroundWindow(target);
        SetWindowPos(target, HWND_TOP, 0, 0, 0, 0, SWP_NOMOVE | SWP_NOSIZE | SWP_ASYNCWINDOWPOS);
        hd_window_catch_up(target, HD_FEW_EVENTS, FOCUS_PATIENCE_MS);
        if (GetForegroundWindow() == target && !IsIconic(window)) {
            return true;
        }
        Sleep(FOCUS_POLL_MS);
    }
    return hd_fail(reply, NULL, "window %lu did not take the focus within %d ms", (DWORD)id,
                   FOCUS_PATIENCE_MS);
}

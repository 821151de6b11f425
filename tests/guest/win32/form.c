/* form.exe LOG: a window of standard controls, with a canvas that only MSAA describes. The canvas
 * has the focus at first, and appends each character that it receives to LOG, in UTF-16. */
#include <windows.h>

#include <commctrl.h>
#include <ole2.h>
#include <oleacc.h>
#include <shellapi.h>

static HWND canvas;
static HANDLE log_file;

/* The canvas is a table, and its simple children are these. */
static const struct {
    const wchar_t *name, *value;
    long role, state;
} parts[] = {
    {L"Ledger", NULL, ROLE_SYSTEM_TABLE, 0},
    {L"Total", L"12.50", ROLE_SYSTEM_CELL, STATE_SYSTEM_SELECTED},
    {L"PIN", L"4711", ROLE_SYSTEM_TEXT, STATE_SYSTEM_PROTECTED},
    {L"Unseen", NULL, ROLE_SYSTEM_CELL, STATE_SYSTEM_INVISIBLE},
};

static HRESULT WINAPI query(IAccessible *self, REFIID id, void **object) {
    BOOL is_known = IsEqualIID(id, &IID_IUnknown) || IsEqualIID(id, &IID_IDispatch) ||
                    IsEqualIID(id, &IID_IAccessible);
    *object = is_known ? self : NULL;
    return is_known ? S_OK : E_NOINTERFACE;
}

static ULONG WINAPI count_user(IAccessible *self) {
    return 1;
}

static HRESULT WINAPI count_children(IAccessible *self, LONG *count) {
    *count = ARRAYSIZE(parts) - 1;
    return S_OK;
}

static HRESULT WINAPI give_child(IAccessible *self, VARIANT child, IDispatch **object) {
    *object = NULL;
    return S_FALSE;
}

static HRESULT WINAPI give_name(IAccessible *self, VARIANT child, BSTR *text) {
    *text = SysAllocString(parts[V_I4(&child)].name);
    return S_OK;
}

static HRESULT WINAPI give_value(IAccessible *self, VARIANT child, BSTR *text) {
    *text = SysAllocString(parts[V_I4(&child)].value);
    return S_OK;
}

static HRESULT WINAPI give_role(IAccessible *self, VARIANT child, VARIANT *number) {
    V_VT(number) = VT_I4;
    V_I4(number) = parts[V_I4(&child)].role;
    return S_OK;
}

static HRESULT WINAPI give_state(IAccessible *self, VARIANT child, VARIANT *number) {
    V_VT(number) = VT_I4;
    V_I4(number) = parts[V_I4(&child)].state;
    return S_OK;
}

static HRESULT WINAPI locate(IAccessible *self, LONG *x, LONG *y, LONG *width, LONG *height,
                             VARIANT child) {
    RECT box;
    GetWindowRect(canvas, &box);
    *x = box.left + 50 * V_I4(&child);
    *y = box.top;
    *width = V_I4(&child) ? 50 : box.right - box.left;
    *height = box.bottom - box.top;
    return S_OK;
}

static IAccessibleVtbl methods = {query,      count_user,
                                  count_user, .get_accChildCount = count_children,
                                  give_child, give_name,
                                  give_value, .get_accRole = give_role,
                                  give_state, .accLocation = locate};
static IAccessible accessible = {&methods};

static LRESULT CALLBACK handle(HWND window, UINT message, WPARAM first, LPARAM second) {
    if (message == WM_CHAR && window == canvas) {
        WriteFile(log_file, &first, sizeof(wchar_t), &(DWORD){0}, NULL);
    } else if (message == WM_GETOBJECT && window == canvas && (LONG)second == OBJID_CLIENT) {
        return LresultFromObject(&IID_IAccessible, first, (IUnknown *)&accessible);
    } else if (message == WM_SETFOCUS && window != canvas) {
        SetFocus(canvas);
    } else if (message == WM_DESTROY) {
        PostQuitMessage(0);
    }
    return DefWindowProcW(window, message, first, second);
}

static HWND add(HWND form, const wchar_t *kind, const wchar_t *text, DWORD style, int height) {
    static int y;
    y += 36;
    return CreateWindowW(kind, text, WS_CHILD | WS_VISIBLE | style, 10, y - 30, 300, height, form,
                         NULL, NULL, NULL);
}

int main(void) {
    CoInitialize(NULL);
    InitCommonControls();
    log_file = CreateFileW(CommandLineToArgvW(GetCommandLineW(), &(int){0})[1], FILE_APPEND_DATA,
                           FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_ALWAYS, 0, NULL);
    RegisterClassW(&(WNDCLASSW){
        .lpfnWndProc = handle, .hbrBackground = (HBRUSH)COLOR_WINDOW, .lpszClassName = L"Form"});
    HWND form = CreateWindowW(L"Form", L"Invoice", WS_OVERLAPPEDWINDOW, 40, 40, 360, 480, NULL,
                              NULL, NULL, NULL);
    canvas = add(form, L"Form", L"", WS_BORDER, 30);
    add(form, L"STATIC", L"&Amount:", 0, 30);
    add(form, L"EDIT", L"7", WS_BORDER, 30);
    add(form, L"EDIT", L"hunter2", WS_BORDER | ES_PASSWORD, 30);
    add(form, L"BUTTON", L"Paid", BS_AUTOCHECKBOX, 30);
    add(form, L"BUTTON", L"&Save && close", WS_DISABLED, 30);
    ShowWindow(add(form, L"BUTTON", L"Hidden", 0, 30), SW_HIDE);
    HWND tabs = add(form, WC_TABCONTROLW, L"", 0, 30);
    SendMessageW(tabs, TCM_INSERTITEMW, 0, (LPARAM) & (TCITEMW){TCIF_TEXT, .pszText = L"Lines"});
    HWND combo = add(form, L"COMBOBOX", L"", CBS_DROPDOWNLIST, 120);
    SendMessageW(combo, CB_ADDSTRING, 0, (LPARAM)L"EUR");
    SendMessageW(combo, CB_ADDSTRING, 0, (LPARAM)L"JPY");
    SendMessageW(combo, CB_SETCURSEL, 0, 0);
    ShowWindow(form, SW_SHOW);
    for (MSG message; GetMessageW(&message, NULL, 0, 0) > 0;) {
        TranslateMessage(&message);
        DispatchMessageW(&message);
    }
    return 0;
}

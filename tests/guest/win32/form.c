/* form.exe LOG: a window of standard controls, with a canvas that only MSAA describes. The canvas
 * has the focus at first, and appends each character that it receives to LOG, in UTF-16. */
#include <windows.h>

#include <commctrl.h>
#include <ole2.h>
#include <oleacc.h>
#include <shellapi.h>

static HWND form, canvas, popup_window;
static WNDPROC usual_popup_handler;
static HANDLE log_file;

typedef struct {
    const wchar_t *name, *value;
    long role, state;
} Part;

/* The first part is the object itself, and the rest are its simple children. */
typedef struct {
    IAccessible accessible;
    HMENU menu;
    long child_count;
    Part parts[4];
} Object;

static IAccessibleVtbl methods;
static Object table = {{&methods},
                       NULL,
                       3,
                       {
                           {L"Ledger", NULL, ROLE_SYSTEM_TABLE},
                           {L"Total", L"12.50", ROLE_SYSTEM_CELL, STATE_SYSTEM_SELECTED},
                           {L"PIN", L"4711", ROLE_SYSTEM_TEXT, STATE_SYSTEM_PROTECTED},
                           {L"Unseen", NULL, ROLE_SYSTEM_CELL, STATE_SYSTEM_INVISIBLE},
                       }};

/* Windows would describe the menus by itself. Wine does not. */
static Object bar = {{&methods},
                     NULL,
                     1,
                     {
                         {NULL, NULL, ROLE_SYSTEM_MENUBAR},
                         {L"File", NULL, ROLE_SYSTEM_MENUITEM},
                     }};
static Object popup = {{&methods},
                       NULL,
                       2,
                       {
                           {L"File", NULL, ROLE_SYSTEM_MENUPOPUP},
                           {L"Print", NULL, ROLE_SYSTEM_MENUITEM, STATE_SYSTEM_UNAVAILABLE},
                           {L"Close", NULL, ROLE_SYSTEM_MENUITEM},
                       }};

static const Part *part_of(IAccessible *self, VARIANT child) {
    return &((Object *)self)->parts[V_I4(&child)];
}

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
    *count = ((Object *)self)->child_count;
    return S_OK;
}

static HRESULT WINAPI give_child(IAccessible *self, VARIANT child, IDispatch **object) {
    *object = NULL;
    return S_FALSE;
}

static HRESULT WINAPI give_name(IAccessible *self, VARIANT child, BSTR *text) {
    *text = SysAllocString(part_of(self, child)->name);
    return S_OK;
}

static HRESULT WINAPI give_value(IAccessible *self, VARIANT child, BSTR *text) {
    *text = SysAllocString(part_of(self, child)->value);
    return S_OK;
}

static HRESULT WINAPI give_role(IAccessible *self, VARIANT child, VARIANT *number) {
    V_VT(number) = VT_I4;
    V_I4(number) = part_of(self, child)->role;
    return S_OK;
}

static HRESULT WINAPI give_state(IAccessible *self, VARIANT child, VARIANT *number) {
    V_VT(number) = VT_I4;
    V_I4(number) = part_of(self, child)->state;
    return S_OK;
}

static HRESULT WINAPI locate(IAccessible *self, LONG *x, LONG *y, LONG *width, LONG *height,
                             VARIANT child) {
    const Object *object = (Object *)self;
    RECT box;
    GetWindowRect(object == &table ? canvas : object == &bar ? form : popup_window, &box);
    if (V_I4(&child) && object->menu) {
        GetMenuItemRect(object == &bar ? form : NULL, object->menu, V_I4(&child) - 1, &box);
    } else if (V_I4(&child)) {
        box.left += 50 * V_I4(&child);
        box.right = box.left + 50;
    }
    *x = box.left;
    *y = box.top;
    *width = box.right - box.left;
    *height = box.bottom - box.top;
    return S_OK;
}

static IAccessibleVtbl methods = {query,      count_user,
                                  count_user, .get_accChildCount = count_children,
                                  give_child, give_name,
                                  give_value, .get_accRole = give_role,
                                  give_state, .accLocation = locate};

static LRESULT CALLBACK handle_popup(HWND window, UINT message, WPARAM first, LPARAM second) {
    return message == WM_GETOBJECT && (LONG)second == OBJID_CLIENT
               ? LresultFromObject(&IID_IAccessible, first, (IUnknown *)&popup)
               : CallWindowProcW(usual_popup_handler, window, message, first, second);
}

static LRESULT CALLBACK handle(HWND window, UINT message, WPARAM first, LPARAM second) {
    if (message == WM_CHAR && window == canvas) {
        WriteFile(log_file, &first, sizeof(wchar_t), &(DWORD){0}, NULL);
    } else if (message == WM_GETOBJECT && window == canvas && (LONG)second == OBJID_CLIENT) {
        return LresultFromObject(&IID_IAccessible, first, (IUnknown *)&table);
    } else if (message == WM_GETOBJECT && window == form && (LONG)second == OBJID_MENU) {
        return LresultFromObject(&IID_IAccessible, first, (IUnknown *)&bar);
    } else if (message == WM_ENTERIDLE && second && (HWND)second != popup_window) {
        popup_window = (HWND)second;
        usual_popup_handler =
            (WNDPROC)SetWindowLongW(popup_window, GWL_WNDPROC, (LONG)handle_popup);
    } else if (message == WM_SETFOCUS && window != canvas) {
        SetFocus(canvas);
    } else if (message == WM_DESTROY || (message == WM_COMMAND && first == IDCLOSE)) {
        PostQuitMessage(0);
    }
    return DefWindowProcW(window, message, first, second);
}

static HWND add(const wchar_t *kind, const wchar_t *text, DWORD style, int height) {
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
    bar.menu = CreateMenu();
    popup.menu = CreatePopupMenu();
    AppendMenuW(bar.menu, MF_POPUP, (UINT_PTR)popup.menu, L"File");
    AppendMenuW(popup.menu, MF_GRAYED, 0, L"Print");
    AppendMenuW(popup.menu, 0, IDCLOSE, L"Close");
    form = CreateWindowW(L"Form", L"Invoice", WS_OVERLAPPEDWINDOW, 40, 40, 360, 480, NULL, bar.menu,
                         NULL, NULL);
    canvas = add(L"Form", L"", WS_BORDER, 30);
    add(L"STATIC", L"&Amount:", 0, 30);
    add(L"EDIT", L"7", WS_BORDER, 30);
    add(L"EDIT", L"hunter2", WS_BORDER | ES_PASSWORD, 30);
    add(L"BUTTON", L"Paid", BS_AUTOCHECKBOX, 30);
    add(L"BUTTON", L"&Save && close", WS_DISABLED, 30);
    ShowWindow(add(L"BUTTON", L"Hidden", 0, 30), SW_HIDE);
    HWND tabs = add(WC_TABCONTROLW, L"", 0, 30);
    SendMessageW(tabs, TCM_INSERTITEMW, 0, (LPARAM) & (TCITEMW){TCIF_TEXT, .pszText = L"Lines"});
    HWND combo = add(L"COMBOBOX", L"", CBS_DROPDOWNLIST, 120);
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

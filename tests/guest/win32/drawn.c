/* drawn.exe: a window with no controls of Windows's, whose parts only UI Automation describes, as
 * in WPF. A click moves the focus to the part under it. */
#define INITGUID
#include <windows.h>

#include <ole2.h>
#include <uiautomation.h>

enum {
    BUTTON = 50000,
    EDIT = 50004,
    TEXT = 50020,
    GROUP = 50026,
    WINDOW = 50032,
    PANE = 50033
};
enum {
    ROW_HEIGHT = 30
};

typedef struct {
    int parent, type;
    const wchar_t *name;
    int flipped; /* the one property that is not as usual */
    IRawElementProviderSimple simple;
    IRawElementProviderFragment fragment;
    IRawElementProviderFragmentRoot root;
} Part;

/* Each is a row of the window. */
static Part parts[] = {
    {-1, WINDOW, L"Order"},
    {0, PANE, L"Layout"},
    {1, GROUP, L"Customer"},
    {2, EDIT, L"Straße"},
    {2, EDIT, L"PIN", UIA_IsPasswordPropertyId},
    {1, BUTTON, L"Send", UIA_IsEnabledPropertyId},
    {5, TEXT, L"Caption", UIA_IsControlElementPropertyId},
    {0, BUTTON, L"Unseen", UIA_IsOffscreenPropertyId},
};
static const int count = ARRAYSIZE(parts);
static HWND window;
static int focused;
static HRESULT(WINAPI *host_provider)(HWND, IRawElementProviderSimple **);
static LRESULT(WINAPI *return_provider)(HWND, WPARAM, LPARAM, IRawElementProviderSimple *);

/* Of any of a part's interfaces. */
static int index_of(void *self) {
    return ((char *)self - (char *)parts) / sizeof *parts;
}

static HRESULT WINAPI query(void *self, REFIID id, void **object) {
    Part *part = &parts[index_of(self)];
    *object = IsEqualIID(id, &IID_IUnknown) || IsEqualIID(id, &IID_IRawElementProviderSimple)
                  ? (void *)&part->simple
              : IsEqualIID(id, &IID_IRawElementProviderFragment) ? (void *)&part->fragment
              : IsEqualIID(id, &IID_IRawElementProviderFragmentRoot) && part == parts ? &part->root
                                                                                      : NULL;
    return *object ? S_OK : E_NOINTERFACE;
}

static ULONG WINAPI count_user(void *self) {
    return 1;
}

static HRESULT WINAPI give_options(IRawElementProviderSimple *self, enum ProviderOptions *options) {
    *options = ProviderOptions_ServerSideProvider;
    return S_OK;
}

static HRESULT WINAPI give_pattern(IRawElementProviderSimple *self, int id, IUnknown **pattern) {
    *pattern = NULL;
    return S_OK;
}

static HRESULT WINAPI give_property(IRawElementProviderSimple *self, int id, VARIANT *value) {
    const Part *part = &parts[index_of(self)];
    BOOL is_usual = id == UIA_IsEnabledPropertyId || id == UIA_IsControlElementPropertyId;
    VariantInit(value);
    if (id == UIA_NamePropertyId || id == UIA_FrameworkIdPropertyId) {
        V_VT(value) = VT_BSTR;
        V_BSTR(value) = SysAllocString(id == UIA_NamePropertyId ? part->name : L"Drawn");
    } else if (id == UIA_ControlTypePropertyId) {
        V_VT(value) = VT_I4;
        V_I4(value) = part->type;
    } else if (id == UIA_HasKeyboardFocusPropertyId) {
        V_VT(value) = VT_BOOL;
        V_BOOL(value) = -(index_of(self) == focused);
    } else if (is_usual || id == part->flipped) {
        V_VT(value) = VT_BOOL;
        V_BOOL(value) = -(is_usual != (id == part->flipped));
    }
    return S_OK;
}

static HRESULT WINAPI give_host(IRawElementProviderSimple *self, IRawElementProviderSimple **host) {
    *host = NULL;
    return index_of(self) == 0 ? host_provider(window, host) : S_OK;
}

static HRESULT WINAPI navigate(IRawElementProviderFragment *self, enum NavigateDirection direction,
                               IRawElementProviderFragment **found) {
    int own = index_of(self), next = own + 1;
    int parent = direction == NavigateDirection_FirstChild ? own : parts[own].parent;
    while (next < count && parts[next].parent != parent) {
        next++;
    }
    BOOL is_forward =
        direction == NavigateDirection_FirstChild || direction == NavigateDirection_NextSibling;
    next = is_forward ? next : direction == NavigateDirection_Parent ? parent : -1;
    *found = next >= 0 && next < count ? &parts[next].fragment : NULL;
    return S_OK;
}

static HRESULT WINAPI give_id(IRawElementProviderFragment *self, SAFEARRAY **id) {
    *id = index_of(self) ? SafeArrayCreateVector(VT_I4, 0, 2) : NULL;
    if (*id) {
        memcpy((*id)->pvData, (int[]){UiaAppendRuntimeId, index_of(self)}, 2 * sizeof(int));
    }
    return S_OK;
}

static HRESULT WINAPI locate(IRawElementProviderFragment *self, struct UiaRect *box) {
    POINT corner = {0, index_of(self) * ROW_HEIGHT};
    ClientToScreen(window, &corner);
    *box = (struct UiaRect){corner.x, corner.y, 200, ROW_HEIGHT};
    return S_OK;
}

static HRESULT WINAPI give_root(IRawElementProviderFragment *self,
                                IRawElementProviderFragmentRoot **root) {
    *root = &parts[0].root;
    return S_OK;
}

#define UNKNOWN (void *)query, (void *)count_user, (void *)count_user
static IRawElementProviderSimpleVtbl simple = {UNKNOWN, give_options, give_pattern, give_property,
                                               give_host};
static IRawElementProviderFragmentVtbl fragment = {UNKNOWN, navigate, give_id, locate,
                                                   .get_FragmentRoot = give_root};
static IRawElementProviderFragmentRootVtbl root = {UNKNOWN};

static LRESULT CALLBACK handle(HWND own, UINT message, WPARAM first, LPARAM second) {
    if (message == WM_GETOBJECT && (LONG)second == UiaRootObjectId) {
        return return_provider(own, first, second, &parts[0].simple);
    }
    if (message == WM_LBUTTONDOWN) {
        focused = HIWORD(second) / ROW_HEIGHT;
    }
    return DefWindowProcW(own, message, first, second);
}

int main(void) {
    HMODULE library = LoadLibraryW(L"uiautomationcore.dll");
    host_provider = (void *)GetProcAddress(library, "UiaHostProviderFromHwnd");
    return_provider = (void *)GetProcAddress(library, "UiaReturnRawElementProvider");
    for (Part *part = parts; part < parts + count; part++) {
        part->simple.lpVtbl = &simple;
        part->fragment.lpVtbl = &fragment;
        part->root.lpVtbl = &root;
    }
    CoInitializeEx(NULL, COINIT_MULTITHREADED); /* or Wine can deadlock as it ends that apartment */
    RegisterClassW(&(WNDCLASSW){.lpfnWndProc = handle, .lpszClassName = L"Drawn"});
    window = CreateWindowW(L"Drawn", L"Order", WS_OVERLAPPEDWINDOW | WS_VISIBLE, 40, 40, 300, 320,
                           NULL, NULL, NULL, NULL);
    for (MSG message; GetMessageW(&message, NULL, 0, 0) > 0;) {
        DispatchMessageW(&message);
    }
    return 0;
}

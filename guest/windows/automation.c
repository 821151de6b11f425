/* Elements as UI Automation describes them, for frameworks such as WPF that draw a whole tree of
 * controls in one window. It uses the functions and not the COM client, of which mingw-w64 10
 * declares nothing. */
#include "guest/windows/reading.h"

#include <ole2.h>
#include <uiautomationclient.h>

#define FIRST_CONTROL_TYPE 50000
#define CONTROL_TYPE(id) [(id)-FIRST_CONTROL_TYPE]
#define TITLE_BAR_TYPE 50037
#define EVERY_NODE 0     /* ConditionType_True */
#define NODE_ALONE 1     /* TreeScope_Element */
#define WITH_REFERENCE 1 /* AutomationElementMode_Full */

static const char *const control_type_roles[] = {
    CONTROL_TYPE(50000) = "button",   CONTROL_TYPE(50002) = "checkbox",
    CONTROL_TYPE(50003) = "combobox", CONTROL_TYPE(50004) = "textbox",
    CONTROL_TYPE(50005) = "link",     CONTROL_TYPE(50006) = "img",
    CONTROL_TYPE(50007) = "option",   CONTROL_TYPE(50008) = "listbox",
    CONTROL_TYPE(50009) = "menu",     CONTROL_TYPE(50010) = "menubar",
    CONTROL_TYPE(50011) = "menuitem", CONTROL_TYPE(50012) = "progressbar",
    CONTROL_TYPE(50013) = "radio",    CONTROL_TYPE(50014) = "scrollbar",
    CONTROL_TYPE(50015) = "slider",   CONTROL_TYPE(50016) = "spinbutton",
    CONTROL_TYPE(50017) = "status",   CONTROL_TYPE(50018) = "tablist",
    CONTROL_TYPE(50019) = "tab",      CONTROL_TYPE(50020) = "text",
    CONTROL_TYPE(50021) = "toolbar",  CONTROL_TYPE(50022) = "tooltip",
    CONTROL_TYPE(50023) = "tree",     CONTROL_TYPE(50024) = "treeitem",
    CONTROL_TYPE(50026) = "group",    CONTROL_TYPE(50028) = "table",
    CONTROL_TYPE(50029) = "row",      CONTROL_TYPE(50030) = "document",
    CONTROL_TYPE(50031) = "button",   CONTROL_TYPE(50035) = "columnheader",
    CONTROL_TYPE(50036) = "table",
};

/* A property that is true reads as 1. */
static const struct {
    int property;
    long value;
    HdElementState state;
} state_properties[] = {
    {UIA_HasKeyboardFocusPropertyId, 1, HD_FOCUSED},
    {UIA_IsEnabledPropertyId, 0, HD_DISABLED},
    {UIA_ToggleToggleStatePropertyId, 1, HD_CHECKED},
    {UIA_ToggleToggleStatePropertyId, 2, HD_MIXED},
    {UIA_SelectionItemIsSelectedPropertyId, 1, HD_SELECTED},
    {UIA_ExpandCollapseExpandCollapseStatePropertyId, 0, HD_COLLAPSED},
    {UIA_ExpandCollapseExpandCollapseStatePropertyId, 1, HD_EXPANDED},
    {UIA_ValueIsReadOnlyPropertyId, 1, HD_READONLY},
    {UIA_IsPasswordPropertyId, 1, HD_PASSWORD},
};

/* These come with each node, in one exchange with its program. A value is asked for apart, so that
 * a password's never is. */
static const int fetched_properties[] = {
    UIA_RuntimeIdPropertyId,
    UIA_BoundingRectanglePropertyId,
    UIA_ControlTypePropertyId,
    UIA_NamePropertyId,
    UIA_NativeWindowHandlePropertyId,
    UIA_IsControlElementPropertyId,
    UIA_IsOffscreenPropertyId,
    UIA_IsGridItemPatternAvailablePropertyId,
    UIA_HasKeyboardFocusPropertyId,
    UIA_IsEnabledPropertyId,
    UIA_ToggleToggleStatePropertyId,
    UIA_SelectionItemIsSelectedPropertyId,
    UIA_ExpandCollapseExpandCollapseStatePropertyId,
    UIA_ValueIsReadOnlyPropertyId,
    UIA_IsPasswordPropertyId,
};

/* Laid out as UiaCacheRequest. A UiaCondition that has no operands is its type alone. */
static const int every_node = EVERY_NODE;
static const struct CacheRequest {
    const int *view;
    int scope;
    const int *properties;
    int property_count;
    const int *patterns;
    int pattern_count;
    int mode;
} cache_request = {&every_node, NODE_ALONE, fetched_properties, HD_COUNT(fetched_properties),
                   .mode = WITH_REFERENCE};

static struct {
    HRESULT(WINAPI *node_from_window)(HWND, HANDLE *);
    HRESULT(WINAPI *node_from_variant)(VARIANT *, HANDLE *);
    HRESULT(WINAPI *get_property)(HANDLE, int, VARIANT *);
    HRESULT(WINAPI *navigate)
    (HANDLE, enum NavigateDirection, const int *, const struct CacheRequest *, SAFEARRAY **,
     BSTR *);
    BOOL(WINAPI *release)(HANDLE);
} automation;

/* A node, and the row of a table that holds it and then its fetched properties. */
typedef struct {
    HANDLE handle;
    SAFEARRAY *row;
} Fetched;

void hd_automation_load(void) {
    HMODULE library = LoadLibraryW(L"uiautomationcore.dll");
    if (library) {
        automation.node_from_window = (void *)GetProcAddress(library, "UiaNodeFromHandle");
        automation.node_from_variant = (void *)GetProcAddress(library, "UiaHUiaNodeFromVariant");
        automation.get_property = (void *)GetProcAddress(library, "UiaGetPropertyValue");
        automation.navigate = (void *)GetProcAddress(library, "UiaNavigate");
        automation.release = (void *)GetProcAddress(library, "UiaNodeRelease");
    }
}

/* Borrowed from the row. A property that the node lacks has some other type than its own. */
static VARIANT *fetched_column(Fetched node, LONG column) {
    static VARIANT nothing;
    void *value = NULL;
    return node.row && SafeArrayPtrOfIndex(node.row, (LONG[]){0, column}, &value) == S_OK
               ? value
               : &nothing;
}

static VARIANT *fetched_property(Fetched node, int property) {
    LONG i = 0;
    while (fetched_properties[i] != property) {
        i++;
    }
    return fetched_column(node, 1 + i);
}

/* -1 if the node lacks it. */
static long fetched_number(Fetched node, int property) {
    const VARIANT *value = fetched_property(node, property);
    return V_VT(value) == VT_I4 ? V_I4(value) : V_VT(value) == VT_BOOL ? !!V_BOOL(value) : -1;
}

static ULONG count_items(const VARIANT *array, VARTYPE type) {
    return V_VT(array) == (VT_ARRAY | type) && V_ARRAY(array) && V_ARRAY(array)->cDims == 1
               ? V_ARRAY(array)->rgsabound[0].cElements
               : 0;
}

static RECT box_from(const VARIANT *array) {
    if (count_items(array, VT_R8) != 4) {
        return (RECT){0};
    }
    const double *sides = V_ARRAY(array)->pvData; /* left, top, width and height */
    return (RECT){sides[0], sides[1], sides[0] + sides[2], sides[1] + sides[3]};
}

static wchar_t *text_from(const VARIANT *text) {
    return V_VT(text) == VT_BSTR ? V_BSTR(text) : NULL;
}

/* A grid's cell has the type of whatever it shows, or none. */
static const char *fetched_role(Fetched node) {
    size_t index = fetched_number(node, UIA_ControlTypePropertyId) - FIRST_CONTROL_TYPE;
    const char *role = index < HD_COUNT(control_type_roles) ? control_type_roles[index] : NULL;
    if (fetched_number(node, UIA_IsGridItemPatternAvailablePropertyId) == 1 &&
        (!role || strcmp(role, "text") == 0)) {
        role = "cell";
    }
    return fetched_number(node, UIA_IsControlElementPropertyId) == 0 ? NULL : role;
}

/* Moves `place` inside the node. False if there is nothing to see there. A node that is a window is
 * reached through the tree of windows. */
static bool add_fetched(HdPlace *place, Fetched node) {
    if (fetched_number(node, UIA_IsOffscreenPropertyId) == 1 ||
        fetched_number(node, UIA_NativeWindowHandlePropertyId) > 0 ||
        fetched_number(node, UIA_ControlTypePropertyId) == TITLE_BAR_TYPE) {
        return false;
    }
    hd_autoclear HdBuffer part = {0};
    hd_buffer_print(&part, "node");
    const VARIANT *id = fetched_property(node, UIA_RuntimeIdPropertyId);
    for (ULONG i = 0; i < count_items(id, VT_I4); i++) {
        hd_buffer_print(&part, ".%lx", ((const ULONG *)V_ARRAY(id)->pvData)[i]);
    }
    HdElement element = {part.data, fetched_role(node),
                         text_from(fetched_property(node, UIA_NamePropertyId)),
                         .box = box_from(fetched_property(node, UIA_BoundingRectanglePropertyId))};
    for (size_t i = 0; i < HD_COUNT(state_properties); i++) {
        if (fetched_number(node, state_properties[i].property) == state_properties[i].value) {
            element.states |= state_properties[i].state;
        }
    }
    if (element.role && strcmp(element.role, "radio") == 0 && element.states & HD_SELECTED) {
        element.states ^= HD_SELECTED | HD_CHECKED;
    }
    VARIANT value = {0};
    if (element.role && !(element.states & HD_PASSWORD) &&
        fetched_number(node, UIA_ValueIsReadOnlyPropertyId) >= 0) {
        automation.get_property(node.handle, UIA_ValueValuePropertyId, &value);
    }
    element.value = text_from(&value);
    bool is_shown = hd_reading_add(place, element);
    VariantClear(&value);
    return is_shown;
}

/* Its handle is NULL if there is no such node. */
static Fetched fetch_neighbour(HANDLE from, enum NavigateDirection direction) {
    Fetched node = {0};
    BSTR shape = NULL;
    if (FAILED(
            automation.navigate(from, direction, &every_node, &cache_request, &node.row, &shape))) {
        return (Fetched){0};
    }
    SysFreeString(shape);
    if (node.row) {
        automation.node_from_variant(fetched_column(node, 0), &node.handle);
    }
    return node;
}

static void release_fetched(Fetched node) {
    if (node.handle) {
        automation.release(node.handle);
    }
    SafeArrayDestroy(node.row);
}

static void add_subtree(HdPlace parent, HANDLE handle) {
    Fetched child = fetch_neighbour(handle, NavigateDirection_FirstChild);
    while (child.handle && !hd_reading_is_over(parent.reading)) {
        HdPlace place = parent;
        if (add_fetched(&place, child)) {
            add_subtree(place, child.handle);
        }
        Fetched next = fetch_neighbour(child.handle, NavigateDirection_NextSibling);
        release_fetched(child);
        child = next;
    }
    release_fetched(child);
}

/* Of Win32 and Windows Forms it knows only what MSAA tells it. Wine 8 gives no boxes. */
static bool has_own_tree(HANDLE root) {
    VARIANT framework = {0}, box = {0};
    automation.get_property(root, UIA_FrameworkIdPropertyId, &framework);
    const wchar_t *name = text_from(&framework);
    if (name && *name && wcscmp(name, L"Win32") != 0 && wcscmp(name, L"WinForm") != 0) {
        automation.get_property(root, UIA_BoundingRectanglePropertyId, &box);
    }
    bool has_box = count_items(&box, VT_R8) > 0;
    VariantClear(&framework);
    VariantClear(&box);
    return has_box;
}

bool hd_automation_add(const HdPlace *place) {
    HANDLE root = NULL;
    if (!automation.node_from_window || !automation.node_from_variant || !automation.get_property ||
        !automation.navigate || !automation.release ||
        FAILED(automation.node_from_window(place->window, &root)) || !root) {
        return false;
    }
    bool is_known = has_own_tree(root);
    if (is_known) {
        add_subtree(*place, root);
    }
    automation.release(root);
    return is_known;
}

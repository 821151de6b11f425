/* Elements as Microsoft Active Accessibility (MSAA) describes them. */
#include "guest/windows/reading.h"

#include <ole2.h>
#include <oleacc.h>

#define CHILDREN_AT_ONCE 64
#define HIDDEN (STATE_SYSTEM_INVISIBLE | STATE_SYSTEM_OFFSCREEN)

static const char *const role_names[] = {
    [ROLE_SYSTEM_MENUBAR] = "menubar",
    [ROLE_SYSTEM_MENUPOPUP] = "menu",
    [ROLE_SYSTEM_MENUITEM] = "menuitem",
    [ROLE_SYSTEM_ALERT] = "alert",
    [ROLE_SYSTEM_TOOLTIP] = "tooltip",
    [ROLE_SYSTEM_DOCUMENT] = "document",
    [ROLE_SYSTEM_GROUPING] = "group",
    [ROLE_SYSTEM_TOOLBAR] = "toolbar",
    [ROLE_SYSTEM_STATUSBAR] = "status",
    [ROLE_SYSTEM_TABLE] = "table",
    [ROLE_SYSTEM_COLUMNHEADER] = "columnheader",
    [ROLE_SYSTEM_ROWHEADER] = "rowheader",
    [ROLE_SYSTEM_ROW] = "row",
    [ROLE_SYSTEM_CELL] = "cell",
    [ROLE_SYSTEM_LINK] = "link",
    [ROLE_SYSTEM_LIST] = "listbox",
    [ROLE_SYSTEM_LISTITEM] = "option",
    [ROLE_SYSTEM_OUTLINE] = "tree",
    [ROLE_SYSTEM_OUTLINEITEM] = "treeitem",
    [ROLE_SYSTEM_PAGETABLIST] = "tablist",
    [ROLE_SYSTEM_PAGETAB] = "tab",
    [ROLE_SYSTEM_GRAPHIC] = "img",
    [ROLE_SYSTEM_STATICTEXT] = "text",
    [ROLE_SYSTEM_TEXT] = "textbox",
    [ROLE_SYSTEM_HOTKEYFIELD] = "textbox",
    [ROLE_SYSTEM_PUSHBUTTON] = "button",
    [ROLE_SYSTEM_SPLITBUTTON] = "button",
    [ROLE_SYSTEM_BUTTONDROPDOWN] = "button",
    [ROLE_SYSTEM_BUTTONMENU] = "button",
    [ROLE_SYSTEM_CHECKBUTTON] = "checkbox",
    [ROLE_SYSTEM_RADIOBUTTON] = "radio",
    [ROLE_SYSTEM_COMBOBOX] = "combobox",
    [ROLE_SYSTEM_DROPLIST] = "combobox",
    [ROLE_SYSTEM_PROGRESSBAR] = "progressbar",
    [ROLE_SYSTEM_SLIDER] = "slider",
    [ROLE_SYSTEM_SPINBUTTON] = "spinbutton",
    [ROLE_SYSTEM_SCROLLBAR] = "scrollbar",
};

/* In the order of HdElementState. */
static const long state_bits[] = {
    STATE_SYSTEM_FOCUSED,   STATE_SYSTEM_UNAVAILABLE,
    STATE_SYSTEM_CHECKED,   STATE_SYSTEM_MIXED,
    STATE_SYSTEM_SELECTED,  STATE_SYSTEM_EXPANDED,
    STATE_SYSTEM_COLLAPSED, STATE_SYSTEM_PRESSED,
    STATE_SYSTEM_READONLY,  0,
    STATE_SYSTEM_PROTECTED,
};

/* An object, or one of the simple children that it speaks for. */
typedef struct {
    IAccessible *object;
    VARIANT child;
} Node;

static Node node_of(IAccessible *object, long child) {
    Node node = {object};
    V_VT(&node.child) = VT_I4;
    V_I4(&node.child) = child;
    return node;
}

static long take_number(HRESULT outcome, VARIANT *value) {
    long number = outcome == S_OK && V_VT(value) == VT_I4 ? V_I4(value) : 0;
    VariantClear(value);
    return number;
}

static long role_of(Node node) {
    VARIANT value = {0};
    return take_number(IAccessible_get_accRole(node.object, node.child, &value), &value);
}

/* Moves `place` inside the node. False if there is nothing to see there. */
static bool add_node(HdPlace *place, Node node, long role, const char *part) {
    VARIANT value = {0};
    long state = take_number(IAccessible_get_accState(node.object, node.child, &value), &value);
    long left = 0, top = 0, width = 0, height = 0;
    if (state & HIDDEN ||
        FAILED(IAccessible_accLocation(node.object, &left, &top, &width, &height, node.child))) {
        return false;
    }
    HdElement element = {part, (size_t)role < HD_COUNT(role_names) ? role_names[role] : NULL,
                         .box = {left, top, left + width, top + height}};
    for (size_t i = 0; i < HD_COUNT(state_bits); i++) {
        element.states |= state & state_bits[i] ? 1 << i : 0;
    }
    if (element.role) {
        IAccessible_get_accName(node.object, node.child, &element.name);
    }
    /* A tree's item gives its level as its value. */
    if (element.role && !(state & STATE_SYSTEM_PROTECTED) && role != ROLE_SYSTEM_OUTLINEITEM) {
        IAccessible_get_accValue(node.object, node.child, &element.value);
    }
    bool is_shown = hd_reading_add(place, element);
    SysFreeString(element.name);
    SysFreeString(element.value);
    return is_shown;
}

static void add_children(HdPlace parent, IAccessible *object, const char *part);

/* A child that is a window is reached through the tree of windows. */
static void add_child(HdPlace place, IAccessible *parent, VARIANT *child, const char *part) {
    IAccessible *own = NULL;
    if (V_VT(child) == VT_DISPATCH && V_DISPATCH(child)) {
        IDispatch_QueryInterface(V_DISPATCH(child), &IID_IAccessible, (void **)&own);
    }
    if (!own && V_VT(child) != VT_I4) {
        return;
    }
    Node node = own ? node_of(own, CHILDID_SELF) : node_of(parent, V_I4(child));
    long role = role_of(node);
    if (role != ROLE_SYSTEM_WINDOW && add_node(&place, node, role, part) && own &&
        role != ROLE_SYSTEM_MENUITEM) {
        add_children(place, own, part);
    }
    if (own) {
        IAccessible_Release(own);
    }
}

static void add_children(HdPlace parent, IAccessible *object, const char *part) {
    long count = 0;
    IAccessible_get_accChildCount(object, &count);
    for (long first = 0; first < count && !hd_reading_is_over(parent.reading);
         first += CHILDREN_AT_ONCE) {
        VARIANT children[CHILDREN_AT_ONCE] = {0};
        LONG given = 0;
        AccessibleChildren(object, first, HD_MIN(count - first, CHILDREN_AT_ONCE), children,
                           &given);
        for (LONG i = 0; i < given; i++) {
            hd_autoclear HdBuffer path = {0};
            hd_buffer_print(&path, "%s.%ld", part, first + i);
            add_child(parent, object, &children[i], path.data);
            VariantClear(&children[i]);
        }
    }
}

/* Windows describes a window that it does not know as a bare client, with only windows inside. */
static bool add_object(HdPlace *place, long id, const char *part) {
    IAccessible *object = NULL;
    if (FAILED(AccessibleObjectFromWindow(place->window, id, &IID_IAccessible, (void **)&object)) ||
        !object) {
        return false;
    }
    Node node = node_of(object, CHILDID_SELF);
    long role = role_of(node);
    HdPlace inside = *place;
    if (add_node(&inside, node, role, part)) {
        add_children(inside, object, part);
    }
    IAccessible_Release(object);
    bool is_known = inside.parent != place->parent;
    *place = is_known ? inside : *place;
    return is_known;
}

bool hd_accessible_add(HdPlace *place) {
    return add_object(place, OBJID_CLIENT, "client");
}

void hd_accessible_add_menu_bar(HdPlace place) {
    if (GetMenu(place.window)) {
        add_object(&place, OBJID_MENU, "menu");
    }
}

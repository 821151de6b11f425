#include "guest/elements/roles.h"

#define LEAF HD_ROLE_LEAF
#define FIELD (HD_ROLE_LEAF | HD_ROLE_LABELLED | HD_ROLE_TEXT)
#define GAUGE (HD_ROLE_LEAF | HD_ROLE_LABELLED | HD_ROLE_NUMBER)
#define ITEMS (HD_ROLE_LABELLED | HD_ROLE_CLIPS | HD_ROLE_MANY)

static const HdRole roles[] = {
    [ATSPI_ROLE_ALERT] = {"alert"},
    [ATSPI_ROLE_ARTICLE] = {"article"},
    [ATSPI_ROLE_CHECK_BOX] = {"checkbox", LEAF | HD_ROLE_LABELLED},
    [ATSPI_ROLE_CHECK_MENU_ITEM] = {"menuitemcheckbox", LEAF},
    [ATSPI_ROLE_COLUMN_HEADER] = {"columnheader"},
    [ATSPI_ROLE_COMBO_BOX] = {"combobox", HD_ROLE_LABELLED | HD_ROLE_POPS},
    [ATSPI_ROLE_DIALOG] = {"dialog"},
    [ATSPI_ROLE_DOCUMENT_WEB] = {"document", HD_ROLE_CLIPS},
    [ATSPI_ROLE_ENTRY] = {"textbox", FIELD},
    [ATSPI_ROLE_FILE_CHOOSER] = {"dialog"},
    [ATSPI_ROLE_FORM] = {"form"},
    [ATSPI_ROLE_HEADING] = {"heading"},
    [ATSPI_ROLE_ICON] = {"img", LEAF | HD_ROLE_NAMED},
    [ATSPI_ROLE_IMAGE] = {"img", LEAF | HD_ROLE_NAMED},
    [ATSPI_ROLE_INFO_BAR] = {"alert"},
    [ATSPI_ROLE_INTERNAL_FRAME] = {"group", HD_ROLE_NAMED | HD_ROLE_CLIPS},
    [ATSPI_ROLE_LABEL] = {"text", HD_ROLE_NAMED},
    [ATSPI_ROLE_LEVEL_BAR] = {"meter", GAUGE},
    [ATSPI_ROLE_LINK] = {"link"},
    [ATSPI_ROLE_LIST] = {"list", HD_ROLE_LABELLED | HD_ROLE_MANY},
    [ATSPI_ROLE_LIST_BOX] = {"listbox", ITEMS},
    [ATSPI_ROLE_LIST_ITEM] = {"listitem"},
    [ATSPI_ROLE_MENU] = {"menu", HD_ROLE_POPS},
    [ATSPI_ROLE_MENU_BAR] = {"menubar"},
    [ATSPI_ROLE_MENU_ITEM] = {"menuitem", HD_ROLE_POPS},
    [ATSPI_ROLE_NOTIFICATION] = {"alert"},
    [ATSPI_ROLE_PAGE_TAB] = {"tab"},
    [ATSPI_ROLE_PAGE_TAB_LIST] = {"tablist"},
    [ATSPI_ROLE_PASSWORD_TEXT] = {"textbox", LEAF | HD_ROLE_LABELLED},
    [ATSPI_ROLE_POPUP_MENU] = {"menu", HD_ROLE_POPS},
    [ATSPI_ROLE_PROGRESS_BAR] = {"progressbar", GAUGE},
    [ATSPI_ROLE_PUSH_BUTTON] = {"button", LEAF},
    [ATSPI_ROLE_PUSH_BUTTON_MENU] = {"button", LEAF},
    [ATSPI_ROLE_RADIO_BUTTON] = {"radio", LEAF},
    [ATSPI_ROLE_RADIO_MENU_ITEM] = {"menuitemradio", LEAF},
    [ATSPI_ROLE_ROW_HEADER] = {"rowheader"},
    [ATSPI_ROLE_SCROLL_BAR] = {"scrollbar", LEAF | HD_ROLE_NUMBER},
    [ATSPI_ROLE_SCROLL_PANE] = {NULL, HD_ROLE_CLIPS},
    [ATSPI_ROLE_SEPARATOR] = {NULL, LEAF},
    [ATSPI_ROLE_SLIDER] = {"slider", GAUGE},
    [ATSPI_ROLE_SPIN_BUTTON] = {"spinbutton", FIELD | HD_ROLE_NUMBER},
    [ATSPI_ROLE_STATIC] = {"text", LEAF | HD_ROLE_NAMED},
    [ATSPI_ROLE_STATUS_BAR] = {"status"},
    [ATSPI_ROLE_TABLE] = {"table", ITEMS},
    [ATSPI_ROLE_TABLE_CELL] = {"cell"},
    [ATSPI_ROLE_TABLE_COLUMN_HEADER] = {"columnheader"},
    [ATSPI_ROLE_TABLE_ROW] = {"row"},
    [ATSPI_ROLE_TABLE_ROW_HEADER] = {"rowheader"},
    [ATSPI_ROLE_TERMINAL] = {"textbox", FIELD},
    [ATSPI_ROLE_TEXT] = {"textbox", FIELD},
    [ATSPI_ROLE_TOGGLE_BUTTON] = {"button", LEAF},
    [ATSPI_ROLE_TOOL_BAR] = {"toolbar"},
    [ATSPI_ROLE_TOOL_TIP] = {"tooltip"},
    [ATSPI_ROLE_TREE] = {"tree", ITEMS},
    [ATSPI_ROLE_TREE_ITEM] = {"treeitem"},
    [ATSPI_ROLE_TREE_TABLE] = {"table", ITEMS},
    [ATSPI_ROLE_VIEWPORT] = {NULL, HD_ROLE_CLIPS},
};

HdRole hd_role_of(AtspiRole role, uint64_t states) {
    HdRole known = (size_t)role < G_N_ELEMENTS(roles) ? roles[role] : (HdRole){0};
    bool only_arranges = role == ATSPI_ROLE_FILLER || role == ATSPI_ROLE_LAYERED_PANE ||
                         role == ATSPI_ROLE_ROOT_PANE;
    if (role == ATSPI_ROLE_LIST_ITEM && states & HD_STATE(SELECTABLE)) {
        return (HdRole){"option"};
    }
    if (known.name || known.traits || only_arranges) {
        return known;
    }
    /* A part of a web page that can be edited has the role of what it would otherwise be. */
    uint64_t editable = HD_STATE(EDITABLE) | HD_STATE(FOCUSABLE);
    return (states & editable) == editable ? roles[ATSPI_ROLE_ENTRY]
                                           : (HdRole){"group", HD_ROLE_NAMED};
}

json_t *hd_states_to_json(AtspiRole role, uint64_t states) {
    bool is_toggle = role == ATSPI_ROLE_TOGGLE_BUTTON,
         is_text = hd_role_of(role, states).traits & HD_ROLE_TEXT;
    const struct {
        const char *name;
        bool holds;
    } all[] = {
        {"focused", states & HD_STATE(FOCUSED)},
        {"disabled", !(states & (HD_STATE(ENABLED) | HD_STATE(SENSITIVE)))},
        {"checked", !is_toggle && states & HD_STATE(CHECKED)},
        {"pressed", is_toggle && states & (HD_STATE(CHECKED) | HD_STATE(PRESSED))},
        {"mixed", states & HD_STATE(INDETERMINATE)},
        {"selected", states & HD_STATE(SELECTED)},
        {"expanded", states & HD_STATE(EXPANDED)},
        {"collapsed", states & HD_STATE(EXPANDABLE) && !(states & HD_STATE(EXPANDED))},
        {"readonly", is_text && (states & HD_STATE(READ_ONLY) ||
                                 (role == ATSPI_ROLE_TEXT && !(states & HD_STATE(EDITABLE))))},
        {"required", states & HD_STATE(REQUIRED)},
        {"invalid", states & HD_STATE(INVALID_ENTRY)},
        {"multiline", is_text && states & HD_STATE(MULTI_LINE)},
        {"modal", states & HD_STATE(MODAL)},
        {"password", role == ATSPI_ROLE_PASSWORD_TEXT},
    };
    json_t *names = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        if (all[i].holds) {
            json_array_append_new(names, json_string(all[i].name));
        }
    }
    return names;
}

/* Buttons, fields, labels, list boxes and combo boxes, read through their own messages. A toolkit
 * gives them class names of its own, such as TEdit and ThunderRT6TextBox, so most are known by what
 * they tell a dialog. */
#include "guest/windows/reading.h"

#define TEXT_UNITS (HD_MAX_VALUE_UNITS + 2)
#define MAX_ITEM_UNITS 65536

static wchar_t *ask_text(const HdPlace *place, wchar_t text[TEXT_UNITS]) {
    *text = 0;
    hd_reading_ask(place, WM_GETTEXT, TEXT_UNITS, (LPARAM)text);
    text[TEXT_UNITS - 1] = 0;
    return text;
}

/* "&Save && close" shows as "Save & close". */
static wchar_t *drop_mnemonics(wchar_t *text) {
    wchar_t *to = text;
    for (const wchar_t *from = text; *from; from++) {
        from += *from == L'&' && from[1];
        *to++ = *from;
    }
    *to = 0;
    return text;
}

static void describe_button(const HdPlace *place, DWORD style, HdElement *element) {
    DWORD type = style & BS_TYPEMASK;
    bool is_radio = type == BS_RADIOBUTTON || type == BS_AUTORADIOBUTTON;
    bool is_box = type == BS_CHECKBOX || type == BS_AUTOCHECKBOX || type == BS_3STATE ||
                  type == BS_AUTO3STATE;
    element->role = is_radio ? "radio" : is_box ? "checkbox" : "button";
    LRESULT check = is_radio || is_box ? hd_reading_ask(place, BM_GETCHECK, 0, 0) : 0;
    element->states |= check == BST_CHECKED ? HD_CHECKED : check ? HD_MIXED : 0;
}

/* A list that draws itself may hold no texts, and would then give its items' data. */
static void add_options(HdPlace list, DWORD style) {
    bool has_texts =
        !(style & (LBS_OWNERDRAWFIXED | LBS_OWNERDRAWVARIABLE)) || style & LBS_HASSTRINGS;
    hd_autofree wchar_t *text = hd_allocate(2 * MAX_ITEM_UNITS * sizeof *text);
    LRESULT count = hd_reading_ask(&list, LB_GETCOUNT, 0, 0);
    for (LRESULT i = hd_reading_ask(&list, LB_GETTOPINDEX, 0, 0); i < count; i++) {
        hd_autoclear HdBuffer part = {0};
        hd_buffer_print(&part, "%ld", i);
        HdElement option = {part.data, "option", text};
        hd_reading_ask(&list, LB_GETITEMRECT, i, (LPARAM)&option.box);
        MapWindowPoints(list.window, NULL, (POINT *)&option.box, 2);
        *text = 0;
        if (has_texts && hd_reading_ask(&list, LB_GETTEXTLEN, i, 0) < MAX_ITEM_UNITS) {
            hd_reading_ask(&list, LB_GETTEXT, i, (LPARAM)text);
        }
        option.states = hd_reading_ask(&list, LB_GETSEL, i, 0) > 0 ? HD_SELECTED : 0;
        HdPlace place = list;
        if (!hd_reading_add(&place, option)) {
            break;
        }
    }
}

bool hd_controls_add(HdPlace *place, HdElement element) {
    wchar_t class_name[64] = L"", text[TEXT_UNITS];
    GetClassNameW(place->window, class_name, HD_COUNT(class_name));
    DWORD style = GetWindowLongW(place->window, GWL_STYLE);
    LRESULT code = hd_reading_ask(place, WM_GETDLGCODE, 0, 0);
    bool is_list = hd_contains(class_name, L"listbox") || hd_contains(class_name, L"combolbox");
    bool is_button_class =
        hd_contains(class_name, L"button") || hd_contains(class_name, L"groupbox");
    if (hd_contains(class_name, L"windowsforms") || hd_contains(class_name, L"comboboxex")) {
        return false; /* the first draws its buttons itself, and the second holds a combo box */
    }
    if (is_list) {
        element.role = "listbox";
    } else if (hd_contains(class_name, L"combobox")) {
        element.role = "combobox";
        element.value = ask_text(place, text);
        bool is_open = hd_reading_ask(place, CB_GETDROPPEDSTATE, 0, 0);
        element.states |= is_open ? HD_EXPANDED : HD_COLLAPSED;
    } else if (code & DLGC_HASSETSEL || hd_contains(class_name, L"richedit")) {
        bool is_password = style & ES_PASSWORD || hd_reading_ask(place, EM_GETPASSWORDCHAR, 0, 0);
        element.role = "textbox";
        element.value = is_password ? NULL : ask_text(place, text);
        element.states |= (is_password ? HD_PASSWORD : 0) |
                          (style & ES_READONLY ? HD_READONLY : 0) |
                          (style & ES_MULTILINE ? HD_MULTILINE : 0);
    } else if (code & DLGC_STATIC) {
        bool is_group = is_button_class && (style & BS_TYPEMASK) == BS_GROUPBOX;
        bool is_picture =
            !is_group && ((style & SS_TYPEMASK) == SS_ICON || (style & SS_TYPEMASK) == SS_BITMAP);
        element.name = ask_text(place, text);
        element.name = !is_group && style & SS_NOPREFIX ? text : drop_mnemonics(text);
        element.role = is_group ? "group" : *text && !is_picture ? "text" : NULL;
    } else if (code &
               (DLGC_BUTTON | DLGC_RADIOBUTTON | DLGC_DEFPUSHBUTTON | DLGC_UNDEFPUSHBUTTON)) {
        element.name = drop_mnemonics(ask_text(place, text));
        describe_button(place, style, &element);
    } else {
        return false;
    }
    if (hd_reading_add(place, element) && is_list) {
        add_options(*place, style);
    }
    return true;
}

#include "input/key_names.h"

#include "common/nearest.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* Case, `_`, `-` and spaces don't count. X's own names are here where they are worth suggesting. */
static const struct {
    xkb_keysym_t keysym;
    const char *names[10];
} aliases[] = {
    {XKB_KEY_Control_L,
     {"ctrl", "control", "ctl", "ctrlleft", "ControlLeft", "lctrl", "ctrl_l", "LeftCtrl",
      "LeftControl"}},
    {XKB_KEY_Control_R,
     {"Control_R", "ctrlright", "ControlRight", "rctrl", "ctrl_r", "RightCtrl", "RightControl"}},
    {XKB_KEY_Shift_L, {"shift", "ShiftLeft", "lshift", "LeftShift"}},
    {XKB_KEY_Shift_R, {"Shift_R", "ShiftRight", "rshift", "RightShift"}},
    {XKB_KEY_Alt_L, {"alt", "option", "opt", "AltLeft", "optionleft", "lalt", "Meta_L", "LeftAlt"}},
    {XKB_KEY_Alt_R, {"Alt_R", "AltRight", "optionright", "ralt", "Meta_R", "RightAlt"}},
    {XKB_KEY_ISO_Level3_Shift, {"AltGr", "AltGraph"}},
    {XKB_KEY_Super_L,
     {"super", "win", "windows", "cmd", "command", "meta", "os", "winleft", "MetaLeft", "lwin"}},
    {XKB_KEY_Super_L, {"LeftSuper", "LeftWin", "LeftMeta", "LeftCmd"}},
    {XKB_KEY_Super_R,
     {"Super_R", "winright", "MetaRight", "rwin", "RightSuper", "RightWin", "RightMeta",
      "RightCmd"}},
    {XKB_KEY_Control_L, {"ControlOrMeta"}},
    {XKB_KEY_Return, {"Enter", "Return"}},
    {XKB_KEY_Escape, {"Escape", "esc"}},
    {XKB_KEY_Tab, {"Tab"}},
    {XKB_KEY_space, {"space", "spacebar"}},
    {XKB_KEY_BackSpace, {"BackSpace", "bksp"}},
    {XKB_KEY_Delete, {"Delete", "del"}},
    {XKB_KEY_Insert, {"Insert", "ins"}},
    {XKB_KEY_Home, {"Home"}},
    {XKB_KEY_End, {"End"}},
    {XKB_KEY_Page_Up, {"Page_Up", "pgup"}},
    {XKB_KEY_Page_Down, {"Page_Down", "pgdn", "pgdown"}},
    {XKB_KEY_Up, {"Up", "ArrowUp", "UpArrow"}},
    {XKB_KEY_Down, {"Down", "ArrowDown", "DownArrow"}},
    {XKB_KEY_Left, {"Left", "ArrowLeft", "LeftArrow"}},
    {XKB_KEY_Right, {"Right", "ArrowRight", "RightArrow"}},
    {XKB_KEY_Caps_Lock, {"Caps_Lock", "caps"}},
    {XKB_KEY_Num_Lock, {"Num_Lock"}},
    {XKB_KEY_Scroll_Lock, {"Scroll_Lock"}},
    {XKB_KEY_Print, {"Print", "PrintScreen", "prtsc", "prtscr", "prntscrn", "Sys_Req", "sysrq"}},
    {XKB_KEY_Pause, {"Pause", "Break"}},
    {XKB_KEY_Menu, {"Menu", "ContextMenu", "apps"}},
    {XKB_KEY_F1, {"F1"}},
    {XKB_KEY_F10, {"F10"}},
    {XKB_KEY_KP_Enter, {"KP_Enter", "NumpadEnter"}},
    {XKB_KEY_KP_Add, {"KP_Add", "add", "NumpadAdd"}},
    {XKB_KEY_KP_Subtract, {"KP_Subtract", "subtract", "NumpadSubtract"}},
    {XKB_KEY_KP_Multiply, {"KP_Multiply", "multiply", "NumpadMultiply"}},
    {XKB_KEY_KP_Divide, {"KP_Divide", "divide", "NumpadDivide"}},
    {XKB_KEY_KP_Decimal, {"KP_Decimal", "decimal", "NumpadDecimal"}},
    {XKB_KEY_KP_Separator, {"separator", "NumpadComma"}},
    {XKB_KEY_plus, {"plus"}},
    {XKB_KEY_minus, {"minus", "dash"}},
    {XKB_KEY_equal, {"equal", "equals"}},
    {XKB_KEY_comma, {"comma"}},
    {XKB_KEY_period, {"period", "dot"}},
    {XKB_KEY_slash, {"slash"}},
    {XKB_KEY_backslash, {"backslash"}},
    {XKB_KEY_semicolon, {"semicolon"}},
    {XKB_KEY_apostrophe, {"apostrophe", "Quote"}},
    {XKB_KEY_grave, {"grave", "Backquote", "backtick"}},
    {XKB_KEY_asciitilde, {"tilde"}},
    {XKB_KEY_bracketleft, {"bracketleft"}},
    {XKB_KEY_bracketright, {"bracketright"}},
    {XKB_KEY_Henkan, {"convert"}},
    {XKB_KEY_Muhenkan, {"nonconvert"}},
    {XKB_KEY_XF86AudioMute, {"volumemute", "AudioVolumeMute"}},
    {XKB_KEY_XF86AudioLowerVolume, {"volumedown", "AudioVolumeDown"}},
    {XKB_KEY_XF86AudioRaiseVolume, {"volumeup", "AudioVolumeUp"}},
    {XKB_KEY_XF86AudioPlay, {"playpause", "MediaPlayPause"}},
    {XKB_KEY_XF86AudioStop, {"stop", "MediaStop"}},
    {XKB_KEY_XF86AudioNext, {"nexttrack", "MediaTrackNext"}},
    {XKB_KEY_XF86AudioPrev, {"prevtrack", "MediaTrackPrevious"}},
    {XKB_KEY_XF86Back, {"BrowserBack"}},
    {XKB_KEY_XF86Forward, {"BrowserForward"}},
    {XKB_KEY_XF86Reload, {"BrowserRefresh"}},
    {XKB_KEY_XF86HomePage, {"BrowserHome"}},
    {XKB_KEY_XF86Favorites, {"BrowserFavorites"}},
    {XKB_KEY_XF86Mail, {"LaunchMail"}},
};

/* A prefix and one character, as in "KeyA", "Digit1" and "num7". */
static const struct {
    const char *prefix;
    char first, last;
    xkb_keysym_t first_keysym;
} families[] = {
    {"key", 'a', 'z', XKB_KEY_a},       {"digit", '0', '9', XKB_KEY_0},
    {"num", '0', '9', XKB_KEY_KP_0},    {"kp", '0', '9', XKB_KEY_KP_0},
    {"numpad", '0', '9', XKB_KEY_KP_0},
};

static const char *skip_separators(const char *name) {
    while (*name == '_' || *name == '-' || *name == ' ') {
        name++;
    }
    return name;
}

static bool same_name(const char *a, const char *b) {
    for (;; a++, b++) {
        a = skip_separators(a);
        b = skip_separators(b);
        if (g_ascii_tolower(*a) != g_ascii_tolower(*b)) {
            return false;
        }
        if (!*a) {
            return true;
        }
    }
}

static xkb_keysym_t from_alias(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(aliases[i].names) && aliases[i].names[j]; j++) {
            if (same_name(name, aliases[i].names[j])) {
                return aliases[i].keysym;
            }
        }
    }
    char last = g_ascii_tolower(name[strlen(name) - 1]);
    g_autofree char *prefix = g_strndup(name, strlen(name) - 1);
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        if (same_name(prefix, families[i].prefix) && last >= families[i].first &&
            last <= families[i].last) {
            return families[i].first_keysym + (last - families[i].first);
        }
    }
    return XKB_KEY_NoSymbol;
}

xkb_keysym_t hd_key_from_name(const char *name) {
    if (g_utf8_strlen(name, -1) <= 1) {
        return *name ? xkb_utf32_to_keysym(g_utf8_get_char(name)) : XKB_KEY_NoSymbol;
    }
    xkb_keysym_t keysym = from_alias(name);
    if (keysym == XKB_KEY_NoSymbol) {
        keysym = xkb_keysym_from_name(name, XKB_KEYSYM_NO_FLAGS);
    }
    if (keysym == XKB_KEY_NoSymbol) {
        keysym = xkb_keysym_from_name(name, XKB_KEYSYM_CASE_INSENSITIVE);
    }
    return keysym;
}

const char *hd_key_nearest_name(const char *name) {
    HdNearest nearest = {name};
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(aliases[i].names) && aliases[i].names[j]; j++) {
            hd_nearest_offer(&nearest, aliases[i].names[j]);
        }
    }
    return nearest.name;
}

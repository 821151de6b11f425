#include "guest/daemon/layout.h"

#include <stdio.h>
#include <stdlib.h>

#include <X11/XKBlib.h>
#include <X11/extensions/XKBrules.h>

#define RULES "evdev"
#define RULES_DIRECTORY "/usr/share/X11/xkb/rules/"

bool hd_layout_set(HdDisplay *display, const char *layout, const char *variant, GError **error) {
    XkbRF_RulesPtr rules = XkbRF_Load(RULES_DIRECTORY RULES, "C", False, True);
    if (!rules) {
        return hd_fail(error, "cannot read " RULES_DIRECTORY RULES "; install xkb-data");
    }
    XkbRF_VarDefsRec choice = {
        .model = "pc105",
        .layout = (char *)layout,
        .variant = *variant ? (char *)variant : NULL,
    };
    XkbComponentNamesRec parts = {0};
    XkbRF_GetComponents(rules, &choice, &parts);
    XkbRF_Free(rules, True);

    /* The server passes a keymap for the core keyboard on to each device attached to it. */
    unsigned needed = XkbGBN_AllComponentsMask & ~XkbGBN_GeometryMask;
    XkbDescPtr keymap = XkbGetKeyboardByName(display->x, XkbUseCoreKbd, &parts,
                                             XkbGBN_AllComponentsMask, needed, True);
    free(parts.keymap);
    free(parts.keycodes);
    free(parts.types);
    free(parts.compat);
    free(parts.symbols);
    free(parts.geometry);
    if (!keymap) {
        return hd_fail(error, "the guest has no keyboard layout \"%s\" with the variant \"%s\"",
                       layout, variant);
    }
    XkbFreeKeyboard(keymap, 0, True);
    XkbRF_SetNamesProp(display->x, RULES, &choice);
    XSync(display->x, False);
    return true;
}

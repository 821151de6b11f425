#include "guest/daemon/paste.h"

#include "guest/daemon/selection.h"

#include <X11/Xatom.h>

#define PROPERTY "_HOTDESK_PASTE"
#define STEP_TIMEOUT_MS 5000
#define TOTAL_TIMEOUT_MS 20000

typedef enum {
    AWAITS_UTF8,
    AWAITS_LATIN1,
    AWAITS_CHUNK,
    IS_WHOLE,
    IS_TOO_LARGE,
} Stage;

struct HdPaste {
    HdDisplay *display;
    Window window; /* its own, so that a late answer is never taken for the next reading's */
    Stage stage;
    GString *text;
    Atom type; /* None while the owner has refused */
};

static void ask_for(HdPaste *paste, const char *target) {
    HdDisplay *display = paste->display;
    XConvertSelection(display->x, hd_display_atom(display, "CLIPBOARD"),
                      hd_display_atom(display, target), hd_display_atom(display, PROPERTY),
                      paste->window, CurrentTime);
}

HdPaste *hd_paste_begin(HdDisplay *display) {
    HdPaste *paste = g_new(HdPaste, 1);
    *paste =
        (HdPaste){display, XCreateSimpleWindow(display->x, display->window, 0, 0, 1, 1, 0, 0, 0),
                  AWAITS_UTF8, g_string_new(NULL)};
    XSelectInput(display->x, paste->window, PropertyChangeMask);
    ask_for(paste, "UTF8_STRING");
    return paste;
}

void hd_paste_free(HdPaste *paste) {
    XDestroyWindow(paste->display->x, paste->window);
    g_string_free(paste->text, TRUE);
    g_free(paste);
}

bool hd_paste_is_over(const HdPaste *paste) {
    return paste->stage >= IS_WHOLE;
}

static bool is_step(const XEvent *event, const void *data) {
    const HdPaste *paste = data;
    if (paste->stage == AWAITS_CHUNK) {
        return event->type == PropertyNotify && event->xproperty.window == paste->window &&
               event->xproperty.state == PropertyNewValue;
    }
    return !hd_paste_is_over(paste) && event->type == SelectionNotify &&
           event->xselection.requestor == paste->window;
}

/* Appends the property to the text, and deletes it, which asks the owner for more. False if that
 * would be too much. */
static bool take_property(HdPaste *paste) {
    HdDisplay *display = paste->display;
    g_auto(HdProperty) value =
        hd_property_get(display, paste->window, PROPERTY, HD_MAX_CLIPBOARD_BYTES);
    XDeleteProperty(display->x, paste->window, hd_display_atom(display, PROPERTY));
    paste->type = value.type;
    if (value.format != 8) {
        return true;
    }
    if (value.cut || paste->text->len + value.count > HD_MAX_CLIPBOARD_BYTES) {
        return false;
    }
    g_string_append_len(paste->text, (const char *)value.data, (gssize)value.count);
    return true;
}

bool hd_paste_handle(HdPaste *paste, const XEvent *event) {
    if (!is_step(event, paste)) {
        return false;
    }
    size_t before_bytes = paste->text->len;
    if (!take_property(paste)) {
        paste->stage = IS_TOO_LARGE;
    } else if (paste->stage == AWAITS_CHUNK) {
        bool goes_on = paste->text->len > before_bytes || paste->type == None;
        paste->stage = goes_on ? AWAITS_CHUNK : IS_WHOLE;
    } else if (paste->type == None && paste->stage == AWAITS_UTF8) {
        ask_for(paste, "STRING");
        paste->stage = AWAITS_LATIN1;
    } else {
        bool is_chunked = paste->type == hd_display_atom(paste->display, "INCR");
        paste->stage = is_chunked ? AWAITS_CHUNK : IS_WHOLE;
    }
    return true;
}

/* Some owners answer with what they have, whatever was asked for. */
static bool is_text(HdDisplay *display, Atom type) {
    char *name = type != None ? XGetAtomName(display->x, type) : NULL;
    bool text = name && (g_str_has_suffix(name, "STRING") || g_str_has_prefix(name, "text/"));
    XFree(name);
    return text;
}

json_t *hd_paste_text(const HdPaste *paste, GError **error) {
    if (paste->stage == IS_TOO_LARGE) {
        hd_fail(error, "the clipboard holds more than the limit of %d bytes",
                HD_MAX_CLIPBOARD_BYTES);
        return NULL;
    }
    if (!is_text(paste->display, paste->type)) {
        return json_string("");
    }
    const GString *text = paste->text;
    g_autoptr(GString) utf8 = g_string_new(NULL);
    if (paste->type == XA_STRING) {
        for (size_t i = 0; i < text->len; i++) {
            g_string_append_unichar(utf8, (unsigned char)text->str[i]);
        }
        text = utf8;
    }
    json_t *exact = json_stringn(text->str, text->len);
    if (exact) {
        return exact;
    }
    g_autofree char *mended = g_utf8_make_valid(text->str, (gssize)text->len);
    return json_string(mended);
}

json_t *hd_paste(HdDisplay *display, GError **error) {
    g_autoptr(HdPaste) paste = hd_paste_begin(display);
    int64_t deadline_us = hd_deadline_us(TOTAL_TIMEOUT_MS);
    while (!hd_paste_is_over(paste)) {
        int64_t step_deadline_us = hd_deadline_us(STEP_TIMEOUT_MS);
        XEvent event;
        if (!hd_display_wait(display, is_step, paste, MIN(step_deadline_us, deadline_us), &event)) {
            hd_fail(error, "the application that owns the clipboard does not answer; copy again");
            return NULL;
        }
        hd_paste_handle(paste, &event);
    }
    return hd_paste_text(paste, error);
}

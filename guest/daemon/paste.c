#include "guest/daemon/paste.h"

#include "guest/daemon/selection.h"

#include <X11/Xatom.h>

#define PROPERTY "_HOTDESK_PASTE"
#define STEP_TIMEOUT_MS 5000
#define TOTAL_TIMEOUT_MS 20000

typedef struct {
    HdDisplay *display;
    Window window;
    int64_t deadline_us;
    GString *text;
    Atom type; /* None while the owner has refused */
} Paste;

static bool is_answer(const XEvent *event, const void *data) {
    const Paste *paste = data;
    return event->type == SelectionNotify && event->xselection.requestor == paste->window;
}

static bool is_chunk(const XEvent *event, const void *data) {
    const Paste *paste = data;
    return event->type == PropertyNotify && event->xproperty.window == paste->window &&
           event->xproperty.state == PropertyNewValue;
}

static bool wait_for(Paste *paste, HdEventMatch match, GError **error) {
    int64_t step_deadline_us = hd_deadline_us(STEP_TIMEOUT_MS);
    XEvent event;
    return hd_display_wait(paste->display, match, paste, MIN(step_deadline_us, paste->deadline_us),
                           &event) ||
           hd_fail(error, "the application that owns the clipboard does not answer; copy again");
}

/* Appends the property to the text, and deletes it, which asks the owner for more. */
static bool take_property(Paste *paste, GError **error) {
    HdDisplay *display = paste->display;
    g_auto(HdProperty) value =
        hd_property_get(display, paste->window, PROPERTY, HD_MAX_CLIPBOARD_BYTES);
    XDeleteProperty(display->x, paste->window, hd_display_atom(display, PROPERTY));
    paste->type = value.type;
    if (value.format != 8) {
        return true;
    }
    if (value.cut || paste->text->len + value.count > HD_MAX_CLIPBOARD_BYTES) {
        return hd_fail(error, "the clipboard holds more than the limit of %d bytes",
                       HD_MAX_CLIPBOARD_BYTES);
    }
    g_string_append_len(paste->text, (const char *)value.data, (gssize)value.count);
    return true;
}

static bool fetch(Paste *paste, const char *target, GError **error) {
    HdDisplay *display = paste->display;
    XConvertSelection(display->x, hd_display_atom(display, "CLIPBOARD"),
                      hd_display_atom(display, target), hd_display_atom(display, PROPERTY),
                      paste->window, CurrentTime);
    if (!wait_for(paste, is_answer, error) || !take_property(paste, error)) {
        return false;
    }
    if (paste->type != hd_display_atom(display, "INCR")) {
        return true;
    }
    size_t before_bytes = 0;
    do {
        before_bytes = paste->text->len;
        if (!wait_for(paste, is_chunk, error) || !take_property(paste, error)) {
            return false;
        }
    } while (paste->text->len > before_bytes || paste->type == None);
    return true;
}

/* Some owners answer with what they have, whatever was asked for. */
static bool is_text(HdDisplay *display, Atom type) {
    char *name = type != None ? XGetAtomName(display->x, type) : NULL;
    bool text = name && (g_str_has_suffix(name, "STRING") || g_str_has_prefix(name, "text/"));
    XFree(name);
    return text;
}

static json_t *to_json(const Paste *paste) {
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
    /* A window for each reading, so that a late answer is never taken for the next one's. */
    Window window = XCreateSimpleWindow(display->x, display->window, 0, 0, 1, 1, 0, 0, 0);
    XSelectInput(display->x, window, PropertyChangeMask);
    g_autoptr(GString) text = g_string_new(NULL);
    Paste paste = {display, window, hd_deadline_us(TOTAL_TIMEOUT_MS), text};
    bool fetched = fetch(&paste, "UTF8_STRING", error) &&
                   (paste.type != None || fetch(&paste, "STRING", error));
    XDestroyWindow(display->x, window);
    return fetched ? to_json(&paste) : NULL;
}

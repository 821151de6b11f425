#include "guest/daemon/selection.h"

#include <X11/Xatom.h>

#define CHUNK_BYTES (128 << 10)
#define MAX_TRANSFERS 16

/* Text on its way in chunks, by the INCR protocol. */
typedef struct {
    Window requestor;
    Atom property;
    Atom type;
    GBytes *content; /* NULL in a free entry */
    size_t sent_bytes;
} Transfer;

struct HdSelection {
    HdDisplay *display;
    GBytes *text;
    GBytes *inherited; /* CLIPBOARD's text in its place, or NULL */
    Time owned_since;
    /* A ring: a reader that stalls is forgotten when its entry comes round again. */
    Transfer transfers[MAX_TRANSFERS];
    size_t next_transfer;
};

typedef enum {
    TARGET_LIST,
    TARGET_TIMESTAMP,
    TARGET_UTF8,
    TARGET_MIME_UTF8,
    TARGET_ANY_TEXT,
    TARGET_LATIN1,
    TARGET_COUNT,
} Target;

static const char *const target_names[TARGET_COUNT] = {
    [TARGET_LIST] = "TARGETS",     [TARGET_TIMESTAMP] = "TIMESTAMP",
    [TARGET_UTF8] = "UTF8_STRING", [TARGET_MIME_UTF8] = "text/plain;charset=utf-8",
    [TARGET_ANY_TEXT] = "TEXT",    [TARGET_LATIN1] = "STRING",
};

HdSelection *hd_selection_new(HdDisplay *display) {
    HdSelection *selection = g_new0(HdSelection, 1);
    selection->display = display;
    selection->text = g_bytes_new(NULL, 0);
    return selection;
}

void hd_selection_free(HdSelection *selection) {
    for (size_t i = 0; i < MAX_TRANSFERS; i++) {
        g_bytes_unref(selection->transfers[i].content);
    }
    g_bytes_unref(selection->text);
    g_bytes_unref(selection->inherited);
    g_free(selection);
}

static GBytes *to_latin1(GBytes *utf8) {
    size_t length = 0;
    const char *text = g_bytes_get_data(utf8, &length);
    GString *latin1 = g_string_sized_new(length);
    for (const char *at = text; at < text + length; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        g_string_append_c(latin1, character <= 0xff ? (char)character : '?');
    }
    return g_string_free_to_bytes(latin1);
}

static Transfer *find_transfer(HdSelection *selection, Window requestor, Atom property) {
    for (Transfer *at = selection->transfers; at < selection->transfers + MAX_TRANSFERS; at++) {
        if (at->content && at->requestor == requestor && at->property == property) {
            return at;
        }
    }
    return NULL;
}

static void send_content(HdSelection *selection, Window requestor, Atom property, Atom type,
                         GBytes *content) {
    Display *x = selection->display->x;
    size_t length = 0;
    const unsigned char *bytes = g_bytes_get_data(content, &length);
    if (length <= CHUNK_BYTES) {
        XChangeProperty(x, requestor, property, type, 8, PropModeReplace, bytes, (int)length);
        return;
    }
    Transfer *transfer = &selection->transfers[selection->next_transfer++ % MAX_TRANSFERS];
    g_bytes_unref(transfer->content);
    *transfer = (Transfer){requestor, property, type, g_bytes_ref(content)};
    XSelectInput(x, requestor, PropertyChangeMask);
    long total = (long)length;
    XChangeProperty(x, requestor, property, hd_display_atom(selection->display, "INCR"), 32,
                    PropModeReplace, (unsigned char *)&total, 1);
}

static void send_chunk(HdSelection *selection, Transfer *transfer) {
    size_t length = 0;
    const unsigned char *bytes = g_bytes_get_data(transfer->content, &length);
    size_t count = MIN(length - transfer->sent_bytes, CHUNK_BYTES);
    XChangeProperty(selection->display->x, transfer->requestor, transfer->property, transfer->type,
                    8, PropModeReplace, bytes + transfer->sent_bytes, (int)count);
    transfer->sent_bytes += count;
    if (count == 0) {
        g_clear_pointer(&transfer->content, g_bytes_unref);
    }
}

/* False if we don't offer `target`. */
static bool convert(HdSelection *selection, Window requestor, Atom property, Atom target,
                    GBytes *text) {
    Display *x = selection->display->x;
    Atom targets[TARGET_COUNT];
    XInternAtoms(x, (char **)target_names, TARGET_COUNT, False, targets);
    if (target == targets[TARGET_LIST]) {
        XChangeProperty(x, requestor, property, XA_ATOM, 32, PropModeReplace,
                        (unsigned char *)targets, TARGET_COUNT);
    } else if (target == targets[TARGET_TIMESTAMP]) {
        XChangeProperty(x, requestor, property, XA_INTEGER, 32, PropModeReplace,
                        (unsigned char *)&selection->owned_since, 1);
    } else if (target == targets[TARGET_UTF8] || target == targets[TARGET_MIME_UTF8]) {
        send_content(selection, requestor, property, target, text);
    } else if (target == targets[TARGET_ANY_TEXT]) {
        send_content(selection, requestor, property, targets[TARGET_UTF8], text);
    } else if (target == targets[TARGET_LATIN1]) {
        g_autoptr(GBytes) latin1 = to_latin1(text);
        send_content(selection, requestor, property, target, latin1);
    } else {
        return false;
    }
    return true;
}

void hd_selection_notify(HdDisplay *display, const XSelectionRequestEvent *request, Atom property) {
    XEvent notice = {.xselection = {
                         .type = SelectionNotify,
                         .requestor = request->requestor,
                         .selection = request->selection,
                         .target = request->target,
                         .property = property,
                         .time = request->time,
                     }};
    XSendEvent(display->x, request->requestor, False, NoEventMask, &notice);
}

static void serve(HdSelection *selection, const XSelectionRequestEvent *request) {
    /* Clients older than the ICCCM name no property. */
    Atom property = request->property != None ? request->property : request->target;
    Transfer *abandoned = find_transfer(selection, request->requestor, property);
    if (abandoned) {
        g_clear_pointer(&abandoned->content, g_bytes_unref);
    }
    bool is_inherited = selection->inherited && request->selection != XA_PRIMARY;
    bool converted = convert(selection, request->requestor, property, request->target,
                             is_inherited ? selection->inherited : selection->text);
    hd_selection_notify(selection->display, request, converted ? property : None);
}

void hd_selection_handle(HdSelection *selection, const XEvent *event) {
    if (event->type == SelectionRequest &&
        event->xselectionrequest.owner == selection->display->window) {
        serve(selection, &event->xselectionrequest);
    } else if (event->type == PropertyNotify && event->xproperty.state == PropertyDelete) {
        Transfer *transfer =
            find_transfer(selection, event->xproperty.window, event->xproperty.atom);
        if (transfer) {
            send_chunk(selection, transfer);
        }
    }
}

bool hd_selection_offer(HdSelection *selection, const char *text, size_t length, GError **error) {
    if (length > HD_MAX_CLIPBOARD_BYTES) {
        return hd_fail(error, "text must have at most %d bytes", HD_MAX_CLIPBOARD_BYTES);
    }
    HdDisplay *display = selection->display;
    Atom clipboard = hd_display_atom(display, "CLIPBOARD");
    /* The grab keeps a clipboard manager from taking over before we have looked. */
    XGrabServer(display->x);
    selection->owned_since = hd_display_time(display);
    g_bytes_unref(selection->text);
    selection->text = g_bytes_new(text, length);
    g_clear_pointer(&selection->inherited, g_bytes_unref);
    XSetSelectionOwner(display->x, XA_PRIMARY, display->window, selection->owned_since);
    XSetSelectionOwner(display->x, clipboard, display->window, selection->owned_since);
    bool owned = XGetSelectionOwner(display->x, clipboard) == display->window;
    XUngrabServer(display->x);
    return owned || hd_fail(error, "the X server did not hand over the clipboard");
}

void hd_selection_inherit(HdSelection *selection, const char *text, size_t length, Time since) {
    HdDisplay *display = selection->display;
    Atom clipboard = hd_display_atom(display, "CLIPBOARD");
    if (XGetSelectionOwner(display->x, clipboard) == None) {
        g_bytes_unref(selection->inherited);
        selection->inherited = g_bytes_new(text, length);
        selection->owned_since = since;
        XSetSelectionOwner(display->x, clipboard, display->window, since);
    }
}

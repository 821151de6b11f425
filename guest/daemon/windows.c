#include "guest/daemon/windows.h"

#include "guest/daemon/client.h"

#include <X11/Xutil.h>
#include <string.h>

#define MAX_WINDOWS 256
#define MAX_LIST_BYTES 65536
#define MAX_TEXT_CHARACTERS 256
#define MAX_TEXT_BYTES (8 * MAX_TEXT_CHARACTERS)
#define SETTLE_TIMEOUT_MS 5000
#define FOCUS_TIMEOUT_MS 5000
#define FOCUS_PROBE_INTERVAL_MS 10
#define SOURCE_PAGER 2

static json_t *to_json(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    long count = MIN(g_utf8_strlen(valid, -1), MAX_TEXT_CHARACTERS);
    return json_stringn(valid, g_utf8_offset_to_pointer(valid, count) - valid);
}

/* Item `index` of a list of strings in any of X's encodings, or NULL. */
static json_t *read_text(HdDisplay *display, Window window, const char *name, int index) {
    g_auto(HdProperty) value = hd_property_get(display, window, name, MAX_TEXT_BYTES);
    if (value.format != 8) {
        return NULL;
    }
    if (index == 0 && value.type == hd_display_atom(display, "UTF8_STRING")) {
        return to_json((const char *)value.data);
    }
    XTextProperty encoded = {value.data, value.type, value.format, value.count};
    char **items = NULL;
    int count = 0;
    if (Xutf8TextPropertyToTextList(display->x, &encoded, &items, &count) < Success) {
        return NULL;
    }
    json_t *text = index < count ? to_json(items[index]) : NULL;
    XFreeStringList(items);
    return text;
}

/* NULL if the window has gone. */
static json_t *describe(HdDisplay *display, Window window, Window focused) {
    Window other = None;
    int x = 0;
    int y = 0;
    unsigned width = 0;
    unsigned height = 0;
    unsigned unused = 0;
    if (!XGetGeometry(display->x, window, &other, &x, &y, &width, &height, &unused, &unused) ||
        !XTranslateCoordinates(display->x, window, display->root, 0, 0, &x, &y, &other)) {
        return NULL;
    }
    json_t *title = read_text(display, window, "_NET_WM_NAME", 0);
    if (!title) {
        title = read_text(display, window, "WM_NAME", 0);
    }
    json_t *class = read_text(display, window, "WM_CLASS", 1);
    return json_pack("{sI so so si s[iiii] sb sb}", "id", (json_int_t)window, "title",
                     title ? title : json_string(""), "class", class ? class : json_string(""),
                     "pid", hd_client_pid(display, window), "box", x, y, x + (int)width,
                     y + (int)height, "focused", window == focused, "minimized",
                     hd_property_lists(display, window, "_NET_WM_STATE", "_NET_WM_STATE_HIDDEN"));
}

static bool is_furniture(HdDisplay *display, Window window) {
    Atom type = hd_property_number(display, window, "_NET_WM_WINDOW_TYPE");
    return type == hd_display_atom(display, "_NET_WM_WINDOW_TYPE_DOCK") ||
           type == hd_display_atom(display, "_NET_WM_WINDOW_TYPE_DESKTOP");
}

/* The manager lists a new window before it has given it its place, and sets its state after. */
static bool is_placed(HdDisplay *display, Window window) {
    return hd_property_number(display, window, "WM_STATE") != WithdrawnState;
}

json_t *hd_windows_list(HdDisplay *display) {
    g_auto(HdProperty) stack =
        hd_property_get(display, display->root, "_NET_CLIENT_LIST_STACKING", MAX_LIST_BYTES);
    size_t count = stack.format == 32 ? stack.count : 0;
    Window focused = hd_client_focused(display);
    json_t *list = json_array();
    for (size_t i = count - MIN(count, MAX_WINDOWS); i < count; i++) {
        Window window = ((Window *)stack.data)[i];
        bool wanted = is_placed(display, window) && !is_furniture(display, window);
        json_t *entry = wanted ? describe(display, window, focused) : NULL;
        if (entry) {
            json_array_append_new(list, entry);
        }
    }
    return list;
}

static bool is_our_move(const XEvent *event, const void *data) {
    const HdDisplay *display = data;
    return event->type == ConfigureNotify && event->xconfigure.window == display->window &&
           event->xconfigure.x == display->window_x;
}

/* Moving a window is a request to the window manager, which queues behind its other events. */
static void wait_for_manager(HdDisplay *display, int64_t deadline_us) {
    display->window_x = (display->window_x + 1) % INT16_MAX;
    XMoveWindow(display->x, display->window, display->window_x, 0);
    XEvent event;
    hd_display_wait(display, is_our_move, display, deadline_us, &event);
}

/* Java and Wine are only told that they may take the focus, and do so in their own time. */
static bool takes_focus_itself(HdDisplay *display, Window window) {
    XWMHints *hints = XGetWMHints(display->x, window);
    bool declines = hints && hints->flags & InputHint && !hints->input;
    XFree(hints);
    return declines && hd_property_lists(display, window, "WM_PROTOCOLS", "WM_TAKE_FOCUS");
}

void hd_windows_settle(HdDisplay *display) {
    int64_t deadline_us = hd_deadline_us(SETTLE_TIMEOUT_MS);
    /* The manager freezes the pointer at a click. What was held back reaches it on the second turn.
     */
    wait_for_manager(display, deadline_us);
    wait_for_manager(display, deadline_us);
    Window pointed = hd_client_under_pointer(display);
    if (pointed != None && takes_focus_itself(display, pointed) &&
        pointed != hd_client_focused(display)) {
        hd_client_catch_up(display, pointed, deadline_us);
    }
}

static void ask_to_activate(HdDisplay *display, Window window) {
    XEvent message = {.xclient = {
                          .type = ClientMessage,
                          .window = window,
                          .message_type = hd_display_atom(display, "_NET_ACTIVE_WINDOW"),
                          .format = 32,
                          .data.l = {SOURCE_PAGER, (long)hd_display_time(display)},
                      }};
    XSendEvent(display->x, display->root, False, SubstructureRedirectMask | SubstructureNotifyMask,
               &message);
}

/* The manager gives the focus to a window's modal dialog in its place. */
static bool has_focus(HdDisplay *display, Window window) {
    Window focused = hd_client_focused(display);
    for (int depth = 0; depth < MAX_WINDOWS && focused != None && focused != window; depth++) {
        if (!hd_property_lists(display, focused, "_NET_WM_STATE", "_NET_WM_STATE_MODAL")) {
            return false;
        }
        focused = hd_property_number(display, focused, "WM_TRANSIENT_FOR");
    }
    return focused == window;
}

bool hd_windows_focus(HdDisplay *display, Window window, GError **error) {
    int64_t deadline_us = hd_deadline_us(FOCUS_TIMEOUT_MS);
    ask_to_activate(display, window);
    wait_for_manager(display, deadline_us);
    while (!has_focus(display, window)) {
        if (hd_property_number(display, window, "WM_STATE") == WithdrawnState) {
            return hd_fail(error, "there is no window %lu; list the windows again", window);
        }
        if (display->lost || g_get_monotonic_time() > deadline_us) {
            return hd_fail(error, "window %lu did not take the focus within %d ms", window,
                           FOCUS_TIMEOUT_MS);
        }
        hd_display_pause(display, FOCUS_PROBE_INTERVAL_MS);
    }
    return true;
}

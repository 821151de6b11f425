#include "guest/daemon/desktop.h"

#include "guest/daemon/client.h"
#include "guest/daemon/layout.h"
#include "guest/daemon/paste.h"
#include "guest/daemon/screen.h"
#include "guest/daemon/windows.h"

#include <X11/XKBlib.h>
#include <X11/extensions/XTest.h>
#include <stdlib.h>

#define MAX_NOTCHES 1000
#define BUTTON_LEFTWARD 6
#define BUTTON_RIGHTWARD 7
#define NUM_LOCK_MASK Mod2Mask
#define XKB_NAME_ALPHABET G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_"
#define MAX_XKB_NAME_BYTES 64
#define CLIPBOARD_CATCH_UP_MS 2000
#define PROGRAMS_CATCH_UP_MS 5000

static void handle_event(const XEvent *event, void *data) {
    HdDesktop *desktop = data;
    hd_barrier_handle(desktop->barrier, event);
    hd_selection_handle(desktop->selection, event);
    hd_clipboard_manager_handle(desktop->clipboard_manager, event);
    desktop->locks_changed |= event->type == desktop->keyboard_event &&
                              ((const XkbEvent *)event)->any.xkb_type == XkbStateNotify;
}

HdDesktop *hd_desktop_connect(void) {
    g_autofree HdDesktop *desktop = g_new0(HdDesktop, 1);
    desktop->display = hd_display_open(handle_event, desktop);
    if (!desktop->display) {
        return NULL;
    }
    desktop->barrier = hd_barrier_new(desktop->display);
    desktop->selection = hd_selection_new(desktop->display);
    desktop->clipboard_manager = hd_clipboard_manager_new(desktop->display, desktop->selection);
    desktop->typist = hd_typist_new(desktop->display);
    Display *x = desktop->display->x;
    XkbQueryExtension(x, NULL, &desktop->keyboard_event, NULL, NULL, NULL);
    XkbSelectEventDetails(x, XkbUseCoreKbd, XkbStateNotify, XkbAllStateComponentsMask,
                          XkbModifierLockMask);
    return g_steal_pointer(&desktop);
}

void hd_desktop_free(HdDesktop *desktop) {
    hd_typist_free(desktop->typist);
    hd_clipboard_manager_free(desktop->clipboard_manager);
    hd_selection_free(desktop->selection);
    hd_barrier_free(desktop->barrier);
    hd_display_free(desktop->display);
    g_free(desktop);
}

static const json_t *get_text(const json_t *request, GError **error) {
    const json_t *text = json_object_get(request, "text");
    if (!json_is_string(text)) {
        hd_fail(error, "text must be a string");
        return NULL;
    }
    return text;
}

/* Lets a copy or a paste that has just been keyed take effect, if that is soon. */
static bool let_keys_take_effect(HdDesktop *desktop, GError **error) {
    if (!hd_barrier_pass(desktop->barrier, error)) {
        return false;
    }
    hd_client_catch_up(desktop->display, hd_client_focused(desktop->display),
                       hd_deadline_us(CLIPBOARD_CATCH_UP_MS));
    return true;
}

/* A drag's source asks the window under the pointer, which answers the source. */
static void let_programs_catch_up(HdDisplay *display) {
    int64_t deadline_us = hd_deadline_us(PROGRAMS_CATCH_UP_MS);
    Window focused = hd_client_focused(display);
    hd_client_catch_up(display, focused, deadline_us);
    Window pointed = hd_client_under_pointer(display);
    if (pointed != None && pointed != focused) {
        hd_client_catch_up(display, pointed, deadline_us);
        hd_client_catch_up(display, focused, deadline_us);
    }
}

bool hd_operation_sync(HdDesktop *desktop, const json_t *request, json_t *reply, GError **error) {
    HdDisplay *display = desktop->display;
    if (!hd_barrier_pass(desktop->barrier, error)) {
        return false;
    }
    if (json_is_true(json_object_get(request, "focus"))) {
        hd_windows_settle(display);
    }
    if (json_is_true(json_object_get(request, "programs"))) {
        let_programs_catch_up(display);
    }
    Window window = None;
    int x = 0;
    int y = 0;
    int unused = 0;
    unsigned state = 0;
    if (json_is_true(json_object_get(request, "watch_locks"))) {
        desktop->watches_locks = true;
        desktop->locks_changed = false;
    }
    XQueryPointer(display->x, display->root, &window, &window, &x, &y, &unused, &unused, &state);
    json_object_set_new(reply, "caps_lock", json_boolean(state & LockMask));
    json_object_set_new(reply, "num_lock", json_boolean(state & NUM_LOCK_MASK));
    json_object_set_new(reply, "watches_locks", json_boolean(desktop->watches_locks));
    json_object_set_new(reply, "types_layout", json_true());
    json_object_set_new(reply, "pointer", json_pack("[ii]", x, y));
    json_object_set_new(reply, "x_server", json_integer(display->server_pid));
    return true;
}

bool hd_operation_type(HdDesktop *desktop, const json_t *request, json_t *reply, GError **error) {
    const json_t *text = get_text(request, error);
    return text && hd_barrier_pass(desktop->barrier, error) &&
           hd_typist_type(desktop->typist, json_string_value(text), json_string_length(text),
                          error);
}

bool hd_operation_scroll(HdDesktop *desktop, const json_t *request, json_t *reply, GError **error) {
    int64_t notches = 0;
    if (!hd_request_integer(request, "dx", -MAX_NOTCHES, MAX_NOTCHES, &notches, error) ||
        !hd_barrier_pass(desktop->barrier, error)) {
        return false;
    }
    Display *x = desktop->display->x;
    unsigned button = notches < 0 ? BUTTON_LEFTWARD : BUTTON_RIGHTWARD;
    for (int64_t i = 0; i < labs(notches); i++) {
        XTestFakeButtonEvent(x, button, True, CurrentTime);
        XTestFakeButtonEvent(x, button, False, CurrentTime);
    }
    XSync(x, False);
    return true;
}

bool hd_operation_keyboard(HdDesktop *desktop, const json_t *request, json_t *reply,
                           GError **error) {
    const char *layout = NULL;
    const char *variant = NULL;
    if (!hd_request_word(request, "layout", XKB_NAME_ALPHABET, MAX_XKB_NAME_BYTES, &layout,
                         error) ||
        !hd_request_word(request, "variant", XKB_NAME_ALPHABET, MAX_XKB_NAME_BYTES, &variant,
                         error)) {
        return false;
    }
    if (!*layout) {
        return hd_fail(error, "layout must name an XKB layout, such as \"us\"");
    }
    return let_keys_take_effect(desktop, error) && hd_typist_settle(desktop->typist, error) &&
           hd_layout_set(desktop->display, layout, variant, error);
}

bool hd_operation_screen(HdDesktop *desktop, const json_t *request, json_t *reply, GError **error) {
    int64_t width = 0;
    int64_t height = 0;
    if (!hd_request_integer(request, "width", 640, 3840, &width, error) ||
        !hd_request_integer(request, "height", 480, 2160, &height, error) ||
        !hd_screen_resize(desktop->display, width, height, error)) {
        return false;
    }
    hd_windows_settle(desktop->display);
    return true;
}

bool hd_operation_clipboard_get(HdDesktop *desktop, const json_t *request, json_t *reply,
                                GError **error) {
    if (!let_keys_take_effect(desktop, error)) {
        return false;
    }
    hd_clipboard_manager_await_copy(desktop->clipboard_manager);
    json_t *text = hd_paste(desktop->display, error);
    if (!text) {
        return false;
    }
    json_object_set_new(reply, "text", text);
    return true;
}

bool hd_operation_clipboard_set(HdDesktop *desktop, const json_t *request, json_t *reply,
                                GError **error) {
    const json_t *text = get_text(request, error);
    return text && let_keys_take_effect(desktop, error) &&
           hd_selection_offer(desktop->selection, json_string_value(text), json_string_length(text),
                              error);
}

bool hd_operation_windows(HdDesktop *desktop, const json_t *request, json_t *reply,
                          GError **error) {
    json_object_set_new(reply, "windows", hd_windows_list(desktop->display));
    return true;
}

bool hd_operation_focus(HdDesktop *desktop, const json_t *request, json_t *reply, GError **error) {
    int64_t window = 0;
    return hd_request_integer(request, "window", 1, UINT32_MAX, &window, error) &&
           hd_barrier_pass(desktop->barrier, error) &&
           hd_windows_focus(desktop->display, window, error);
}

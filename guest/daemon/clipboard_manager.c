#include "guest/daemon/clipboard_manager.h"

#include "guest/daemon/paste.h"

#include <X11/extensions/Xfixes.h>

#define COPY_TIMEOUT_MS 5000

struct HdClipboardManager {
    HdDisplay *display;
    HdSelection *selection;
    Window window;   /* owns CLIPBOARD_MANAGER */
    int owner_event; /* the type of the event that tells of CLIPBOARD's owner */
    HdPaste *copy;   /* of the present owner's text; NULL if there is no owner but us */
    /* From a program that is quitting and waits until we have its text; `requestor` may be None. */
    XSelectionRequestEvent farewell;
};

HdClipboardManager *hd_clipboard_manager_new(HdDisplay *display, HdSelection *selection) {
    Display *x = display->x;
    HdClipboardManager *manager = g_new(HdClipboardManager, 1);
    *manager = (HdClipboardManager){display, selection,
                                    XCreateSimpleWindow(x, display->window, 0, 0, 1, 1, 0, 0, 0)};
    int unused = 0;
    XFixesQueryExtension(x, &manager->owner_event, &unused);
    manager->owner_event += XFixesSelectionNotify;
    XFixesSelectSelectionInput(x, manager->window, hd_display_atom(display, "CLIPBOARD"),
                               XFixesSetSelectionOwnerNotifyMask |
                                   XFixesSelectionWindowDestroyNotifyMask |
                                   XFixesSelectionClientCloseNotifyMask);
    Atom role = hd_display_atom(display, "CLIPBOARD_MANAGER");
    if (XGetSelectionOwner(x, role) == None) {
        XSetSelectionOwner(x, role, manager->window, CurrentTime);
    }
    return manager;
}

void hd_clipboard_manager_free(HdClipboardManager *manager) {
    g_clear_pointer(&manager->copy, hd_paste_free);
    g_free(manager);
}

static void take_over(HdClipboardManager *manager, Time since) {
    g_autoptr(json_t) text = manager->copy && hd_paste_is_over(manager->copy)
                                 ? hd_paste_text(manager->copy, NULL)
                                 : NULL;
    if (json_string_length(text) > 0) {
        hd_selection_inherit(manager->selection, json_string_value(text), json_string_length(text),
                             since);
    }
}

/* A program that empties the clipboard, as a password manager does, means it to stay empty. */
static void follow_owner(HdClipboardManager *manager, const XFixesSelectionNotifyEvent *change) {
    if (change->subtype != XFixesSetSelectionOwnerNotify) {
        take_over(manager, change->selection_timestamp);
    }
    g_clear_pointer(&manager->copy, hd_paste_free);
    if (change->owner != None && change->owner != manager->display->window) {
        manager->copy = hd_paste_begin(manager->display);
    }
}

static void answer_farewell(HdClipboardManager *manager) {
    XSelectionRequestEvent *request = &manager->farewell;
    if (request->requestor != None) {
        bool is_known = request->target == hd_display_atom(manager->display, "SAVE_TARGETS");
        hd_selection_notify(manager->display, request, is_known ? request->property : None);
        request->requestor = None;
    }
}

static bool is_idle(const XEvent *unused, const void *data) {
    const HdClipboardManager *manager = data;
    return !manager->copy || hd_paste_is_over(manager->copy);
}

void hd_clipboard_manager_await_copy(HdClipboardManager *manager) {
    XSync(manager->display->x, False); /* which brings the news of a new owner */
    hd_display_dispatch(manager->display);
    XEvent event;
    if (!is_idle(NULL, manager)) {
        hd_display_wait(manager->display, is_idle, manager, hd_deadline_us(COPY_TIMEOUT_MS),
                        &event);
    }
}

void hd_clipboard_manager_handle(HdClipboardManager *manager, const XEvent *event) {
    if (event->type == manager->owner_event) {
        follow_owner(manager, (const XFixesSelectionNotifyEvent *)event);
    } else if (event->type == SelectionRequest &&
               event->xselectionrequest.owner == manager->window) {
        answer_farewell(manager);
        manager->farewell = event->xselectionrequest;
    } else if (manager->copy) {
        hd_paste_handle(manager->copy, event);
    }
    if (is_idle(event, manager)) {
        answer_farewell(manager);
    }
}

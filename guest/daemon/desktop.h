/* Everything that lasts as long as one connection to the X server, and the operations on it. */
#pragma once

#include "guest/daemon/barrier.h"
#include "guest/daemon/clipboard_manager.h"
#include "guest/daemon/selection.h"
#include "guest/daemon/typist.h"

typedef struct {
    HdDisplay *display;
    HdBarrier *barrier;
    HdSelection *selection;
    HdClipboardManager *clipboard_manager;
    HdTypist *typist;
    int keyboard_event; /* the type of XKB's events */
    bool watches_locks; /* the host wants to hear of their next change */
    bool locks_changed; /* since it asked */
} HdDesktop;

/* NULL if there is no X server yet. */
HdDesktop *hd_desktop_connect(void);
void hd_desktop_free(HdDesktop *desktop);

/* An operation of the protocol. Adds its results to `reply`. */
typedef bool HdOperation(HdDesktop *desktop, const json_t *request, json_t *reply, GError **error);

HdOperation hd_operation_sync;
HdOperation hd_operation_type;
HdOperation hd_operation_scroll;
HdOperation hd_operation_keyboard;
HdOperation hd_operation_screen;
HdOperation hd_operation_clipboard_get;
HdOperation hd_operation_clipboard_set;
HdOperation hd_operation_windows;
HdOperation hd_operation_focus;

/* In X, what was copied ends with the program that it was copied from. This keeps a copy of the
 * text, and offers it once that program has gone. It never waits. */
#pragma once

#include "guest/daemon/selection.h"

typedef struct HdClipboardManager HdClipboardManager;

HdClipboardManager *hd_clipboard_manager_new(HdDisplay *display, HdSelection *selection);
void hd_clipboard_manager_free(HdClipboardManager *manager);

/* Must see every event. */
void hd_clipboard_manager_handle(HdClipboardManager *manager, const XEvent *event);

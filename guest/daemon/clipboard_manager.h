/* In X, what was copied ends with the program that it was copied from. This keeps a copy of the
 * text, and offers it once that program has gone. */
#pragma once

#include "guest/daemon/selection.h"

typedef struct HdClipboardManager HdClipboardManager;

HdClipboardManager *hd_clipboard_manager_new(HdDisplay *display, HdSelection *selection);
void hd_clipboard_manager_free(HdClipboardManager *manager);

/* Must see every event. It never waits. */
void hd_clipboard_manager_handle(HdClipboardManager *manager, const XEvent *event);

/* Waits, for a few seconds at most, until it has finished reading the present owner's text. Some
 * owners ignore a second reader meanwhile. */
void hd_clipboard_manager_await_copy(HdClipboardManager *manager);

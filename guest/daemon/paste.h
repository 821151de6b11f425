/* Reading the CLIPBOARD selection. */
#pragma once

#include "guest/daemon/display.h"

/* One reading, which goes on as events come. */
typedef struct HdPaste HdPaste;

HdPaste *hd_paste_begin(HdDisplay *display);
void hd_paste_free(HdPaste *paste);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdPaste, hd_paste_free)

/* Must see every event until the reading is over. True if the event was one of its steps. */
bool hd_paste_handle(HdPaste *paste, const XEvent *event);
bool hd_paste_is_over(const HdPaste *paste);

/* What a finished reading got, as a JSON string, empty if the clipboard holds no text. Bytes that
 * are not UTF-8 become U+FFFD. */
json_t *hd_paste_text(const HdPaste *paste, GError **error);

/* A whole reading, which waits for the owner. */
json_t *hd_paste(HdDisplay *display, GError **error);

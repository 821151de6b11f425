/* Reading the CLIPBOARD selection. */
#pragma once

#include "guest/daemon/display.h"

/* The clipboard as a JSON string, empty if it holds no text. Bytes that are not UTF-8 become
 * U+FFFD. */
json_t *hd_paste(HdDisplay *display, GError **error);

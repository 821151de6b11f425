/* The keyboard layout. */
#pragma once

#include "guest/daemon/display.h"

/* Loads an XKB layout into every keyboard. On failure the old one stays. */
bool hd_layout_set(HdDisplay *display, const char *layout, const char *variant, GError **error);

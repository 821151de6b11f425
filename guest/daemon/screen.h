/* The size of the screen. */
#pragma once

#include "guest/daemon/display.h"

/* Gives the first connected output, and the screen, exactly this size. */
bool hd_screen_resize(HdDisplay *display, unsigned width, unsigned height, GError **error);

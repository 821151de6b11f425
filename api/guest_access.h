/* What the routes that reach into a guest share. They run beside the desktop's queue, so that a
 * long one holds up no action. */
#pragma once

#include "api/route.h"

/* Whether the caller may still act on the desktop. Ask again as long work goes on, and before its
 * result is given. */
bool hd_context_may_go_on(HdContext *context, GError **error);

/* Checks that, counts one action, and holds the desktop's machine. */
HD_WAITS bool hd_context_reach_guest(HdContext *context, HdUse *use, GError **error);

/* The same, with room for the pieces of a file on their way. */
HD_WAITS bool hd_context_begin_transfer(HdContext *context, HdUse *use, GError **error);

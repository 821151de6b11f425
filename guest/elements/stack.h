/* The windows on the screen, with menus and tooltips, and which of them hides which. */
#pragma once

#include "guest/elements/box.h"

#include <xcb/xcb.h>

typedef struct {
    xcb_window_t id; /* the program's own window */
    HdBox box;       /* with its frame */
    uint32_t pid;    /* 0 if it does not say */
    char *title;
    bool is_popup; /* the window manager leaves it alone */
    bool is_panel;
    bool is_focused;
} HdSurface;

typedef struct {
    HdBox screen;
    GArray *surfaces; /* of HdSurface, the top one first */
} HdStack;

HdStack hd_stack_read(xcb_connection_t *x);
void hd_stack_clear(HdStack *stack);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdStack, hd_stack_clear)

static inline const HdSurface *hd_stack_get(const HdStack *stack, guint index) {
    return &g_array_index(stack->surfaces, HdSurface, index);
}

/* The top surface at a point, or NULL. */
const HdSurface *hd_stack_at(const HdStack *stack, int x, int y);

/* A large part of `box` that no surface above `surface` hides. Empty only if all of it is hidden.
 */
HdBox hd_stack_uncovered(const HdStack *stack, const HdSurface *surface, HdBox box);

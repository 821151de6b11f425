/* Places on the screen where something keeps moving, such as a spinner. */
#pragma once

#include "streaming/rect.h"

#define HD_ANIMATIONS_MAX 8

/* All zeroes is none. */
typedef struct {
    HdRect boxes[HD_ANIMATIONS_MAX];
    size_t count;
} HdAnimations;

/* Whether a change stays inside one of them. `animations` may be NULL. */
static inline bool hd_animations_cover(const HdAnimations *animations, HdRect change) {
    for (size_t i = 0; animations && i < animations->count; i++) {
        if (hd_rect_contains(animations->boxes[i], change)) {
            return true;
        }
    }
    return false;
}

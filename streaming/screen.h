/* A desktop's picture, which outlives its machines. Loop thread only. Sizes and places come from
 * the guest: bad ones fail with HD_ERROR_OUT_OF_BOUNDS and change nothing. */
#pragma once

#include "common/error.h"
#include "common/task.h"
#include "streaming/animations.h"
#include "streaming/frame.h"

#define HD_SCREEN_MAX_SIDE 4096
#define HD_CURSOR_MAX_SIDE 256

typedef struct HdScreen HdScreen;

/* Borrowed 32-bit pixels in the host's byte order. They need not be aligned. */
typedef struct {
    int width;
    int height;
    size_t stride_bytes;
    const void *data;
    size_t size_bytes;
} HdPixels;

/* It starts off, at a size that must be valid. */
HdScreen *hd_screen_new(int width, int height, uint64_t seq);

/* Its listeners and waiters must be gone. Its frames stay valid. */
void hd_screen_free(HdScreen *screen);

/* Replaces the whole picture with x8r8g8b8 pixels, and turns the screen on. */
bool hd_screen_set(HdScreen *screen, const HdPixels *pixels, GError **error);

/* Replaces a part of it. Does nothing while the screen is off. */
bool hd_screen_update(HdScreen *screen, int x, int y, const HdPixels *pixels, GError **error);

/* For a guest that blanks and for a desktop with no machine: the picture turns black, keeps its
 * size and gives up its memory, and no cursor is drawn. */
void hd_screen_turn_off(HdScreen *screen);

/* The sprite is a8r8g8b8 with premultiplied alpha, as X gives it. */
bool hd_screen_set_cursor(HdScreen *screen, const HdPixels *sprite, int hot_x, int hot_y,
                          GError **error);

/* Puts the hot spot at this place, which may be any. */
void hd_screen_move_cursor(HdScreen *screen, int x, int y, bool visible);

bool hd_screen_is_on(const HdScreen *screen);
int hd_screen_width(const HdScreen *screen);
int hd_screen_height(const HdScreen *screen);

/* Rises when pixels or the size really change, and not for the cursor. */
uint64_t hd_screen_seq(const HdScreen *screen);

/* A new reference to the present frame; never NULL. Copies no pixels. */
HdFrame *hd_screen_frame(HdScreen *screen);

/* The monotonic time of the last change that touched `region` (NULL: anywhere) and was not a
 * caret's blink, or 0. Beyond the last 256 changes, any change counts as touching the region. */
int64_t hd_screen_last_change_us(const HdScreen *screen, const HdRect *region);

/* The same, without the changes that `ignored` covers. It may be NULL. */
int64_t hd_screen_last_change_outside_us(const HdScreen *screen, const HdRect *region,
                                         const HdAnimations *ignored);

/* The usual pause between the latest changes in `region`, if they came one after another as an
 * animation's do, at most 300 ms apart; else 0. */
int64_t hd_screen_beat_us(const HdScreen *screen, const HdRect *region,
                          const HdAnimations *ignored);

/* The places that have changed again and again from a second before `since_us` on, and after it. */
HdAnimations hd_screen_animations(const HdScreen *screen, int64_t since_us);

/* The changes so far were answers to input, so their pace is the caller's and no animation's. */
void hd_screen_forget_beat(HdScreen *screen);

/* Notified after every event below but HD_SCREEN_CURSOR. */
HdCondition *hd_screen_condition(HdScreen *screen);

typedef enum {
    HD_SCREEN_PIXELS,  /* `box` is tight round pixels that changed */
    HD_SCREEN_CURSOR,  /* `box` is where the cursor was, or now is */
    HD_SCREEN_RESIZED, /* `box` is the new screen; no HD_SCREEN_PIXELS comes for it */
    HD_SCREEN_POWER,   /* hd_screen_is_on has changed */
} HdScreenEvent;

/* Called once the screen is up to date. It may add and remove listeners, but must neither change
 * nor free the screen. */
typedef void (*HdScreenListener)(HdScreenEvent event, HdRect box, void *data);
void hd_screen_listen(HdScreen *screen, HdScreenListener listener, void *data);
void hd_screen_unlisten(HdScreen *screen, HdScreenListener listener, void *data);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdScreen, hd_screen_free)

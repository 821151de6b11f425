/* Covers the guest's screen, and draws what is typed to it: a number, then a letter from obey().
 * painter.py knows the same places and colours. */
#include <X11/Xlib.h>
#include <X11/Xutil.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>

enum {
    SIDE = 4096,
    BLINK_MS = 400,
    NOISE_SIDE = 256,
};

static const XRectangle panel = {100, 100, 300, 200};
static const XRectangle lamp = {700, 500, 40, 40};
static const XRectangle caret = {600, 100, 2, 18};

/* Something that happens again and again. */
typedef struct {
    long period_ms; /* 0 while it is off */
    long due_ms;
    unsigned long count;
} Timer;

typedef struct {
    Display *display;
    Window window;
    GC pen;
    unsigned long generation;
    Timer blink;
    Timer flicker;
    Timer snow;
} Painter;

static long now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static unsigned long colour_of(unsigned long generation) {
    return generation * 0x3d5b17 & 0xffffff;
}

static void fill(const Painter *painter, XRectangle box, unsigned long colour) {
    XSetForeground(painter->display, painter->pen, colour);
    XFillRectangles(painter->display, painter->window, painter->pen, &box, 1);
}

/* The slanted lines would show a row that is shifted by one pixel. */
static void flip(Painter *painter) {
    unsigned long colour = colour_of(++painter->generation);
    fill(painter, (XRectangle){0, 0, SIDE, SIDE}, colour);
    XSetForeground(painter->display, painter->pen, colour ^ 0xffffff);
    for (int x = 500; x < 2000; x += 300) {
        XDrawLine(painter->display, painter->window, painter->pen, x, 0, x + 400, 1100);
    }
}

/* It does not compress, so it fills a viewer's queue quickly. */
static void draw_noise(const Painter *painter, unsigned seed) {
    unsigned pixels[NOISE_SIDE * NOISE_SIDE];
    for (size_t i = 0; i < sizeof pixels / sizeof *pixels; i++) {
        seed = seed * 1664525 + 1013904223;
        pixels[i] = seed >> 8;
    }
    XImage *image = XCreateImage(painter->display, DefaultVisual(painter->display, 0), 24, ZPixmap,
                                 0, (char *)pixels, NOISE_SIDE, NOISE_SIDE, 32, 0);
    XPutImage(painter->display, painter->window, painter->pen, image, 0, 0, 100, 400, NOISE_SIDE,
              NOISE_SIDE);
    XFree(image);
}

/* A red square of 15 pixels, whose hot spot at (hot, hot / 2) is its one blue pixel. That pixel
 * also has `green`, from 0 to 255. */
static void set_cursor(const Painter *painter, unsigned hot, unsigned green) {
    char all[32], spot[32] = {0};
    for (size_t i = 0; i < sizeof all; i++) {
        all[i] = (char)0xff;
    }
    spot[hot / 2 * 2 + hot / 8] = (char)(1 << hot % 8);
    Display *display = painter->display;
    Cursor cursor = XCreatePixmapCursor(
        display, XCreateBitmapFromData(display, painter->window, spot, 15, 15),
        XCreateBitmapFromData(display, painter->window, all, 15, 15),
        &(XColor){.green = green * 0x101, .blue = 0xffff}, &(XColor){.red = 0xffff}, hot, hot / 2);
    XDefineCursor(display, painter->window, cursor);
}

static bool fires(Timer *timer) {
    if (!timer->period_ms || now_ms() < timer->due_ms) {
        return false;
    }
    timer->due_ms = now_ms() + timer->period_ms;
    timer->count++;
    return true;
}

static void animate(Painter *painter) {
    if (fires(&painter->blink)) {
        fill(painter, caret, painter->blink.count % 2 ? 0 : 0xffffff);
    }
    if (fires(&painter->flicker)) {
        fill(painter, lamp, colour_of(painter->flicker.count));
    }
    if (fires(&painter->snow)) {
        draw_noise(painter, painter->snow.count);
    }
    XFlush(painter->display);
}

/* Until the next timer, or `limit_ms`. */
static int idle_ms(const Painter *painter, long limit_ms) {
    const Timer *timers[] = {&painter->blink, &painter->flicker, &painter->snow};
    for (size_t i = 0; i < 3; i++) {
        long left_ms = timers[i]->due_ms - now_ms();
        limit_ms = timers[i]->period_ms && left_ms < limit_ms ? left_ms : limit_ms;
    }
    return limit_ms > 0 ? (int)limit_ms : 0;
}

static void repaint_after(Painter *painter, long delay_ms, bool asleep) {
    for (long end_ms = now_ms() + delay_ms; now_ms() < end_ms; animate(painter)) {
        if (asleep) {
            poll(NULL, 0, idle_ms(painter, end_ms - now_ms()));
        }
    }
    fill(painter, panel, colour_of(++painter->generation));
}

static void obey(Painter *painter, char letter, long number) {
    switch (letter) {
    case 'w':
    case 's':
        repaint_after(painter, number, letter == 's');
        break;
    case 'f':
        flip(painter);
        break;
    case 'c':
        painter->blink.period_ms = BLINK_MS;
        break;
    case 'l':
        painter->flicker.period_ms = number;
        break;
    case 'n':
        painter->snow.period_ms = number;
        break;
    case 'p':
        set_cursor(painter, number % 15, 0);
        break;
    case 'g':
        set_cursor(painter, 0, number % 256);
        break;
    default:
        break;
    }
}

int main(void) {
    Display *display = XOpenDisplay(NULL);
    if (!display) {
        return 1;
    }
    XSetWindowAttributes attributes = {
        .background_pixel = 0xffffff, .event_mask = KeyPressMask, .override_redirect = True};
    Window window = XCreateWindow(display, DefaultRootWindow(display), 0, 0, SIDE, SIDE, 0,
                                  CopyFromParent, InputOutput, CopyFromParent,
                                  CWBackPixel | CWEventMask | CWOverrideRedirect, &attributes);
    Painter painter = {display, window, XCreateGC(display, window, 0, NULL)};
    XMapRaised(display, window);
    XGrabKeyboard(display, window, False, GrabModeAsync, GrabModeAsync, CurrentTime);
    puts("ready");
    fclose(stdout);

    for (long number = 0;; animate(&painter)) {
        if (!XPending(display)) {
            poll(&(struct pollfd){ConnectionNumber(display), POLLIN}, 1, idle_ms(&painter, 60000));
            continue;
        }
        XEvent event;
        char letter = 0;
        XNextEvent(display, &event);
        if (event.type != KeyPress || !XLookupString(&event.xkey, &letter, 1, NULL, NULL)) {
            continue;
        }
        if (letter >= '0' && letter <= '9') {
            number = number * 10 + letter - '0';
        } else {
            obey(&painter, letter, number);
            number = 0;
        }
    }
}

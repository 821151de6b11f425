#include "guest/daemon/screen.h"

#include <X11/extensions/Xrandr.h>
#include <string.h>

#define DOTS_PER_INCH 96
#define REFRESH_HZ 60

G_DEFINE_AUTOPTR_CLEANUP_FUNC(XRRScreenResources, XRRFreeScreenResources)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(XRROutputInfo, XRRFreeOutputInfo)

typedef struct {
    unsigned width;
    unsigned height;
} Size;

static bool same_size(Size a, Size b) {
    return a.width == b.width && a.height == b.height;
}

static Size screen_size(HdDisplay *display) {
    Size size = {0};
    Window root = None;
    int position = 0;
    unsigned unused = 0;
    XGetGeometry(display->x, display->root, &root, &position, &position, &size.width, &size.height,
                 &unused, &unused);
    return size;
}

static int millimetres(unsigned dots) {
    return (int)((dots * 254 + DOTS_PER_INCH * 5) / (DOTS_PER_INCH * 10));
}

static bool set_screen_size(HdDisplay *display, Size size) {
    if (!same_size(screen_size(display), size)) {
        XRRSetScreenSize(display->x, display->root, (int)size.width, (int)size.height,
                         millimetres(size.width), millimetres(size.height));
    }
    return same_size(screen_size(display), size);
}

/* Modes are our own because the driver rounds its widths to a multiple of 8. */
static RRMode mode_for(HdDisplay *display, const XRRScreenResources *resources, Size size) {
    g_autofree char *name = g_strdup_printf("hotdesk-%ux%u", size.width, size.height);
    for (int i = 0; i < resources->nmode; i++) {
        if (strcmp(resources->modes[i].name, name) == 0) {
            return resources->modes[i].id;
        }
    }
    /* No monitor sees these timings. They only have to be in order. */
    XRRModeInfo mode = {
        .name = name,
        .nameLength = strlen(name),
        .width = size.width,
        .hSyncStart = size.width + 48,
        .hSyncEnd = size.width + 80,
        .hTotal = size.width + 160,
        .height = size.height,
        .vSyncStart = size.height + 3,
        .vSyncEnd = size.height + 9,
        .vTotal = size.height + 30,
    };
    mode.dotClock = (unsigned long)mode.hTotal * mode.vTotal * REFRESH_HZ;
    return XRRCreateMode(display->x, display->root, &mode);
}

static bool find_output(HdDisplay *display, XRRScreenResources *resources, RROutput *output,
                        RRCrtc *crtc) {
    for (int i = 0; i < resources->noutput; i++) {
        g_autoptr(XRROutputInfo) info =
            XRRGetOutputInfo(display->x, resources, resources->outputs[i]);
        if (info && info->connection != RR_Disconnected && info->ncrtc > 0) {
            *output = resources->outputs[i];
            *crtc = info->crtc != None ? info->crtc : info->crtcs[0];
            return true;
        }
    }
    return false;
}

static bool resize(HdDisplay *display, Size size, GError **error) {
    Size before = screen_size(display);
    if (same_size(before, size)) {
        return true;
    }
    g_autoptr(XRRScreenResources) resources =
        XRRGetScreenResourcesCurrent(display->x, display->root);
    RROutput output = None;
    RRCrtc crtc = None;
    if (!resources || !find_output(display, resources, &output, &crtc)) {
        return hd_fail(error, "the X server has no connected output");
    }
    RRMode mode = mode_for(display, resources, size);
    XRRAddOutputMode(display->x, output, mode);

    /* A screen that holds both sizes lets the output stay on throughout. */
    Size both = {MAX(before.width, size.width), MAX(before.height, size.height)};
    if (!set_screen_size(display, both) ||
        XRRSetCrtcConfig(display->x, resources, crtc, CurrentTime, 0, 0, mode, RR_Rotate_0, &output,
                         1) != RRSetConfigSuccess ||
        !set_screen_size(display, size)) {
        set_screen_size(display, before);
        return hd_fail(error, "the X server refused the size %ux%u", size.width, size.height);
    }
    return true;
}

bool hd_screen_resize(HdDisplay *display, unsigned width, unsigned height, GError **error) {
    XGrabServer(display->x);
    bool resized = resize(display, (Size){width, height}, error);
    XUngrabServer(display->x);
    return resized;
}

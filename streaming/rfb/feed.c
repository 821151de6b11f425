#include "streaming/rfb/feed.h"

#include "common/file.h"
#include "streaming/damage.h"
#include "streaming/raster.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

G_STATIC_ASSERT(HD_RFB_MAX_SIDE >= HD_SCREEN_MAX_SIDE);
G_STATIC_ASSERT(HD_RFB_MAX_BOXES >= HD_DAMAGE_MAX_BOXES);

/* Held by its owner, and by its task, which runs only while an update is due. */
struct HdRfbFeed {
    HdScreen *screen; /* NULL once it is freed */
    int service_fd;
    int pixels_fd;
    uint32_t *pixels;
    HdDamage owed;
    bool hidden;
    bool wanted;
    bool at_once;
    bool running;
    int64_t next_update_us;
};

typedef struct {
    uint32_t *pixels;
    HdFrame *frame; /* NULL for black */
    HdRfbUpdate update;
} Painting;

static void feed_clear(void *data) {
    HdRfbFeed *feed = data;
    munmap(feed->pixels, HD_RFB_PIXELS_BYTES);
    hd_fd_close(&feed->pixels_fd);
}

static void paint(void *data) {
    const Painting *painting = data;
    const HdRfbUpdate *update = &painting->update;
    if (!painting->frame) {
        memset(painting->pixels, 0, (size_t)update->width * update->height * sizeof(uint32_t));
        return;
    }
    g_autoptr(HdRaster) raster =
        hd_raster_new(painting->frame, &(HdPictureOptions){.cursor = true});
    for (int i = 0; i < update->count; i++) {
        int x = update->boxes[i].x0;
        for (int y = update->boxes[i].y0; y < update->boxes[i].y1; y++) {
            memcpy(painting->pixels + (size_t)y * update->width + x, raster->rows[y] + x,
                   (size_t)(update->boxes[i].x1 - x) * sizeof(uint32_t));
        }
    }
}

static HD_WAITS void send_update(HdRfbFeed *feed) {
    HdRect whole = {0, 0, hd_screen_width(feed->screen), hd_screen_height(feed->screen)};
    g_autoptr(HdFrame) frame = feed->hidden ? NULL : hd_screen_frame(feed->screen);
    Painting painting = {feed->pixels, frame, {whole.width, whole.height, feed->owed.count}};
    for (int i = 0; i < feed->owed.count; i++) {
        HdRect box = hd_rect_intersect(feed->owed.boxes[i], whole);
        painting.update.boxes[i].x0 = box.x;
        painting.update.boxes[i].y0 = box.y;
        painting.update.boxes[i].x1 = box.x + box.width;
        painting.update.boxes[i].y1 = box.y + box.height;
    }
    feed->owed.count = 0;
    feed->wanted = false;
    feed->next_update_us = hd_deadline_after_ms(1000 / HD_RFB_MAX_FPS);
    hd_task_offload(paint, &painting);
    /* It is full only if the process asks without reading, which then misses its own updates. */
    if (feed->screen) {
        send(feed->service_fd, &painting.update, sizeof painting.update,
             MSG_DONTWAIT | MSG_NOSIGNAL);
    }
}

static bool is_due(const HdRfbFeed *feed) {
    return feed->screen && feed->wanted && (feed->at_once || feed->owed.count > 0);
}

static HD_WAITS void run(void *data) {
    HdRfbFeed *feed = data;
    while (is_due(feed)) {
        int64_t early_us = feed->next_update_us - g_get_monotonic_time();
        if (early_us > 0) {
            hd_task_sleep_ms(early_us / 1000 + 1);
        } else {
            send_update(feed);
        }
    }
    feed->running = false;
    g_rc_box_release_full(feed, feed_clear);
}

static void serve(HdRfbFeed *feed) {
    if (is_due(feed) && !feed->running) {
        feed->running = true;
        hd_task_start(run, g_rc_box_acquire(feed));
    }
}

static void start_over(HdRfbFeed *feed) {
    feed->owed =
        (HdDamage){{{0, 0, hd_screen_width(feed->screen), hd_screen_height(feed->screen)}}, 1};
    serve(feed);
}

/* Even where a hidden screen changes would tell something. */
static void on_screen_event(HdScreenEvent event, HdRect box, void *data) {
    HdRfbFeed *feed = data;
    if (event == HD_SCREEN_RESIZED) {
        start_over(feed);
    } else if (event != HD_SCREEN_POWER && !feed->hidden) {
        hd_damage_add(&feed->owed, box);
        serve(feed);
    }
}

HdRfbFeed *hd_rfb_feed_new(HdScreen *screen, int service_fd, GError **error) {
    hd_autofd int fd = memfd_create("rfb-pixels", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *pixels = fd >= 0 && ftruncate(fd, HD_RFB_PIXELS_BYTES) == 0 &&
                           fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0
                       ? mmap(NULL, HD_RFB_PIXELS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    if (pixels == MAP_FAILED) {
        hd_error_set_errno(error, "cannot make room for a VNC viewer's picture");
        return NULL;
    }
    HdRfbFeed *feed = g_rc_box_new(HdRfbFeed);
    *feed = (HdRfbFeed){screen, service_fd, g_steal_fd(&fd), pixels};
    hd_screen_listen(screen, on_screen_event, feed);
    start_over(feed);
    return feed;
}

void hd_rfb_feed_free(HdRfbFeed *feed) {
    hd_screen_unlisten(g_steal_pointer(&feed->screen), on_screen_event, feed);
    g_rc_box_release_full(feed, feed_clear);
}

int hd_rfb_feed_pixels_fd(const HdRfbFeed *feed) {
    return feed->pixels_fd;
}

void hd_rfb_feed_want(HdRfbFeed *feed, bool at_once) {
    feed->at_once = at_once;
    feed->wanted = true;
    serve(feed);
}

void hd_rfb_feed_set_hidden(HdRfbFeed *feed, bool hidden) {
    if (feed->hidden != hidden) {
        feed->hidden = hidden;
        start_over(feed);
    }
}

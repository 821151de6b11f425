#include "streaming/stream.h"

#include "streaming/damage.h"
#include "streaming/update.h"

enum {
    TIMER_SLACK_US = 2000,
    /* An update can take 64 MiB and a thread, and each viewer can ask for one of its own. */
    MAX_UPDATES_AT_ONCE = 4,
};

struct HdStream {
    HdScreen *screen;
    GPtrArray *groups;
    GQueue *line; /* of Group: those whose update is being made, then those that wait for that */
};

/* The viewers that have the same settings. It is held by each of them and by its task, which runs
 * only while one of them is owed something. */
typedef struct {
    HdStream *stream; /* NULL once the stream or the last viewer is gone */
    HdStreamOptions options;
    GPtrArray *viewers;
    GQueue *line; /* a reference to the stream's */
    bool running;
    int64_t next_update_us;
    HdCondition changed; /* it was detached, or its turn has come */
} Group;

/* Held by its owner, and by the task during an update. */
struct HdViewer {
    Group *group; /* NULL once it is freed */
    HdViewerCallbacks callbacks;
    void *data;
    bool paused;
    bool stalled;
    HdDamage owed;
    HdDamage coming; /* its share of the update under way; emptied to call that off */
};

static void group_clear(void *data) {
    Group *group = data;
    g_ptr_array_unref(group->viewers);
    g_rc_box_release(group->line);
}

static bool is_due(const HdViewer *viewer) {
    return viewer->group && viewer->group->stream && viewer->owed.count && !viewer->paused &&
           !viewer->stalled;
}

static bool is_anyone_due(const Group *group) {
    for (unsigned i = 0; i < group->viewers->len; i++) {
        if (is_due(group->viewers->pdata[i])) {
            return true;
        }
    }
    return false;
}

/* Callbacks may free any viewer, so an update works on references of its own. */
static GPtrArray *find_takers(const Group *group) {
    GPtrArray *viewers = g_ptr_array_new_with_free_func(g_rc_box_release);
    for (unsigned i = 0; i < group->viewers->len; i++) {
        g_ptr_array_add(viewers, g_rc_box_acquire(group->viewers->pdata[i]));
    }
    for (unsigned i = 0; i < viewers->len; i++) {
        HdViewer *viewer = viewers->pdata[i];
        if (is_due(viewer)) {
            /* Set first, so that hd_viewer_ready from inside the callback is not lost. */
            viewer->stalled = true;
            if (viewer->callbacks.can_take(viewer->data)) {
                viewer->stalled = false;
            }
        }
    }
    return viewers;
}

static void deliver(const Group *group, HdViewer *viewer, const HdUpdate *update) {
    while (group->stream && viewer->coming.count) {
        HdStreamRect rect = hd_update_get(update, viewer->coming.boxes[--viewer->coming.count]);
        rect.last = viewer->coming.count == 0;
        viewer->callbacks.take(&rect, viewer->data);
    }
}

static HD_WAITS void send_update(const Group *group) {
    g_autoptr(GPtrArray) viewers = find_takers(group);
    if (!group->stream) {
        return;
    }
    g_autoptr(HdUpdate) update =
        hd_update_new(hd_screen_frame(group->stream->screen), &group->options.picture);
    for (unsigned i = 0; i < viewers->len; i++) {
        HdViewer *viewer = viewers->pdata[i];
        if (is_due(viewer)) {
            viewer->coming = viewer->owed;
            viewer->owed.count = 0;
            for (int box = 0; box < viewer->coming.count; box++) {
                hd_update_want(update, viewer->coming.boxes[box]);
            }
        }
    }
    hd_update_encode(update);
    for (unsigned i = 0; i < viewers->len; i++) {
        deliver(group, viewers->pdata[i], update);
    }
}

static HD_WAITS void send_update_in_turn(Group *group) {
    g_queue_push_tail(group->line, group);
    while (is_anyone_due(group) && g_queue_index(group->line, group) >= MAX_UPDATES_AT_ONCE) {
        hd_condition_wait(&group->changed, HD_NO_DEADLINE);
    }
    if (is_anyone_due(group)) {
        send_update(group);
    }
    g_queue_remove(group->line, group);
    Group *next = g_queue_peek_nth(group->line, MAX_UPDATES_AT_ONCE - 1);
    if (next) {
        hd_condition_notify(&next->changed);
    }
}

static HD_WAITS void run_group(void *data) {
    Group *group = data;
    while (is_anyone_due(group)) {
        int64_t late_us = g_get_monotonic_time() - group->next_update_us;
        if (late_us < 0) {
            hd_condition_wait(&group->changed, group->next_update_us);
            continue;
        }
        /* A timer that fires a little late must not slow the beat. */
        group->next_update_us +=
            (late_us > TIMER_SLACK_US ? late_us : 0) + G_USEC_PER_SEC / group->options.fps;
        send_update_in_turn(group);
    }
    group->running = false;
    g_rc_box_release_full(group, group_clear);
}

static void serve(HdViewer *viewer) {
    if (is_due(viewer) && !viewer->group->running) {
        viewer->group->running = true;
        hd_task_start(run_group, g_rc_box_acquire(viewer->group));
    }
}

static void start_over(HdViewer *viewer) {
    viewer->coming.count = 0;
    if (viewer->group->stream) {
        HdScreen *screen = viewer->group->stream->screen;
        viewer->owed = (HdDamage){{{0, 0, hd_screen_width(screen), hd_screen_height(screen)}}, 1};
        serve(viewer);
    }
}

static void on_screen_event(HdScreenEvent event, HdRect box, void *data) {
    HdStream *stream = data;
    for (unsigned i = 0; i < stream->groups->len; i++) {
        const Group *group = stream->groups->pdata[i];
        bool shows = event == HD_SCREEN_PIXELS ||
                     (event == HD_SCREEN_CURSOR && group->options.picture.cursor);
        for (unsigned j = 0; j < group->viewers->len; j++) {
            HdViewer *viewer = group->viewers->pdata[j];
            if (event == HD_SCREEN_RESIZED) {
                start_over(viewer);
            } else if (shows) {
                hd_damage_add(&viewer->owed, box);
                serve(viewer);
            }
        }
    }
}

static void detach(void *data) {
    Group *group = data;
    group->stream = NULL;
    hd_condition_notify(&group->changed);
}

HdStream *hd_stream_new(HdScreen *screen) {
    HdStream *stream = g_new(HdStream, 1);
    *stream = (HdStream){screen, g_ptr_array_new_with_free_func(detach), g_rc_box_new0(GQueue)};
    hd_screen_listen(screen, on_screen_event, stream);
    return stream;
}

void hd_stream_free(HdStream *stream) {
    hd_screen_unlisten(stream->screen, on_screen_event, stream);
    g_ptr_array_unref(stream->groups);
    g_rc_box_release(stream->line);
    g_free(stream);
}

static Group *acquire_group(HdStream *stream, const HdStreamOptions *options) {
    for (unsigned i = 0; i < stream->groups->len; i++) {
        Group *group = stream->groups->pdata[i];
        if (group->options.fps == options->fps &&
            hd_picture_options_equal(&group->options.picture, &options->picture)) {
            return g_rc_box_acquire(group);
        }
    }
    Group *group = g_rc_box_new(Group);
    *group = (Group){stream, *options, g_ptr_array_new(), g_rc_box_acquire(stream->line)};
    g_ptr_array_add(stream->groups, group);
    return group;
}

HdViewer *hd_stream_subscribe(HdStream *stream, const HdStreamOptions *options,
                              HdViewerCallbacks callbacks, void *data, GError **error) {
    g_assert(hd_rect_equal(options->picture.region, (HdRect){0}));
    if (options->fps < 1 || options->fps > HD_STREAM_MAX_FPS) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST, "\"fps\" must be from 1 to %d",
                     HD_STREAM_MAX_FPS);
        return NULL;
    }
    if (!hd_picture_options_check(&options->picture, error)) {
        return NULL;
    }
    HdViewer *viewer = g_rc_box_new(HdViewer);
    *viewer = (HdViewer){acquire_group(stream, options), callbacks, data};
    g_ptr_array_add(viewer->group->viewers, viewer);
    start_over(viewer);
    return viewer;
}

void hd_viewer_free(HdViewer *viewer) {
    Group *group = g_steal_pointer(&viewer->group);
    viewer->coming.count = 0;
    g_ptr_array_remove(group->viewers, viewer);
    if (group->stream && !group->viewers->len) {
        g_ptr_array_remove(group->stream->groups, group);
    }
    g_rc_box_release_full(group, group_clear);
    g_rc_box_release(viewer);
}

void hd_viewer_ready(HdViewer *viewer) {
    if (viewer->stalled) {
        viewer->stalled = false;
        hd_damage_collapse(&viewer->owed);
        serve(viewer);
    }
}

void hd_viewer_set_paused(HdViewer *viewer, bool paused) {
    if (viewer->paused != paused) {
        viewer->paused = paused;
        start_over(viewer);
    }
}

/* Pictures for requests. */
#include "session/elements.h"
#include "session/watch.h"

#include "streaming/marks.h"

enum {
    MAX_QUIET_MS = 60000,
    MAX_TIMEOUT_MS = 300000,
};

static bool is_scaled(const HdScale *scale) {
    return scale->picture_width != scale->screen_width ||
           scale->picture_height != scale->screen_height;
}

/* A region's picture has the size that the region has in the caller's own pixels. */
static bool read_region(const json_t *observe, const HdScale *scale, HdPictureOptions *picture,
                        GError **error) {
    HdRegion region;
    if (!hd_scale_read_region(scale, observe, "region", &region, error)) {
        return false;
    }
    const json_t *asked = hd_json_get(observe, "region");
    int size[2] = {scale->picture_width, scale->picture_height};
    for (size_t axis = 0; asked && axis < 2; axis++) {
        double length = json_number_value(json_array_get(asked, axis + 2)) -
                        json_number_value(json_array_get(asked, axis));
        size[axis] = MAX((int)length, 1);
    }
    picture->region = asked ? hd_region_to_rect(region) : (HdRect){0};
    picture->width = is_scaled(scale) ? size[0] : 0;
    picture->height = is_scaled(scale) ? size[1] : 0;
    return true;
}

static bool read_times(const json_t *object, HdObserveOptions *look, GError **error) {
    look->has_quiet |= hd_json_get(object, "quiet_ms") != NULL;
    look->has_timeout |= hd_json_get(object, "timeout_ms") != NULL;
    return hd_json_read_int(object, "quiet_ms", 0, MAX_QUIET_MS, &look->quiet_ms, error) &&
           hd_json_read_int(object, "timeout_ms", 0, MAX_TIMEOUT_MS, &look->timeout_ms, error);
}

static bool read_settle(HdRun *run, const json_t *settle, GError **error) {
    bool ok = (!settle || json_is_object(settle) || json_is_boolean(settle) ||
               hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "it must be true, false or an object, as in {\"timeout_ms\":2000}")) &&
              hd_json_allow(settle, HD_STRINGS("quiet_ms", "timeout_ms"), error) &&
              read_times(settle, &run->look, error);
    if (!ok) {
        g_prefix_error(error, "settle: ");
    }
    bool is_off = json_is_false(settle) || run->look.timeout_ms == 0;
    run->pacing = is_off ? HD_PACING_NONE : settle ? HD_PACING_ALL : HD_PACING_USUAL;
    return ok;
}

static bool read_observe(HdRun *run, const json_t *observe, GError **error) {
    HdObserveOptions *look = &run->look;
    look->settle = run->actions->len > 0 && run->pacing != HD_PACING_NONE;
    bool ok = (!observe || json_is_object(observe) || json_is_boolean(observe) ||
               hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "it must be an object, as in {\"format\":\"png\"}")) &&
              hd_json_allow(observe,
                            HD_STRINGS("format", "quality", "region", "cursor", "settle",
                                       "quiet_ms", "timeout_ms", "elements", "marks"),
                            error) &&
              hd_json_read_bool(observe, "elements", &look->has_elements, error) &&
              hd_json_read_bool(observe, "marks", &look->has_marks, error) &&
              hd_picture_options_read(observe, &look->picture, error) &&
              hd_json_read_bool(observe, "settle", &look->settle, error) &&
              read_times(observe, look, error) &&
              read_region(observe, &run->scale, &look->picture, error);
    look->has_elements |= look->has_marks;
    if (!ok) {
        g_prefix_error(error, "observe: ");
    }
    return ok;
}

bool hd_run_read_looking(HdRun *run, const json_t *message, GError **error) {
    run->look = (HdObserveOptions){{.cursor = true},
                                   .quiet_ms = HD_SETTLE_DEFAULT_QUIET_MS,
                                   .timeout_ms = HD_SETTLE_DEFAULT_TIMEOUT_MS};
    if (!read_settle(run, hd_json_get(message, "settle"), error)) {
        return false;
    }
    run->pace = run->look;
    return read_observe(run, hd_json_get(message, "observe"), error);
}

/* Most agents act in one request and ask for a screenshot in the next, so this waits for whatever
 * input has not settled yet. A zoom keeps the screen's own pixels where they fit. */
HdObserveOptions hd_observe_options_for_action(const HdRun *run, const HdAction *action) {
    const HdScale *scale = &run->scale;
    HdObserveOptions look = run->look;
    hd_watch_plan_look(run, &look);
    look.settle |= run->pacing == HD_PACING_ALL && (run->pace.has_quiet || run->pace.has_timeout);
    HdRect region =
        action->kind == HD_ACTION_ZOOM ? hd_region_to_rect(action->region) : (HdRect){0};
    look.picture.region = region;
    look.picture.width = is_scaled(scale) ? scale->picture_width : 0;
    look.picture.height = is_scaled(scale) ? scale->picture_height : 0;
    if (action->kind == HD_ACTION_ZOOM) {
        double factor = MIN((double)scale->picture_width / region.width,
                            (double)scale->picture_height / region.height);
        look.picture.width = factor < 1 ? MAX((int)(region.width * factor), 1) : 0;
        look.picture.height = factor < 1 ? MAX((int)(region.height * factor), 1) : 0;
    }
    return look;
}

bool hd_run_claim(HdRun *run, size_t bytes, GError **error) {
    run->claimed_bytes += bytes;
    return hd_claim_add(run->claim, bytes, error) &&
           (run->claimed_bytes <= HD_REQUEST_MAX_PICTURE_BYTES ||
            hd_fail(error, HD_ERROR_TOO_LARGE,
                    "one request's pictures and elements may take %zu MiB in all",
                    HD_REQUEST_MAX_PICTURE_BYTES >> 20));
}

static const HdRect *region_of(const HdObserveOptions *look) {
    return hd_rect_is_empty(look->picture.region) ? NULL : &look->picture.region;
}

static HD_WAITS bool settle(HdRun *run, const HdObserveOptions *look, bool *settled,
                            GError **error) {
    if (!look->settle) {
        return true;
    }
    if (!hd_watch_settle(run, look, region_of(look), settled, error)) {
        return false;
    }
    hd_watch_conclude(run, *settled);
    return true;
}

static HD_WAITS json_t *take_picture(HdRun *run, const HdObserveOptions *look, bool settled,
                                     GError **error) {
    HdSession *session = run->session;
    HdScreen *screen = hd_desktop_screen(session->desktop);
    const HdPictureOptions *options = &look->picture;
    const HdRect *region = region_of(look);
    /* Making a picture can take 64 MiB, so those that bypass the queue still take turns. */
    HdLock *looking = &session->looking[run->claim->only_watches];
    g_autoptr(HdLock) held = run->turn->is_input ? NULL : hd_lock_acquire(looking);
    g_autoptr(HdFrame) frame = hd_screen_frame(screen);
    g_autoptr(GBytes) picture =
        hd_session_may_see(session, &run->turn->actor, error)
            ? hd_picture_take(&session->picture_cache, frame, options, error)
            : NULL;
    if (!picture || !hd_run_claim(run, g_bytes_get_size(picture), error)) {
        return NULL;
    }
    g_ptr_array_add(run->outcome.pictures, g_steal_pointer(&picture));
    hd_watch_note_seen(run, frame);
    int width = options->width ? options->width : region ? region->width : hd_frame_width(frame);
    int height = options->height ? options->height
                 : region        ? region->height
                                 : hd_frame_height(frame);
    return json_pack("{s:I, s:i, s:i, s:s, s:b, s:b, s:o*}", "seq", (json_int_t)hd_frame_seq(frame),
                     "width", width, "height", height, "format",
                     hd_picture_format_name(options->format), "changed",
                     hd_frame_differs(run->first_frame, frame, region), "settled", settled, "busy",
                     look->settle && !settled ? json_true() : NULL);
}

HD_WAITS json_t *hd_run_observe(HdRun *run, const HdObserveOptions *look, GError **error) {
    bool settled = false;
    return settle(run, look, &settled, error) ? take_picture(run, look, settled, error) : NULL;
}

HD_WAITS json_t *hd_run_look(HdRun *run, GError **error) {
    HdObserveOptions look = run->look;
    HdRect area = region_of(&look)
                      ? look.picture.region
                      : (HdRect){0, 0, run->scale.screen_width, run->scale.screen_height};
    const HdAction all = {HD_ACTION_READ_ELEMENTS,
                          .region = {area.x, area.y, area.x + area.width, area.y + area.height},
                          .timeout_ms = HD_ACTION_TIMEOUT_DEFAULT_MS};
    g_autoptr(GArray) marks = look.has_marks ? g_array_new(FALSE, FALSE, sizeof(HdMark)) : NULL;
    look.picture.marks = marks;
    bool settled = false;
    if (!settle(run, &look, &settled, error)) {
        return NULL;
    }
    g_autoptr(json_t) seen =
        look.has_elements ? hd_elements_list(run, &all, marks, error) : json_object();
    return seen && json_object_set_new(seen, "frame", take_picture(run, &look, settled, error)) == 0
               ? g_steal_pointer(&seen)
               : NULL;
}

/* Turns one desktop's events into steps, and chooses the moments of their pictures. */
#include "recording/private.h"

#include "desktop/machine/settle.h"

enum {
    INPUT_PAUSE_MS = 1500, /* ends a person's step */
    REST_QUIET_MS = 500,   /* of the pixels, before the processors are looked at */
    REST_IDLE_MS = 300,
};

HdTrack *hd_track_new(HdRecorder *recorder, HdSession *session, const HdRecording *recording) {
    HdTrack *track = g_rc_box_new(HdTrack);
    *track = (HdTrack){recorder,
                       recording->id,
                       recording->identity_id,
                       hd_session_ref(session),
                       .next_step = recording->next_step,
                       .running = g_hash_table_new(NULL, NULL),
                       .lacks_after = HD_NO_STEP};
    return track;
}

static void forget_restore(HdTrack *track) {
    g_clear_pointer(&track->restorer, json_decref);
    g_clear_pointer(&track->restore_before, hd_frame_unref);
}

static void track_clear(void *data) {
    HdTrack *track = data;
    forget_restore(track);
    hd_backlog_drop_part(track);
    g_clear_pointer(&track->last_frame, hd_frame_unref);
    hd_cancel_clear(&track->settling);
    g_hash_table_unref(track->running);
    hd_session_unref(track->session);
}

void hd_track_unref(void *track) {
    g_rc_box_release_full(track, track_clear);
}

static HdScreen *screen_of(const HdTrack *track) {
    return hd_desktop_screen(hd_session_desktop(track->session));
}

/* The one way by which pixels reach a recording. The event that starts a private interval comes
 * before any pixel of it, and `is_private` follows that event. */
static HdFrame *look(const HdTrack *track) {
    return track->is_private ? NULL : hd_screen_frame(screen_of(track));
}

static void take_after(HdTrack *track) {
    if (track->lacks_after == HD_NO_STEP) {
        return;
    }
    g_autoptr(HdFrame) frame =
        hd_screen_is_on(screen_of(track)) || !track->has_ended ? look(track) : NULL;
    hd_backlog_add(track, track->lacks_after, json_object(), frame);
    track->lacks_after = HD_NO_STEP;
    track->resting_since_us = 0;
    hd_condition_notify(&track->rested);
    if (track->is_settling) {
        g_autoptr(GError) reason = g_error_new(HD_ERROR, HD_ERROR_CANCELLED, "a step has begun");
        hd_cancel(&track->settling, reason);
    }
}

static json_t *step_new(const HdTrack *track, const char *kind, const json_t *actor) {
    const HdScreen *screen = screen_of(track);
    return json_pack("{s:n, s:o, s:s, s:O?, s:n, s:b, s:n, s:{s:i, s:i}, s:{}}", "index", "time",
                     hd_json_time(hd_clock_now_ms()), "kind", kind, "actor", actor, "action", "ok",
                     true, "error", "screen", "width", hd_screen_width(screen), "height",
                     hd_screen_height(screen), "details");
}

/* Takes `step` and `before`, which may be NULL. */
static int64_t add_step(HdTrack *track, json_t *step, HdFrame *before) {
    g_autoptr(HdFrame) frame = before;
    int64_t index = track->next_step++;
    track->lacks_after = hd_backlog_add(track, index, step, frame) ? index : HD_NO_STEP;
    return index;
}

/* A quiet screen is not a finished one, so the guest's processors must be at rest too. */
static HD_WAITS void settle(HdTrack *track, int64_t deadline_us) {
    HdDesktop *desktop = hd_session_desktop(track->session);
    int64_t index = track->lacks_after;
    HdSettle options = {REST_IDLE_MS, (deadline_us - g_get_monotonic_time()) / 1000};
    if (hd_desktop_machine(desktop) && options.timeout_ms > 0) {
        g_autoptr(HdMachine) machine = hd_machine_ref(hd_desktop_machine(desktop));
        bool settled;
        track->is_settling = true;
        hd_settle(machine, hd_desktop_screen(desktop), &options, &track->settling, &settled, NULL);
        track->is_settling = false;
        hd_cancel_clear(&track->settling);
    }
    if (track->lacks_after == index) {
        take_after(track);
    }
}

static HD_WAITS void watch(void *data) {
    HdTrack *track = data;
    while (track->open_input || track->resting_since_us) {
        int64_t changed_us = hd_screen_last_change_us(screen_of(track), NULL);
        int64_t deadline_us = track->resting_since_us + HD_REST_TIMEOUT_MS * 1000;
        int64_t quiet_us = MAX(changed_us, track->resting_since_us) + REST_QUIET_MS * 1000;
        int64_t due_us = track->open_input ? track->input_at_us + INPUT_PAUSE_MS * 1000
                                           : MIN(quiet_us, deadline_us);
        int64_t left_ms = (due_us - g_get_monotonic_time()) / 1000;
        if (left_ms > 0) {
            hd_task_sleep_ms(MIN(left_ms, REST_QUIET_MS));
        } else if (track->open_input && hd_session_is_busy(track->session)) {
            /* It is the guest that is slow: the person has not paused. */
            track->input_at_us = g_get_monotonic_time();
        } else if (track->open_input) {
            hd_track_finish_input(track);
        } else {
            settle(track, deadline_us);
        }
    }
    track->is_watched = false;
    hd_track_unref(track);
}

static void start_watching(HdTrack *track) {
    if (!track->is_watched) {
        track->is_watched = true;
        hd_task_start(watch, g_rc_box_acquire(track));
    }
}

static void start_resting(HdTrack *track, int64_t index, int64_t since_us) {
    if (track->lacks_after == index) {
        track->resting_since_us = since_us;
        start_watching(track);
    }
}

static void add_input(HdTrack *track, json_t *action) {
    if (action) {
        json_object_set_new(track->open_input, "action", action);
        int64_t index = add_step(track, g_steal_pointer(&track->open_input),
                                 g_steal_pointer(&track->open_input_before));
        start_resting(track, index, track->input_at_us);
    }
}

void hd_track_finish_input(HdTrack *track) {
    add_input(track, hd_coalescer_finish(&track->coalescer));
}

static void end_step(HdTrack *track) {
    hd_track_finish_input(track);
    take_after(track);
}

void hd_track_end(HdTrack *track) {
    track->has_ended = true;
    end_step(track);
    hd_backlog_schedule(track);
}

static void *number_of(const json_t *event) {
    return GSIZE_TO_POINTER(json_integer_value(json_object_get(event, "number")));
}

static void on_action(HdTrack *track, const json_t *event) {
    end_step(track);
    json_t *step = step_new(track, "action", json_object_get(event, "actor"));
    json_object_set(step, "action", json_object_get(event, "action"));
    json_object_set_new(step, "ok", json_null());
    int64_t index = add_step(track, step, look(track));
    g_hash_table_insert(track->running, number_of(event), GSIZE_TO_POINTER(index));
}

static void on_action_result(HdTrack *track, const json_t *event) {
    void *found;
    if (g_hash_table_steal_extended(track->running, number_of(event), NULL, &found)) {
        int64_t index = (int64_t)GPOINTER_TO_SIZE(found);
        hd_backlog_add(track, index,
                       json_pack("{s:O, s:O*, s:{s:O*}}", "ok", json_object_get(event, "ok"),
                                 "error", json_object_get(event, "error"), "details", "typed",
                                 json_object_get(event, "typed")),
                       NULL);
        start_resting(track, index, g_get_monotonic_time());
    }
}

static void on_input(HdTrack *track, const json_t *event) {
    HdRawEvent raw = {.keysym = (uint32_t)json_integer_value(json_object_get(event, "key")),
                      .down = json_is_true(json_object_get(event, "down")),
                      .mask = (unsigned)json_integer_value(json_object_get(event, "buttons"))};
    json_unpack((json_t *)event, "{s:[ii]}", "pointer", &raw.point.x, &raw.point.y);
    const json_t *actor = json_object_get(event, "actor");
    if (track->open_input && !json_equal(actor, json_object_get(track->open_input, "actor"))) {
        hd_track_finish_input(track);
    }
    json_t *finished;
    bool begins = hd_coalescer_feed(&track->coalescer, &raw, hd_clock_now_ms(), &finished);
    if (begins) {
        add_input(track, finished);
        take_after(track);
        track->open_input = step_new(track, "input", actor);
        json_object_update_new(json_object_get(track->open_input, "details"),
                               json_pack("{s:O*}", "element", json_object_get(event, "element")));
        track->open_input_before = look(track);
        start_watching(track);
    }
    if (begins || raw.keysym || raw.mask) {
        track->input_at_us = g_get_monotonic_time();
    }
}

/* Takes `before`, which may be NULL. */
static void add_event(HdTrack *track, const char *kind, const json_t *event, const json_t *actor,
                      HdFrame *before) {
    end_step(track);
    json_t *step = step_new(track, kind, actor);
    json_t *details = json_object_get(step, "details");
    json_object_update(details, (json_t *)event);
    json_object_del(details, "event");
    int64_t index = add_step(track, step, before);
    start_resting(track, index, g_get_monotonic_time());
}

static void on_control(HdTrack *track, const json_t *event) {
    bool is_private = json_is_true(json_object_get(event, "private"));
    add_event(track, is_private ? "private" : "control", event,
              json_object_get(json_object_get(event, "control"), "actor"),
              is_private ? NULL : look(track));
    track->is_private = is_private;
    track->coalescer = (HdCoalescer){0};
}

/* The step before gets its `after` now, while the screen is still the old machine's. */
static void on_restoring(HdTrack *track, const json_t *event) {
    end_step(track);
    forget_restore(track);
    track->restorer = json_incref(json_object_get(event, "actor"));
    track->restore_before = look(track);
}

static void on_restored(HdTrack *track, const json_t *event) {
    add_event(track, "restored", event, track->restorer,
              track->is_private ? NULL : g_steal_pointer(&track->restore_before));
    forget_restore(track);
}

void hd_track_feed(HdTrack *track, const char *name, const json_t *event) {
    if (g_str_equal(name, "control")) {
        on_control(track, event);
        return;
    }
    track->is_private = track->is_private || !hd_session_may_see(track->session, NULL, NULL);
    if (g_str_equal(name, "action") && !track->is_private) {
        on_action(track, event);
    } else if (g_str_equal(name, "action_result")) {
        on_action_result(track, event);
    } else if (g_str_equal(name, "input") && !track->is_private) {
        on_input(track, event);
    } else if (g_str_equal(name, "restoring")) {
        on_restoring(track, event);
    } else if (g_str_equal(name, "restored")) {
        on_restored(track, event);
    } else if (g_strv_contains(HD_STRINGS("help", "state"), name)) {
        add_event(track, name, event, NULL, g_str_equal(name, "help") ? look(track) : NULL);
    }
}

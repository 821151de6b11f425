#include "session/watch.h"

enum {
    /* Activity within this time of input is taken for the answer to it. */
    ANSWER_US = 1000000,
    /* A guest that is still busy this long after input may never rest. */
    RESTLESS_US = 5000000,
    RECHECK_MS = 1000,
    /* Longer than toolkits take to open a tooltip or a submenu. */
    HOVER_QUIET_MS = 1000,
    /* For how many time-outs keys wait for a program that works and shows nothing. */
    KEYS_PATIENCE = 3,
    MAX_CALLERS = 4,
};

typedef struct {
    HdId key_id;
    bool only_watches;
    HdFrame *frame; /* NULL in a free entry */
} Seen;

struct HdWatch {
    HdBackground background; /* as of `known_us` */
    int64_t known_us;        /* of the last measurement or input; 0 once a wait has ended since */
    int64_t input_us;
    HdActionKind last_kind;
    bool has_click;         /* among the input that has not settled */
    bool is_busy;           /* the last wait for that input ended without rest */
    bool is_restless;       /* and it was a long one */
    Seen seen[MAX_CALLERS]; /* the most recent first */
};

HdWatch *hd_watch_new(void) {
    return g_new0(HdWatch, 1);
}

void hd_watch_forget_frames(HdWatch *watch) {
    for (size_t i = 0; i < MAX_CALLERS; i++) {
        g_clear_pointer(&watch->seen[i].frame, hd_frame_unref);
    }
}

void hd_watch_free(HdWatch *watch) {
    hd_watch_forget_frames(watch);
    g_free(watch);
}

static HdScreen *screen_of(const HdRun *run) {
    return hd_desktop_screen(run->session->desktop);
}

/* The caller's entry, or else the oldest. */
static size_t find_caller(const HdRun *run, bool *found) {
    const Seen *seen = run->session->watch->seen;
    const HdActor *actor = &run->turn->actor;
    for (size_t i = 0;; i++) {
        *found = seen[i].frame && g_str_equal(seen[i].key_id.text, actor->key_id.text) &&
                 seen[i].only_watches == (actor->scope == HD_SCOPE_VIEW);
        if (*found || i == MAX_CALLERS - 1) {
            return i;
        }
    }
}

void hd_watch_note_seen(HdRun *run, HdFrame *frame) {
    Seen *seen = run->session->watch->seen;
    const HdActor *actor = &run->turn->actor;
    bool found;
    size_t index = find_caller(run, &found);
    g_clear_pointer(&seen[index].frame, hd_frame_unref);
    memmove(seen + 1, seen, index * sizeof *seen);
    seen[0] = (Seen){actor->key_id, actor->scope == HD_SCOPE_VIEW, hd_frame_ref(frame)};
}

HdFrame *hd_watch_last_seen(const HdRun *run) {
    bool found;
    size_t index = find_caller(run, &found);
    return found ? hd_frame_ref(run->session->watch->seen[index].frame)
                 : hd_screen_frame(screen_of(run));
}

/* A key or a button that is held must not stay down for longer than the caller means it to. */
static bool holds_something(const HdRun *run) {
    return hd_performer_holds(hd_desktop_performer(run->session->desktop), NULL);
}

static bool is_restless(const HdSession *session) {
    return session->unsettled_since_us && session->watch->is_restless;
}

HD_WAITS bool hd_watch_before_input(HdRun *run, GError **error) {
    HdWatch *watch = run->session->watch;
    int64_t now_us = g_get_monotonic_time();
    if (now_us - watch->known_us < ANSWER_US || holds_something(run)) {
        return true;
    }
    bool restless = is_restless(run->session) || watch->background.use_ppm > 0;
    bool is_suspected =
        restless || !hd_background_is_empty(&watch->background) ||
        (now_us - watch->input_us >= ANSWER_US &&
         (hd_background_animates(screen_of(run)) || hd_activity_open_requests(run->use.machine)));
    if (is_suspected && !hd_background_measure(run->use.machine, screen_of(run), restless,
                                               &run->turn->cancel, &watch->background, error)) {
        return false;
    }
    watch->known_us = g_get_monotonic_time();
    return true;
}

void hd_watch_after_input(HdRun *run, HdActionKind kind) {
    HdSession *session = run->session;
    HdWatch *watch = session->watch;
    watch->has_click = kind == HD_ACTION_CLICK || kind == HD_ACTION_DRAG ||
                       kind == HD_ACTION_BUTTON_UP || kind == HD_ACTION_OPEN ||
                       (watch->has_click && session->unsettled_since_us);
    watch->last_kind = kind;
    watch->is_busy = watch->is_restless = false;
    watch->known_us = watch->input_us = session->unsettled_since_us = g_get_monotonic_time();
    run->has_sent_input = true;
}

void hd_watch_plan_look(const HdRun *run, HdObserveOptions *look) {
    const HdSession *session = run->session;
    int64_t since_us = session->unsettled_since_us;
    look->settle =
        run->pacing != HD_PACING_NONE && since_us > 0 &&
        (session->watch->is_busy || g_get_monotonic_time() - since_us < look->timeout_ms * 1000);
    if (is_restless(session) && !look->has_timeout) {
        look->timeout_ms = RECHECK_MS;
    }
}

/* One who only looks keeps the finding to itself. */
static HD_WAITS bool measure_again(HdRun *run, HdBackground *background, GError **error) {
    if (!hd_background_measure(run->use.machine, screen_of(run), background->use_ppm > 0,
                               &run->turn->cancel, background, error)) {
        return false;
    }
    if (run->turn->is_input) {
        run->session->watch->background = *background;
    }
    return true;
}

HD_WAITS bool hd_watch_settle(HdRun *run, const HdObserveOptions *look, const HdRect *region,
                              bool *settled, GError **error) {
    const HdWatch *watch = run->session->watch;
    HdBackground background = watch->background;
    HdSettle options = {look->quiet_ms, look->timeout_ms, region, &background};
    bool is_pending = run->session->unsettled_since_us > 0;
    if (run->pacing == HD_PACING_ALL && is_pending && !watch->is_busy && !look->has_quiet &&
        watch->last_kind == HD_ACTION_MOVE && !holds_something(run)) {
        options.quiet_ms = HOVER_QUIET_MS;
    }
    if (!is_pending && !hd_background_is_empty(&background) &&
        !measure_again(run, &background, error)) {
        return false;
    }
    HdCancel *cancel = &run->turn->cancel;
    bool ok = hd_settle(run->use.machine, screen_of(run), &options, cancel, settled, error);
    if (!ok || !*settled || !hd_background_hides_work(&background)) {
        return ok;
    }
    /* The guest can be said to rest only if that work has ended meanwhile. */
    *settled = false;
    return measure_again(run, &background, error) &&
           (hd_background_hides_work(&background) ||
            hd_settle(run->use.machine, screen_of(run), &options, cancel, settled, error));
}

void hd_watch_conclude(HdRun *run, bool settled) {
    HdSession *session = run->session;
    HdWatch *watch = session->watch;
    int64_t now_us = g_get_monotonic_time();
    if (!run->turn->is_input) {
        return;
    }
    if (settled && session->unsettled_since_us && watch->background.animations.count == 0) {
        hd_screen_forget_beat(screen_of(run));
    }
    if (settled || !session->unsettled_since_us) {
        session->unsettled_since_us = settled ? 0 : now_us;
        watch->has_click = false;
    }
    watch->known_us = 0;
    watch->is_busy = !settled;
    watch->is_restless = !settled && (now_us - session->unsettled_since_us >= RESTLESS_US ||
                                      hd_background_hides_work(&watch->background));
}

static bool presses_keys(const HdAction *action) {
    HdActionKind kind = action->kind;
    return kind == HD_ACTION_KEY || kind == HD_ACTION_HOLD_KEY || kind == HD_ACTION_KEY_DOWN ||
           kind == HD_ACTION_TYPE || kind == HD_ACTION_TYPE_SECRET;
}

/* A program may take keys while it is still handling a click, and a window that the click opens has
 * no keyboard yet. So keys wait for a click, even where the caller has not asked for it. */
static bool must_wait(const HdRun *run, const HdAction *action) {
    if (holds_something(run) || !run->turn->is_input) {
        return false;
    }
    return run->pacing == HD_PACING_ALL ||
           (presses_keys(action) && action->point_count == 0 && run->session->watch->has_click);
}

/* Work that shows nothing is how a program starts, and its window will take the keyboard. */
static bool may_be_starting(const HdRun *run) {
    return !hd_background_hides_work(&run->session->watch->background) &&
           !hd_background_animates(screen_of(run));
}

HD_WAITS bool hd_watch_await_input(HdRun *run, const HdAction *action, GError **error) {
    HdObserveOptions look = run->pace;
    hd_watch_plan_look(run, &look);
    if (!look.settle || !must_wait(run, action)) {
        return true;
    }
    /* After an earlier request, the caller has had its chance to look. */
    bool is_blind = run->pacing == HD_PACING_ALL && run->has_sent_input && presses_keys(action);
    int waits = is_blind && !look.has_timeout ? KEYS_PATIENCE : 1;
    bool settled = false;
    do {
        if (!hd_watch_settle(run, &look, NULL, &settled, error)) {
            return false;
        }
    } while (!settled && --waits > 0 && may_be_starting(run));
    hd_watch_conclude(run, settled);
    if (!settled && is_blind && may_be_starting(run)) {
        return hd_fail(error, HD_ERROR_TIMEOUT,
                       "the guest is still at work on the last input, so no key was sent: look at "
                       "the screen, and then send the rest again");
    }
    if (!settled) {
        /* Later keys follow these, and need not wait again. */
        run->session->watch->has_click &= !presses_keys(action);
        hd_run_warn(run, "The guest was still busy with earlier input: check the outcome.");
    }
    return true;
}

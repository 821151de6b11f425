/* read_text, wait_for_text and click_text. */
#include "session/watch.h"

enum {
    /* Text that is waited for can be found on a screen that never rests. */
    BRIEF_SETTLE_MS = 2000,
    REREAD_PAUSE_MS = 100,
    MAX_MATCHES_LISTED = 20,
    MAX_LABEL_CHARACTERS = 60,
};

/* A frame and its words. */
typedef struct {
    HdFrame *frame;
    GArray *page;
} ScreenText;

static void screen_text_clear(ScreenText *seen) {
    g_clear_pointer(&seen->frame, hd_frame_unref);
    g_clear_pointer(&seen->page, g_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ScreenText, screen_text_clear)

static bool may_see(HdRun *run, GError **error) {
    return hd_cancel_check(&run->turn->cancel, error) &&
           hd_session_may_see(run->session, &run->turn->actor, error);
}

HD_WAITS bool hd_run_await_effect(HdRun *run, const HdAction *action, int64_t limit_ms,
                                  GError **error) {
    HdObserveOptions look = hd_observe_options_for_action(run, action);
    HdRect region = hd_region_to_rect(action->region);
    look.timeout_ms = MIN(look.timeout_ms, limit_ms);
    bool settled = false;
    return !look.settle || hd_watch_settle(run, &look, &region, &settled, error);
}

static HD_WAITS bool read_screen(HdRun *run, const HdAction *action, ScreenText *seen,
                                 GError **error) {
    HdDesktop *desktop = run->session->desktop;
    screen_text_clear(seen);
    if (!may_see(run, error)) {
        return false;
    }
    seen->frame = hd_screen_frame(hd_desktop_screen(desktop));
    HdRect screen = {0, 0, hd_frame_width(seen->frame), hd_frame_height(seen->frame)};
    if (screen.width != run->scale.screen_width || screen.height != run->scale.screen_height) {
        return hd_fail(error, HD_ERROR_CONFLICT,
                       "the screen changed its size to %dx%d: send the action again", screen.width,
                       screen.height);
    }
    const HdActor *actor = &run->turn->actor;
    HdOcrRequest request = {seen->frame,
                            hd_region_to_rect(action->region),
                            action->language ? action->language : HD_ACTION_DEFAULT_LANGUAGE,
                            hd_desktop_id(desktop),
                            &run->turn->cancel,
                            actor->identity.id,
                            actor->scope == HD_SCOPE_VIEW};
    seen->page = hd_ocr_read(run->session->hub->text_reader, &request, error);
    return seen->page && may_see(run, error);
}

static HdRegion box_in_picture(const HdRun *run, HdRect box) {
    return hd_scale_region_to_picture(
        &run->scale, (HdRegion){box.x, box.y, box.x + box.width, box.y + box.height});
}

static json_t *text_to_json(const HdRun *run, const char *text, HdRect rect) {
    HdRegion box = box_in_picture(run, rect);
    return json_pack("{s:s, s:[iiii]}", "text", text, "box", box.x0, box.y0, box.x1, box.y1);
}

static json_t *matches_to_json(const HdRun *run, const GArray *page, const GArray *matches) {
    json_t *items = json_array();
    for (guint i = 0; i < MIN(matches->len, HD_ACTION_MATCHES_MAX); i++) {
        const HdMatch *match = &g_array_index(matches, HdMatch, i);
        g_autofree char *label = hd_ocr_page_label(page, match);
        json_array_append_new(items, text_to_json(run, label, match->box));
    }
    return items;
}

HD_WAITS json_t *hd_run_read_text(HdRun *run, const HdAction *action, GError **error) {
    g_auto(ScreenText) seen = {0};
    if (!hd_run_await_effect(run, action, INT64_MAX, error) ||
        !read_screen(run, action, &seen, error)) {
        return NULL;
    }
    json_t *words = json_array();
    for (guint i = 0; i < seen.page->len; i++) {
        const HdWord *word = &g_array_index(seen.page, HdWord, i);
        json_array_append_new(words, text_to_json(run, word->text, word->box));
    }
    g_autofree char *text = hd_ocr_page_text(seen.page);
    return json_pack("{s:s, s:o}", "text", text, "words", words);
}

static HD_WAITS void time_out(HdRun *run, const HdAction *action, const ScreenText *seen,
                              GError **error) {
    HdObserveOptions look = hd_observe_options_for_action(run, action);
    look.settle = false;
    g_autofree char *text = hd_ocr_page_text(seen->page);
    run->evidence =
        json_pack("{s:s, s:o*}", "text", text, "frame", hd_run_observe(run, &look, NULL));
    g_autofree char *which = action->occurrence > 1
                                 ? g_strdup_printf("occurrence %d of ", action->occurrence)
                                 : g_strdup("");
    hd_error_set(error, HD_ERROR_TIMEOUT, "%s\"%s\" did not %s within %g s", which, action->text,
                 action->vanish ? "vanish" : "appear", (double)action->timeout_ms / 1000);
}

static bool has_changed(const HdRun *run, const HdFrame *seen, HdRect area) {
    g_autoptr(HdFrame) now = hd_screen_frame(hd_desktop_screen(run->session->desktop));
    return hd_frame_differs(seen, now, &area);
}

HD_WAITS bool hd_run_await_change(HdRun *run, const HdFrame *seen, HdRect area, int64_t deadline_us,
                                  GError **error) {
    HdCancel *cancel = &run->turn->cancel;
    bool ok = hd_cancel_sleep_ms(cancel, REREAD_PAUSE_MS, error);
    while (ok && !has_changed(run, seen, area) && g_get_monotonic_time() < deadline_us) {
        ok = hd_cancel_wait(cancel, hd_screen_condition(hd_desktop_screen(run->session->desktop)),
                            deadline_us, error) &&
             may_see(run, error);
    }
    return ok;
}

/* "Save" means the button, and not the "Save as" beside it. */
static void prefer_whole_labels(GArray *matches) {
    bool has_whole = false;
    for (guint i = 0; i < matches->len; i++) {
        has_whole |= g_array_index(matches, HdMatch, i).is_whole;
    }
    for (guint i = matches->len; has_whole && i-- > 0;) {
        if (!g_array_index(matches, HdMatch, i).is_whole) {
            g_array_remove_index(matches, i);
        }
    }
}

static HdMatch *chosen(const HdAction *action, const GArray *matches) {
    return &g_array_index(matches, HdMatch, MAX(action->occurrence, 1) - 1);
}

/* Reading takes time, and a label that has moved meanwhile must not be clicked where it was. */
static bool is_satisfied(const HdRun *run, const HdAction *action, const ScreenText *seen,
                         const GArray *matches) {
    if (action->kind == HD_ACTION_WAIT_FOR_TEXT) {
        return (matches->len == 0) == action->vanish;
    }
    return (int)matches->len >= MAX(action->occurrence, 1) &&
           !has_changed(run, seen->frame, chosen(action, matches)->box);
}

/* However slow reading is, the screen as it was at the deadline is read before giving up. */
static HD_WAITS GArray *await_matches(HdRun *run, const HdAction *action, ScreenText *seen,
                                      GError **error) {
    int64_t deadline_us = hd_deadline_after_ms(action->timeout_ms);
    int64_t settle_ms = action->vanish ? action->timeout_ms : BRIEF_SETTLE_MS;
    bool ok = hd_run_await_effect(run, action, settle_ms, error);
    while (ok) {
        bool is_last = g_get_monotonic_time() >= deadline_us;
        if (!read_screen(run, action, seen, error)) {
            break;
        }
        g_autoptr(GArray) matches = hd_ocr_page_find(seen->page, action->text, action->exact);
        if (action->kind == HD_ACTION_CLICK_TEXT) {
            prefer_whole_labels(matches);
        }
        if (is_satisfied(run, action, seen, matches)) {
            return g_steal_pointer(&matches);
        }
        if (is_last) {
            time_out(run, action, seen, error);
            break;
        }
        ok = hd_run_await_change(run, seen->frame, hd_region_to_rect(action->region), deadline_us,
                                 error);
    }
    return NULL;
}

HD_WAITS json_t *hd_run_wait_for_text(HdRun *run, const HdAction *action, GError **error) {
    g_auto(ScreenText) seen = {0};
    g_autoptr(GArray) matches = await_matches(run, action, &seen, error);
    return matches ? json_pack("{s:o}", "matches", matches_to_json(run, seen.page, matches)) : NULL;
}

static void refuse_to_guess(HdRun *run, const HdAction *action, const GArray *page,
                            const GArray *matches, GError **error) {
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < MIN(matches->len, MAX_MATCHES_LISTED); i++) {
        const HdMatch *match = &g_array_index(matches, HdMatch, i);
        g_autofree char *label = hd_ocr_page_label(page, match);
        g_autofree char *start =
            g_utf8_substring(label, 0, MIN(g_utf8_strlen(label, -1), MAX_LABEL_CHARACTERS));
        HdRegion box = box_in_picture(run, match->box);
        g_string_append_printf(list, "%s%u: \"%s\" at [%d, %d, %d, %d]", i ? "; " : "", i + 1,
                               start, box.x0, box.y0, box.x1, box.y1);
    }
    run->evidence = json_pack("{s:o}", "matches", matches_to_json(run, page, matches));
    hd_error_set(error, HD_ERROR_AMBIGUOUS,
                 "\"%s\" is in %u places, so give a \"region\" or an \"occurrence\": %s%s",
                 action->text, matches->len, list->str,
                 matches->len > MAX_MATCHES_LISTED ? "; ..." : "");
}

HD_WAITS json_t *hd_run_click_text(HdRun *run, const HdAction *action, GError **error) {
    g_auto(ScreenText) seen = {0};
    g_autoptr(GArray) matches = await_matches(run, action, &seen, error);
    if (!matches) {
        return NULL;
    }
    if (matches->len > 1 && !action->occurrence) {
        refuse_to_guess(run, action, seen.page, matches, error);
        return NULL;
    }
    HdRect box = chosen(action, matches)->box;
    HdPoint point = {box.x + box.width / 2 + action->offset.x,
                     box.y + box.height / 2 + action->offset.y};
    HdRect screen = {0, 0, run->scale.screen_width, run->scale.screen_height};
    if (!hd_rect_contains(screen, (HdRect){point.x, point.y, 1, 1})) {
        hd_error_set(error, HD_ERROR_OUT_OF_BOUNDS, "\"offset\" leads from \"%s\" off the screen",
                     action->text);
        return NULL;
    }
    HdAction click = {HD_ACTION_CLICK, &point, 1, .button = action->button, .count = action->count};
    g_autoptr(json_t) clicked = hd_run_action(run, &click, error);
    HdPoint shown = hd_scale_to_picture(&run->scale, point);
    return clicked ? json_pack("{s:[ii]}", "coordinate", shown.x, shown.y) : NULL;
}

/* What each kind of action does. */
#include "session/watch.h"

#include "desktop/guest/guest.h"
#include "desktop/input/devices.h"

HD_WAITS json_t *hd_run_input(HdRun *run, const HdAction *action, GError **error) {
    HdSession *session = run->session;
    HdTurn *turn = run->turn;
    HdDevices devices;
    const char *source = turn->client ? turn->client->input_source : turn->actor.key_id.text;
    g_autoptr(HdFrame) before = hd_screen_frame(hd_desktop_screen(session->desktop));
    hd_watch_note_seen(run, before);
    bool ok = hd_performer_run(hd_desktop_performer(session->desktop),
                               hd_devices_init(&devices, run->use.machine, &turn->cancel), action,
                               source, &run->typed, error);
    hd_watch_after_input(run, action->kind);
    return ok ? json_object() : NULL;
}

HD_WAITS bool hd_run_enter_field(HdRun *run, const HdAction *action, GError **error) {
    if (hd_selector_names_element(&action->selector)) {
        return hd_run_enter_element(run, action, error);
    }
    if (action->point_count == 0) {
        return true;
    }
    HdAction click = {HD_ACTION_CLICK, action->points, 1, .count = 1};
    g_autoptr(json_t) clicked = hd_run_input(run, &click, error);
    return clicked && hd_watch_await_input(run, &(HdAction){HD_ACTION_TYPE}, error);
}

static HD_WAITS json_t *type(HdRun *run, const HdAction *action, GError **error) {
    return hd_run_enter_field(run, action, error) ? hd_run_input(run, action, error) : NULL;
}

static HD_WAITS json_t *take_picture(HdRun *run, const HdAction *action, GError **error) {
    HdObserveOptions look = hd_observe_options_for_action(run, action);
    json_t *frame = hd_run_observe(run, &look, error);
    return frame ? json_pack("{s:o}", "frame", frame) : NULL;
}

static HD_WAITS json_t *find_cursor(HdRun *run, const HdAction *action, GError **error) {
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_run_await_turn_to_ask(run);
    HdPoint point = hd_performer_pointer(hd_desktop_performer(run->session->desktop));
    if (hd_guest_is_present(run->use.machine) &&
        !hd_guest_pointer(run->use.machine, &point.x, &point.y, error)) {
        return NULL;
    }
    point.x = CLAMP(point.x, 0, run->scale.screen_width - 1);
    point.y = CLAMP(point.y, 0, run->scale.screen_height - 1);
    point = hd_scale_to_picture(&run->scale, point);
    return json_pack("{s:[ii]}", "coordinate", point.x, point.y);
}

static HD_WAITS json_t *wait_a_while(HdRun *run, const HdAction *action, GError **error) {
    return hd_cancel_sleep_ms(&run->turn->cancel, action->duration_ms, error) ? json_object()
                                                                              : NULL;
}

/* A change that the caller has not seen counts, however early it came. */
static HD_WAITS json_t *wait_for_change(HdRun *run, const HdAction *action, GError **error) {
    HdScreen *screen = hd_desktop_screen(run->session->desktop);
    HdRect region = hd_region_to_rect(action->region);
    int64_t deadline_us = hd_deadline_after_ms(action->timeout_ms);
    g_autoptr(HdFrame) before = hd_watch_last_seen(run);
    while (hd_session_may_see(run->session, &run->turn->actor, error)) {
        g_autoptr(HdFrame) now = hd_screen_frame(screen);
        if (hd_frame_differs(before, now, &region)) {
            hd_watch_note_seen(run, now);
            run->session->unsettled_since_us = g_get_monotonic_time();
            return json_object();
        }
        if (g_get_monotonic_time() >= deadline_us) {
            hd_error_set(error, HD_ERROR_TIMEOUT, "the screen did not change within %g s",
                         (double)action->timeout_ms / 1000);
            break;
        }
        if (!hd_cancel_wait(&run->turn->cancel, hd_screen_condition(screen), deadline_us, error)) {
            break;
        }
    }
    return NULL;
}

/* The desktop may be suspended or replaced while the agent waits, so it is taken up anew. */
static HD_WAITS json_t *ask_human(HdRun *run, const HdAction *action, GError **error) {
    g_autoptr(json_t) result = hd_help_ask(run->turn, action->text, action->timeout_ms, error);
    HdUse use = {0};
    if (!result || !hd_desktop_use(run->session->desktop, &use, error)) {
        return NULL;
    }
    hd_use_clear(&run->use);
    run->use = use;
    return g_steal_pointer(&result);
}

/* Those that are left out have HD_TRAIT_INPUT, and go to hd_run_input. */
static json_t *(*const handlers[])(HdRun *run, const HdAction *action, GError **error) = {
    [HD_ACTION_TYPE] = type,
    [HD_ACTION_TYPE_SECRET] = hd_run_type_secret,
    [HD_ACTION_SCREENSHOT] = take_picture,
    [HD_ACTION_ZOOM] = take_picture,
    [HD_ACTION_CURSOR_POSITION] = find_cursor,
    [HD_ACTION_WAIT] = wait_a_while,
    [HD_ACTION_WAIT_FOR_CHANGE] = wait_for_change,
    [HD_ACTION_READ_TEXT] = hd_run_read_text,
    [HD_ACTION_WAIT_FOR_TEXT] = hd_run_wait_for_text,
    [HD_ACTION_CLICK_TEXT] = hd_run_click_text,
    [HD_ACTION_READ_ELEMENTS] = hd_run_read_elements,
    [HD_ACTION_WAIT_FOR_ELEMENT] = hd_run_wait_for_element,
    [HD_ACTION_CLICK_ELEMENT] = hd_run_click_element,
    [HD_ACTION_OPEN] = hd_run_open,
    [HD_ACTION_LIST_WINDOWS] = hd_run_list_windows,
    [HD_ACTION_FOCUS_WINDOW] = hd_run_focus_window,
    [HD_ACTION_ASK_HUMAN] = ask_human,
};

HD_WAITS json_t *hd_run_action(HdRun *run, const HdAction *action, GError **error) {
    HdTurn *turn = run->turn;
    bool acts = hd_action_acts(action), sees = hd_action_has(action, HD_TRAIT_SEES);
    run->typed = 0;
    if (!hd_cancel_check(&turn->cancel, error) ||
        (acts && !hd_session_may_act(run->session, &turn->actor, error)) ||
        (sees && !hd_session_may_see(run->session, &turn->actor, error))) {
        return NULL;
    }
    if (acts && !turn->is_input) {
        hd_error_set(error, HD_ERROR_CONTROL_HELD,
                     "a person had control while this request ran: send the rest of it again");
        return NULL;
    }
    bool reaches_guest = acts && action->kind != HD_ACTION_ASK_HUMAN;
    if (((reaches_guest || action->kind == HD_ACTION_LIST_WINDOWS) &&
         !hd_watch_await_input(run, action, error)) ||
        (reaches_guest && !hd_watch_before_input(run, error))) {
        return NULL;
    }
    return (handlers[action->kind] ? handlers[action->kind] : hd_run_input)(run, action, error);
}

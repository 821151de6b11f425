/* Checks and performs actions. */
#include "input/gestures.h"
#include "input/sources.h"
#include "input/typing.h"

#include <stdlib.h>

#define CLEAR_FIELD "ctrl+a Delete"

/* Beyond what toolkits, window managers and Windows take for a double click by default. */
#define DOUBLE_CLICK_MS 550
#define DOUBLE_CLICK_PIXELS 8

typedef struct {
    HdPerformer *performer;
    HdPeripherals *devices;
    const HdSink *sink;
    const HdAction *action;
    const char *source;
    const GArray *chords; /* of the action's keys, or NULL */
    size_t typed;
} Run;

/* Also gives the chords that the action presses, if it has any. */
static bool check(const HdLayout *layout, const HdAction *action, bool has_guest_program,
                  GArray **chords, GError **error) {
    if (action->kind == HD_ACTION_TYPE &&
        !hd_typing_check(layout, action->text, has_guest_program, error)) {
        return false;
    }
    const char *keys = action->clear ? CLEAR_FIELD : action->keys;
    if (!keys) {
        return true;
    }
    *chords = hd_chords_parse(layout, keys, action->kind == HD_ACTION_KEY, error);
    for (size_t i = 0; *chords && i < (*chords)->len; i++) {
        char text[8] = "";
        g_unichar_to_utf8(g_array_index(*chords, HdChord, i).character, text);
        if (!hd_typing_check(layout, text, has_guest_program, error)) {
            return false;
        }
    }
    return *chords != NULL;
}

bool hd_performer_check_one(const HdPerformer *performer, const HdAction *action,
                            bool has_guest_program, GError **error) {
    g_autoptr(GArray) chords = NULL;
    return check(performer->devices.layout, action, has_guest_program, &chords, error);
}

bool hd_performer_check(const HdPerformer *performer, const GPtrArray *actions,
                        bool has_guest_program, GError **error) {
    for (size_t i = 0; i < actions->len; i++) {
        const HdAction *action = actions->pdata[i];
        if (!hd_performer_check_one(performer, action, has_guest_program, error)) {
            g_prefix_error(error, "actions[%zu] (%s): ", i, hd_action_name(action));
            return false;
        }
    }
    return true;
}

static HD_WAITS bool go_to_point(Run *run, GError **error) {
    return run->action->point_count == 0 ||
           hd_gesture_move(run->devices, run->sink, run->action->points[0], error);
}

static HD_WAITS bool press_keys(Run *run, GError **error) {
    return !run->chords || hd_typing_press(run->devices, run->sink, run->chords, error);
}

static HD_WAITS bool move(Run *run, GError **error) {
    return press_keys(run, error) && go_to_point(run, error);
}

/* A press soon after another action's click, and near it, would make a double click of the two. */
static HD_WAITS bool part_from_last_click(Run *run, HdPoint point, GError **error) {
    const HdLastClick *last = &run->performer->last_click;
    int64_t left_ms = DOUBLE_CLICK_MS - (g_get_monotonic_time() - last->time_us) / 1000;
    bool would_merge = left_ms > 0 && last->button == run->action->button &&
                       abs(point.x - last->point.x) <= DOUBLE_CLICK_PIXELS &&
                       abs(point.y - last->point.y) <= DOUBLE_CLICK_PIXELS;
    return !would_merge || run->sink->pause(run->sink->data, left_ms, error);
}

static HD_WAITS bool click(Run *run, GError **error) {
    const HdAction *action = run->action;
    hd_performer_disown(run->performer, HD_INPUT_BUTTON, action->button);
    HdPoint point = action->point_count > 0 ? action->points[0] : run->devices->pointer;
    return part_from_last_click(run, point, error) && move(run, error) &&
           hd_gesture_click(run->devices, run->sink, run->action->button, run->action->count,
                            error);
}

static HD_WAITS bool drag(Run *run, GError **error) {
    const HdAction *action = run->action;
    size_t start = action->point_count > 1 ? 1 : 0;
    hd_performer_disown(run->performer, HD_INPUT_BUTTON, HD_BUTTON_LEFT);
    return part_from_last_click(run, start ? action->points[0] : run->devices->pointer, error) &&
           press_keys(run, error) && (start == 0 || go_to_point(run, error)) &&
           hd_gesture_drag(run->devices, run->sink, action->points + start,
                           action->point_count - start, error);
}

static HD_WAITS bool button_down(Run *run, GError **error) {
    HdButton button = run->action->button;
    if (!go_to_point(run, error) ||
        !hd_peripherals_prepare(run->devices, run->sink, HD_TABLET, 0, error) ||
        !hd_peripherals_send_one(run->devices, run->sink, HD_INPUT_BUTTON, button, true, error)) {
        return false;
    }
    hd_performer_source_state(run->performer, run->source)->pressed.buttons[button] = true;
    return true;
}

/* What no one holds is let go of when the action ends. */
static HD_WAITS bool button_up(Run *run, GError **error) {
    hd_performer_disown(run->performer, HD_INPUT_BUTTON, run->action->button);
    return go_to_point(run, error);
}

static HD_WAITS bool scroll(Run *run, GError **error) {
    return move(run, error) && hd_gesture_scroll(run->devices, run->sink, run->action->scroll_x,
                                                 run->action->scroll_y, error);
}

static HD_WAITS bool tap_keys(Run *run, GError **error) {
    return hd_typing_tap(run->devices, run->sink, run->chords, MAX(run->action->count, 1), error);
}

static HD_WAITS bool type(Run *run, GError **error) {
    const HdAction *action = run->action;
    size_t enters = 0;
    return (!action->clear || tap_keys(run, error)) &&
           hd_typing_type(run->devices, run->sink, action->text, &run->typed, error) &&
           (!action->press_enter || hd_typing_type(run->devices, run->sink, "\n", &enters, error));
}

static HD_WAITS bool hold_keys(Run *run, GError **error) {
    return press_keys(run, error) && hd_peripherals_sync(run->devices, run->sink, false, error) &&
           run->sink->pause(run->sink->data, run->action->duration_ms, error);
}

static void set_held(Run *run, bool held) {
    for (size_t i = 0; i < run->chords->len; i++) {
        const HdChord *chord = &g_array_index(run->chords, HdChord, i);
        for (size_t j = 0; j < chord->count; j++) {
            if (held) {
                hd_performer_source_state(run->performer, run->source)
                    ->pressed.keys[chord->keys[j]] = true;
            } else {
                hd_performer_disown(run->performer, HD_INPUT_KEY, chord->keys[j]);
            }
        }
    }
}

static HD_WAITS bool keys_down(Run *run, GError **error) {
    if (!press_keys(run, error)) {
        return false;
    }
    set_held(run, true);
    return true;
}

static bool keys_up(Run *run, GError **error) {
    set_held(run, false);
    return true;
}

static const struct {
    bool (*perform)(Run *run, GError **error);
    bool may_move_focus;
} kinds[] = {
    [HD_ACTION_MOVE] = {move, false},          [HD_ACTION_CLICK] = {click, true},
    [HD_ACTION_DRAG] = {drag, true},           [HD_ACTION_BUTTON_DOWN] = {button_down, true},
    [HD_ACTION_BUTTON_UP] = {button_up, true}, [HD_ACTION_SCROLL] = {scroll, false},
    [HD_ACTION_TYPE] = {type, false},          [HD_ACTION_KEY] = {tap_keys, true},
    [HD_ACTION_HOLD_KEY] = {hold_keys, true},  [HD_ACTION_KEY_DOWN] = {keys_down, true},
    [HD_ACTION_KEY_UP] = {keys_up, true},
};

static HD_WAITS bool perform(Run *run, GError **error) {
    HdActionKind kind = run->action->kind;
    g_autoptr(GArray) chords = NULL;
    /* The guest program may have gone since the request was checked. */
    if (!check(run->devices->layout, run->action, run->sink->type_text != NULL, &chords, error) ||
        !run->sink->pause(run->sink->data, 0, error)) {
        return false;
    }
    run->chords = chords;
    bool ok =
        hd_performer_finish(run->performer, run->sink, kinds[kind].perform(run, error), error);
    if (ok || hd_error_is(*error, HD_ERROR_CANCELLED)) {
        ok &= hd_peripherals_sync(run->devices, run->sink, kinds[kind].may_move_focus,
                                  ok ? error : NULL);
    }
    if (kind == HD_ACTION_CLICK || kind == HD_ACTION_BUTTON_UP) {
        run->performer->last_click =
            (HdLastClick){run->action->button, run->devices->pointer, g_get_monotonic_time()};
    }
    return ok;
}

HD_WAITS bool hd_performer_run(HdPerformer *performer, const HdSink *sink, const HdAction *action,
                               const char *source, size_t *typed, GError **error) {
    g_assert(hd_action_has(action, HD_TRAIT_INPUT));
    Run run = {performer, &performer->devices, sink, action, source};
    g_autoptr(GError) failure = NULL;
    bool ok = perform(&run, &failure);
    if (typed) {
        *typed = run.typed;
    }
    if (!ok) {
        g_propagate_error(error, g_steal_pointer(&failure));
    }
    return ok;
}

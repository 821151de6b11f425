/* read_elements, wait_for_element, click_element, and the `element` of what types. */
#include "session/elements.h"
#include "session/watch.h"

#include "streaming/marks.h"

enum {
    /* An element that is waited for can be found on a screen that never rests. */
    BRIEF_SETTLE_MS = 2000,
    REREAD_PAUSE_MS = 100,
    /* A program may tell of a change only after it has drawn it, or draw nothing at all. */
    REREAD_AFTER_MS = 1000,
    CHECK_TIMEOUT_MS = 10000,
    FOCUS_TIMEOUT_MS = 5000,
    MAX_DESCRIBED = 10,
};

/* The search for an action's element, as of the latest reading. */
typedef struct {
    HdRun *run;
    const HdAction *action;
    HdSearch search;
    int64_t deadline_us;
    HdFrame *frame; /* from just before the reading */
    HdReading reading;
    GPtrArray *matches;
    bool is_last;
} Hunt;

static void hunt_clear(Hunt *hunt) {
    g_clear_pointer(&hunt->frame, hd_frame_unref);
    g_clear_pointer(&hunt->matches, g_ptr_array_unref);
    hd_reading_clear(&hunt->reading);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Hunt, hunt_clear)

static Hunt hunt_new(HdRun *run, const HdAction *action, HdSearchPurpose purpose) {
    return (Hunt){run,
                  action,
                  {&action->selector, hd_region_to_rect(action->region), purpose},
                  hd_deadline_after_ms(action->timeout_ms)};
}

/* The first reading waits for earlier input, and each later one for a change. However slow reading
 * is, the last begins after the deadline. */
static HD_WAITS bool read_next(Hunt *hunt, GError **error) {
    HdRun *run = hunt->run;
    const HdAction *action = hunt->action;
    int64_t again_us = MIN(hunt->deadline_us, hd_deadline_after_ms(REREAD_AFTER_MS));
    if (!(hunt->frame ? hd_run_await_change(run, hunt->frame, hunt->search.region, again_us, error)
                      : hd_run_await_effect(run, action,
                                            action->vanish ? action->timeout_ms : BRIEF_SETTLE_MS,
                                            error))) {
        return false;
    }
    hunt_clear(hunt);
    hunt->is_last = g_get_monotonic_time() >= hunt->deadline_us;
    hunt->frame = hd_screen_frame(hd_desktop_screen(run->session->desktop));
    if (!hd_elements_read(run, &hunt->search, action->timeout_ms, &hunt->reading, error)) {
        return false;
    }
    hunt->matches = hd_elements_find(&hunt->reading, &hunt->search);
    return action->vanish || hd_elements_check_id(&hunt->reading, &action->selector, error);
}

static HdElement *chosen(const Hunt *hunt) {
    guint index = MAX(hunt->action->occurrence, 1) - 1;
    return index < hunt->matches->len ? hunt->matches->pdata[index] : NULL;
}

/* Puts the first of the elements in the failure's result, and describes them for its message. */
static char *show(HdRun *run, GPtrArray *elements) {
    guint count = elements->len;
    g_ptr_array_set_size(elements, (int)MIN(count, HD_ACTION_MATCHES_MAX));
    run->evidence = json_pack("{s:o*}", "elements", hd_elements_to_json(run, elements, NULL));
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(count, MAX_DESCRIBED); i++) {
        const HdElement *element = elements->pdata[i];
        g_string_append_printf(text, "%s%s \"%.80s\" (id %d) in \"%.80s\"", i ? "; " : "",
                               element->role->name, element->name, element->id,
                               hd_element_window(element)->name);
    }
    g_string_append(text, count > MAX_DESCRIBED ? "; ..." : "");
    g_autofree char *cut = g_string_free(text, FALSE);
    return g_utf8_make_valid(cut, -1);
}

/* What the caller may have meant: the same name in any role, or else any name in the role. */
static GPtrArray *find_similar(const Hunt *hunt) {
    const HdSelector *given = &hunt->action->selector;
    HdSelector loose = {.name = given->name ? given->name : given->label, .id = given->id};
    HdSearch search = {&loose, hunt->search.region};
    g_autoptr(GPtrArray) named = hd_elements_find(&hunt->reading, &search);
    loose = (HdSelector){hunt->search.purpose == HD_SEARCH_TO_TYPE ? "textbox" : given->role};
    return named->len > 0 || !loose.role ? g_steal_pointer(&named)
                                         : hd_elements_find(&hunt->reading, &search);
}

static char *explain_absence(const Hunt *hunt) {
    HdSearch behind = hunt->search;
    behind.wants_covered = true;
    g_autoptr(GPtrArray) covered = hd_elements_find(&hunt->reading, &behind);
    if (hunt->matches->len > 0) {
        return g_strdup_printf("there is no occurrence %d, only %u", hunt->action->occurrence,
                               hunt->matches->len);
    }
    if (covered->len > 0) {
        return g_strdup("another window covers the element: use focus_window, or close that one");
    }
    g_autoptr(GPtrArray) similar = find_similar(hunt);
    g_autofree char *list = similar->len > 0 ? show(hunt->run, similar) : NULL;
    return g_strconcat(
        hunt->search.purpose == HD_SEARCH_TO_TYPE ? "no field" : "no element",
        " on the screen matches, and what is covered or scrolled away does not count",
        list ? "; similar are: " : NULL, list, NULL);
}

/* `obstacle` is what is wrong with the match, if there is one. */
static void time_out(const Hunt *hunt, const char *obstacle, GError **error) {
    g_autofree char *absence = obstacle ? NULL : explain_absence(hunt);
    hd_error_set(error, HD_ERROR_TIMEOUT, "after %g s, %s%s",
                 (double)hunt->action->timeout_ms / 1000, obstacle ? obstacle : absence,
                 hunt->reading.is_truncated
                     ? ". Not all was read, as a program hangs or shows too much: give a "
                       "\"window\", a \"region\" or an \"id\""
                     : "");
}

HD_WAITS json_t *hd_run_read_elements(HdRun *run, const HdAction *action, GError **error) {
    g_autoptr(GArray) marks = action->marks ? g_array_new(FALSE, FALSE, sizeof(HdMark)) : NULL;
    g_autoptr(json_t) result = hd_run_await_effect(run, action, INT64_MAX, error)
                                   ? hd_elements_list(run, action, marks, error)
                                   : NULL;
    if (result && marks) {
        HdObserveOptions look = hd_observe_options_for_action(run, action);
        look.settle = false;
        look.picture.marks = marks;
        if (json_object_set_new(result, "frame", hd_run_observe(run, &look, error)) < 0) {
            return NULL;
        }
    }
    return g_steal_pointer(&result);
}

HD_WAITS json_t *hd_run_wait_for_element(HdRun *run, const HdAction *action, GError **error) {
    g_auto(Hunt) hunt = hunt_new(run, action, HD_SEARCH_TO_SEE);
    while (read_next(&hunt, error)) {
        if (action->vanish ? !chosen(&hunt) && !hunt.reading.is_truncated : chosen(&hunt) != NULL) {
            g_ptr_array_set_size(hunt.matches, (int)MIN(hunt.matches->len, HD_ACTION_MATCHES_MAX));
            return json_pack("{s:o}", "elements", hd_elements_to_json(run, hunt.matches, error));
        }
        if (hunt.is_last) {
            time_out(&hunt, action->vanish ? "the element may still be there" : NULL, error);
            break;
        }
    }
    return NULL;
}

/* `fact` is a field of the reply to `element_check`. */
static HD_WAITS bool check(HdRun *run, const HdElement *element, const char *fact, bool *holds,
                           GError **error) {
    g_autoptr(json_t) reply =
        hd_elements_ask(run,
                        json_pack("{s:s, s:s, s:[ii]}", "op", "element_check", "key", element->key,
                                  "point", element->point.x, element->point.y),
                        CHECK_TIMEOUT_MS, error);
    *holds = json_is_true(json_object_get(reply, fact));
    return reply != NULL;
}

/* Reading takes time, so the guest is asked again, last of all, what a click would land on. */
static HD_WAITS bool find_obstacle(const Hunt *hunt, const char **obstacle, GError **error) {
    const HdElement *element = chosen(hunt);
    bool is_reachable = false;
    if (hunt->reading.is_truncated && !hunt->action->selector.id) {
        *obstacle = "there may be more matches than the one that was found";
    } else if (hd_element_is_blocked(element)) {
        *obstacle = "a dialog blocks the element's window: answer that first";
    } else if (element->states & HD_ELEMENT_DISABLED) {
        *obstacle = "the element is disabled";
    } else if (!hd_watch_before_input(hunt->run, error) ||
               !check(hunt->run, element, "reachable", &is_reachable, error)) {
        return false;
    } else if (!is_reachable) {
        *obstacle = "something covers the element, or it keeps moving";
    }
    return true;
}

static HD_WAITS HdElement *await_target(Hunt *hunt, GError **error) {
    while (read_next(hunt, error)) {
        guint count = hunt->matches->len;
        if (count > 1 && !hunt->action->occurrence) {
            g_autofree char *list = show(hunt->run, hunt->matches);
            hd_error_set(error, HD_ERROR_AMBIGUOUS,
                         "%u elements match, so give an \"id\", a \"role\", a \"window\" or an "
                         "\"occurrence\": %s",
                         count, list);
            break;
        }
        const char *obstacle = NULL;
        if (chosen(hunt) && !find_obstacle(hunt, &obstacle, error)) {
            break;
        }
        if (chosen(hunt) && !obstacle) {
            return chosen(hunt);
        }
        if (hunt->is_last) {
            time_out(hunt, obstacle, error);
            break;
        }
    }
    return NULL;
}

static HD_WAITS bool click(HdRun *run, HdPoint point, HdButton button, int count, GError **error) {
    HdAction action = {HD_ACTION_CLICK, &point, 1, .button = button, .count = count};
    g_autoptr(json_t) clicked = hd_session_may_act(run->session, &run->turn->actor, error)
                                    ? hd_run_input(run, &action, error)
                                    : NULL;
    return clicked != NULL;
}

HD_WAITS json_t *hd_run_click_element(HdRun *run, const HdAction *action, GError **error) {
    g_auto(Hunt) hunt = hunt_new(run, action, HD_SEARCH_TO_CLICK);
    HdElement *element = await_target(&hunt, error);
    if (!element) {
        return NULL;
    }
    g_ptr_array_set_size(hunt.matches, 0);
    g_ptr_array_add(hunt.matches, element);
    g_autoptr(json_t) described = hd_elements_to_json(run, hunt.matches, error);
    HdPoint shown = hd_scale_to_picture(&run->scale, element->point);
    return described && click(run, element->point, action->button, action->count, error)
               ? json_pack("{s:[ii], s:O}", "coordinate", shown.x, shown.y, "element",
                           json_array_get(described, 0))
               : NULL;
}

HD_WAITS bool hd_run_enter_element(HdRun *run, const HdAction *action, GError **error) {
    g_auto(Hunt) hunt = hunt_new(run, action, HD_SEARCH_TO_TYPE);
    const HdElement *field = await_target(&hunt, error);
    if (!field || !click(run, field->point, HD_BUTTON_LEFT, 1, error) ||
        !hd_watch_await_input(run, &(HdAction){HD_ACTION_TYPE}, error)) {
        return false;
    }
    int64_t deadline_us = hd_deadline_after_ms(FOCUS_TIMEOUT_MS);
    for (bool is_focused = false;;) {
        bool is_last = g_get_monotonic_time() >= deadline_us;
        if (!check(run, field, "focused", &is_focused, error) || is_focused) {
            return is_focused;
        }
        if (is_last) {
            return hd_fail(error, HD_ERROR_WRONG_WINDOW,
                           "the field was clicked but did not take the keyboard, so nothing was "
                           "typed: look for a dialog that is in the way");
        }
        if (!hd_cancel_sleep_ms(&run->turn->cancel, REREAD_PAUSE_MS, error)) {
            return false;
        }
    }
}

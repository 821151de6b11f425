#include "session/elements.h"

#include "common/json_shape.h"
#include "desktop/guest/capabilities.h"
#include "desktop/guest/guest.h"
#include "streaming/marks.h"

enum {
    MIN_READING_MS = 10000,
    MAX_READING_MS = 20000,
    GRACE_MS = 15000, /* for the guest to send what it has read by then */
    MAX_IDS = 20000,
    VALUES_PER_ELEMENT = 8, /* about what an element takes as JSON, in HD_JSON_VALUE_BYTES */
};

struct HdElementAccess {
    HdLock asking; /* held until the guest has answered */
    HdLock
        watching; /* taken first outside the queue, so that input waits for one reading at most */
    GHashTable *ids; /* by the digest of what identifies an element */
    int last_id;
};

/* A request to the guest, which runs as a task of its own, as its caller may leave before the end.
 */
typedef struct {
    HdSession *session;
    HdMachine *machine;
    json_t *request, *reply;
    int64_t timeout_ms;
    GError *error;
    bool is_input, is_abandoned, is_over;
    HdCondition ended;
} Question;

HdElementAccess *hd_element_access_new(void) {
    HdElementAccess *access = g_new0(HdElementAccess, 1);
    access->ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return access;
}

void hd_element_access_free(HdElementAccess *access) {
    g_hash_table_unref(access->ids);
    g_free(access);
}

HD_WAITS bool hd_elements_require(HdRun *run, GError **error) {
    HdMachine *machine = run->use.machine;
    if (!(hd_capabilities_of(machine) & HD_CAN_ELEMENTS)) {
        hd_capabilities_ask(machine);
    }
    int capabilities = hd_capabilities_of(machine);
    if (capabilities & HD_CAN_ELEMENTS) {
        return true;
    }
    return hd_guest_is_present(machine) && !(capabilities & HD_CAN_WINDOWS)
               ? hd_fail(error, HD_ERROR_GUEST_UNAVAILABLE, "the guest's desktop is still starting")
               : hd_fail(error, HD_ERROR_UNSUPPORTED,
                         "this guest lacks the capability \"elements\", which a newly built image "
                         "has: use the screen's text or coordinates instead");
}

static void question_clear(void *data) {
    Question *question = data;
    hd_session_unref(question->session);
    hd_machine_unref(question->machine);
    json_decref(question->request);
    json_decref(question->reply);
    g_clear_error(&question->error);
}

static HD_WAITS void put_question(Question *question) {
    HdElementAccess *access = question->session->elements;
    G_GNUC_UNUSED g_autoptr(HdLock) watching =
        question->is_input ? NULL : hd_lock_acquire(&access->watching);
    G_GNUC_UNUSED g_autoptr(HdLock) asking = hd_lock_acquire(&access->asking);
    if (!question->is_abandoned) {
        question->reply = hd_guest_ask_within(question->machine, json_incref(question->request),
                                              question->timeout_ms + GRACE_MS, &question->error);
    }
}

static HD_WAITS void run_question(void *data) {
    Question *question = data;
    put_question(question);
    question->is_over = true;
    hd_condition_notify(&question->ended);
    g_rc_box_release_full(question, question_clear);
}

HD_WAITS json_t *hd_elements_ask(HdRun *run, json_t *request, int64_t timeout_ms, GError **error) {
    json_object_set_new(request, "timeout_ms", json_integer(timeout_ms));
    Question *question = g_rc_box_new(Question);
    *question = (Question){hd_session_ref(run->session), hd_machine_ref(run->use.machine), request,
                           .timeout_ms = timeout_ms, .is_input = run->turn->is_input};
    hd_task_start(run_question, g_rc_box_acquire(question));
    while (!question->is_over && !question->is_abandoned) {
        question->is_abandoned =
            !hd_cancel_wait(&run->turn->cancel, &question->ended, HD_NO_DEADLINE, error);
    }
    json_t *reply = question->is_abandoned ? NULL : json_incref(question->reply);
    if (!reply && !question->is_abandoned) {
        g_propagate_error(error, g_steal_pointer(&question->error));
    }
    g_rc_box_release_full(question, question_clear);
    return reply;
}

/* Toolkits reuse an object for other content, as when a table is sorted. So an element stays the
 * same one only while it keeps its name, and the row that it is in does too. */
static char *identify(const HdElement *element) {
    const HdElement *row = element->parent;
    while (row && !hd_element_is(row, "row") && !hd_element_is(row, "listitem")) {
        row = row->parent;
    }
    g_autofree char *all = g_strjoin("\n", element->key, element->role->name, element->name,
                                     row ? row->name : NULL, NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA1, all, -1);
}

HD_WAITS bool hd_elements_read(HdRun *run, const HdSearch *search, int64_t timeout_ms,
                               HdReading *reading, GError **error) {
    HdSession *session = run->session;
    HdRect region = search->region;
    g_autoptr(json_t) reply = NULL;
    /* If control has changed hands meanwhile, the screen may have been private for a while. */
    for (uint64_t generation = 0;;) {
        if (!hd_elements_require(run, error) ||
            !hd_session_may_see(session, &run->turn->actor, error)) {
            return false;
        }
        if (reply && generation == session->control_generation) {
            break;
        }
        generation = session->control_generation;
        json_decref(reply);
        reply =
            hd_elements_ask(run,
                            json_pack("{s:s, s:[iiii], s:s*}", "op", "elements", "region", region.x,
                                      region.y, region.x + region.width, region.y + region.height,
                                      "window", search->selector->window),
                            CLAMP(timeout_ms, MIN_READING_MS, MAX_READING_MS), error);
        if (!reply) {
            return false;
        }
    }
    const HdScreen *screen = hd_desktop_screen(session->desktop);
    HdRect bounds = {0, 0, hd_screen_width(screen), hd_screen_height(screen)};
    if (bounds.width != run->scale.screen_width || bounds.height != run->scale.screen_height) {
        return hd_fail(error, HD_ERROR_CONFLICT,
                       "the screen changed its size to %dx%d: send the action again", bounds.width,
                       bounds.height);
    }
    hd_reading_clear(reading);
    *reading = hd_reading_parse(reply, bounds);
    for (guint i = 0; i < reading->elements->len; i++) {
        HdElement *element = reading->elements->pdata[i];
        g_autofree char *identity = identify(element);
        element->id = GPOINTER_TO_INT(g_hash_table_lookup(session->elements->ids, identity));
    }
    return true;
}

HD_WAITS json_t *hd_elements_read_selector(HdRun *run, HdPoint point, int64_t timeout_ms) {
    g_autoptr(json_t) reply =
        hd_elements_require(run, NULL)
            ? hd_elements_ask(run, json_pack("{s:s}", "op", "elements"), timeout_ms, NULL)
            : NULL;
    const HdScreen *screen = hd_desktop_screen(run->session->desktop);
    HdRect bounds = {0, 0, hd_screen_width(screen), hd_screen_height(screen)};
    g_auto(HdReading) reading = hd_reading_parse(reply, bounds);
    return hd_elements_selector_at(&reading, bounds, point);
}

bool hd_elements_check_id(const HdReading *reading, const HdSelector *selector, GError **error) {
    for (guint i = 0; i < reading->elements->len; i++) {
        if (((const HdElement *)reading->elements->pdata[i])->id == selector->id) {
            return true;
        }
    }
    return !selector->id || reading->is_truncated ||
           hd_fail(error, HD_ERROR_NOT_FOUND,
                   "no element on the screen has the id %d; it may have gone, changed, or been "
                   "covered or scrolled away: read the elements again",
                   selector->id);
}

static int number(HdElementAccess *access, HdElement *element) {
    if (!element->id) {
        element->id = access->last_id = access->last_id % G_MAXINT + 1;
    }
    g_hash_table_insert(access->ids, identify(element), GINT_TO_POINTER(element->id));
    return element->id;
}

static json_t *element_to_json(const HdRun *run, HdElement *element) {
    HdElementAccess *access = run->session->elements;
    json_t *parent = element->parent ? json_integer(number(access, element->parent)) : NULL;
    HdRect rect = element->box;
    HdRegion box = hd_scale_region_to_picture(
        &run->scale, (HdRegion){rect.x, rect.y, rect.x + rect.width, rect.y + rect.height});
    return json_pack("{s:i, s:o?, s:s, s:s, s:s?, s:[iiii], s:o, s:s*}", "id",
                     number(access, element), "parent", parent, "role", element->role->name, "name",
                     element->name, "value", element->value, "box", box.x0, box.y0, box.x1, box.y1,
                     "states", hd_element_states_to_json(element), "label", element->label);
}

json_t *hd_elements_to_json(HdRun *run, const GPtrArray *elements, GError **error) {
    if (g_hash_table_size(run->session->elements->ids) > MAX_IDS) {
        g_hash_table_remove_all(run->session->elements->ids);
    }
    g_autoptr(json_t) items = json_array();
    for (guint i = 0; i < elements->len; i++) {
        json_array_append_new(items, element_to_json(run, elements->pdata[i]));
    }
    size_t bytes = json_dumpb(items, NULL, 0, JSON_COMPACT) +
                   (size_t)elements->len * VALUES_PER_ELEMENT * HD_JSON_VALUE_BYTES;
    return hd_run_claim(run, bytes, error) ? g_steal_pointer(&items) : NULL;
}

HD_WAITS json_t *hd_elements_list(HdRun *run, const HdAction *action, GArray *marks,
                                  GError **error) {
    HdSearch search = {&action->selector, hd_region_to_rect(action->region)};
    g_auto(HdReading) reading = {0};
    if (!hd_elements_read(run, &search, action->timeout_ms, &reading, error) ||
        !hd_elements_check_id(&reading, &action->selector, error)) {
        return NULL;
    }
    g_autoptr(GPtrArray) matches = hd_elements_find(&reading, &search);
    for (guint i = matches->len; action->occurrence && i-- > 0;) {
        if ((int)i != action->occurrence - 1) {
            g_ptr_array_remove_index(matches, i);
        }
    }
    g_autoptr(GPtrArray) listed = hd_elements_within(&reading, matches, search.region);
    json_t *items = hd_elements_to_json(run, listed, error);
    for (guint i = 0; items && marks && i < listed->len; i++) {
        const HdElement *element = listed->pdata[i];
        HdMark mark = {element->box, element->id};
        if (!(element->role->traits & HD_ROLE_CONTAINER) && !hd_element_is(element, "text")) {
            g_array_append_val(marks, mark);
        }
    }
    return items ? json_pack("{s:o, s:b}", "elements", items, "truncated", reading.is_truncated)
                 : NULL;
}

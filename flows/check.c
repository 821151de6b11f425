#include "flows/check.h"

#include "flows/elements.h"
#include "input/performer.h"

#include <inttypes.h>

typedef struct {
    HdScale scale;
    HdPerformer *performer;
    const HdRow *row; /* NULL to judge the steps alone */
    HdScope scope;
} Checker;

static bool check_action(const Checker *checker, const HdStep *step, GError **error) {
    g_autoptr(json_t) filled = hd_flow_fill_action(step, checker->row ? &checker->scope : NULL);
    if (!hd_elements_check_selector(filled, error)) {
        return false;
    }
    if (checker->row && json_equal(filled, step->action)) {
        return true;
    }
    g_autoptr(HdAction) action = hd_action_parse(filled, &checker->scale, error);
    return action && hd_performer_check_one(checker->performer, action, true, error);
}

static bool check_steps(const Checker *checker, const GPtrArray *steps, bool *ends, GError **error);

static bool check_lines(Checker checker, const HdStep *step, bool *ends, GError **error) {
    size_t count = json_array_size(checker.row->lines);
    for (size_t i = 0; i < count && !*ends; i++) {
        checker.scope.line = json_array_get(checker.row->lines, i);
        if ((i > 0 && !check_steps(&checker, step->otherwise, ends, error)) ||
            !check_steps(&checker, step->then, ends, error)) {
            return false;
        }
    }
    return true;
}

static bool check_step(const Checker *checker, const HdStep *step, bool *ends, GError **error) {
    bool is_known = checker->row && step->test && hd_test_is_known_beforehand(step->test);
    bool holds = true;
    if ((step->action && !check_action(checker, step, error)) ||
        (is_known && !hd_test_try(step->test, &checker->scope, &holds, error))) {
        g_prefix_error(error, "%s: ", step->place);
        return false;
    }
    if (checker->row && step->kind == HD_STEP_FOR_EACH) {
        return check_lines(*checker, step, ends, error);
    }
    if (is_known || step->kind == HD_STEP_INCLUDE) {
        return check_steps(checker, holds ? step->then : step->otherwise, ends, error);
    }
    *ends = checker->row && step->kind == HD_STEP_REJECT;
    return check_steps(checker, step->then, &(bool){false}, error) &&
           check_steps(checker, step->otherwise, &(bool){false}, error);
}

/* `*ends` is set where the row is sure to be rejected, so that its values need suit no later step.
 */
static bool check_steps(const Checker *checker, const GPtrArray *steps, bool *ends,
                        GError **error) {
    for (guint i = 0; steps && i < steps->len && !*ends; i++) {
        if (!check_step(checker, steps->pdata[i], ends, error)) {
            return false;
        }
    }
    return true;
}

static json_t *stand_ins(const HdFlow *flow) {
    json_t *read = json_object();
    const char *name;
    json_t *is_of_row;
    json_object_foreach (flow->names, name, is_of_row) {
        json_object_set_new(read, name, json_string("?"));
    }
    return read;
}

bool hd_flow_check(const HdFlow *flow, const GPtrArray *rows, const char *sheet_name,
                   HdFlowTarget target, GError **error) {
    int width = target.width ? target.width : HD_SCALE_MAX_SIDE;
    int height = target.height ? target.height : HD_SCALE_MAX_SIDE;
    g_autoptr(HdLayout) layout = hd_layout_new(target.keyboard ? target.keyboard : "us", error);
    g_autoptr(HdPerformer) performer = layout ? hd_performer_new(layout, width, height) : NULL;
    g_autoptr(json_t) read = stand_ins(flow);
    Checker checker = {.performer = performer, .scope.read = read};
    bool ok = performer && hd_scale_init(&checker.scale, width, height, flow->size, error);
    for (HdSection section = 0; ok && section < HD_SECTIONS; section++) {
        ok = check_steps(&checker, flow->steps[section], &(bool){false}, error);
    }
    for (guint i = 0; ok && i < rows->len; i++) {
        checker.row = rows->pdata[i];
        checker.scope.values = checker.row->values;
        bool ends = checker.row->cause == HD_ROW_CAUSE_TOTAL;
        ok = check_steps(&checker, flow->steps[HD_SECTION_ROW], &ends, error) &&
             check_steps(&checker, flow->steps[HD_SECTION_VERIFY], &ends, error);
        if (!ok) {
            g_prefix_error(error, "%s:%" PRId64 ": its values do not suit ", sheet_name,
                           checker.row->line);
        }
    }
    return ok;
}

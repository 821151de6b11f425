#include "flows/check.h"

#include "input/performer.h"

typedef struct {
    const HdFlow *flow;
    HdScale scale;
    HdPerformer *performer;
    const char *const *values; /* NULL to judge the steps alone */
} Checker;

static bool check_action(const Checker *checker, const HdStep *step, GError **error) {
    g_autoptr(json_t) filled = hd_flow_fill_action(checker->flow, step, checker->values);
    if (checker->values && json_equal(filled, step->action)) {
        return true;
    }
    g_autoptr(HdAction) action = hd_action_parse(filled, &checker->scale, error);
    if (!action || !hd_performer_check_one(checker->performer, action, true, error)) {
        g_prefix_error(error, "%s: ", step->place);
        return false;
    }
    return true;
}

static bool check_steps(const Checker *checker, const GPtrArray *steps, GError **error) {
    for (guint i = 0; steps && i < steps->len; i++) {
        const HdStep *step = steps->pdata[i];
        bool may_hold = true, may_fail = true;
        if (step->kind == HD_STEP_IF_VALUE && checker->values) {
            g_autofree char *value = hd_flow_fill(checker->flow, step->text, checker->values);
            may_fail = hd_sheet_is_blank(value);
            may_hold = !may_fail;
        }
        if ((step->action && !check_action(checker, step, error)) ||
            (may_hold && !check_steps(checker, step->then, error)) ||
            (may_fail && !check_steps(checker, step->otherwise, error))) {
            return false;
        }
    }
    return true;
}

bool hd_flow_check(const HdFlow *flow, const HdSheet *sheet, const char *sheet_name,
                   HdFlowTarget target, GError **error) {
    int width = target.width ? target.width : HD_SCALE_MAX_SIDE;
    int height = target.height ? target.height : HD_SCALE_MAX_SIDE;
    g_autoptr(HdLayout) layout = hd_layout_new(target.keyboard ? target.keyboard : "us", error);
    g_autoptr(HdPerformer) performer = layout ? hd_performer_new(layout, width, height) : NULL;
    Checker checker = {flow, .performer = performer};
    if (!performer || !hd_scale_init(&checker.scale, width, height, flow->size, error) ||
        !check_steps(&checker, flow->setup, error) || !check_steps(&checker, flow->row, error) ||
        !check_steps(&checker, flow->recover, error)) {
        return false;
    }
    for (guint i = 0; i < sheet->rows->len; i++) {
        const HdSheetRow *row = &g_array_index(sheet->rows, HdSheetRow, i);
        checker.values = (const char *const *)row->values;
        if (!check_steps(&checker, flow->row, error)) {
            g_prefix_error(error, "%s:%zu: its values do not suit ", sheet_name, row->line);
            return false;
        }
    }
    return true;
}

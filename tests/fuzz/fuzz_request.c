/* A request with its actions, in any dialect. What parses must parse again from its native form. */
#include "input/chord.h"
#include "session/run.h"
#include "tests/fuzz/support.h"

static void check_action(const HdAction *action, const HdLayout *layout) {
    GError *error = NULL;
    HdScale unscaled;
    hd_scale_init(&unscaled, 1280, 800, NULL, NULL);
    g_autoptr(json_t) native = json_pack("[o]", hd_action_to_json(action));
    g_autoptr(GPtrArray) again = hd_actions_parse(native, NULL, &unscaled, &error);
    g_assert_no_error(error);
    g_assert(((const HdAction *)again->pdata[0])->kind == action->kind);
    if (action->keys) {
        g_autoptr(GArray) chords = hd_chords_parse(layout, action->keys, true, &error);
        check_outcome(chords != NULL, &error);
    }
}

void fuzz(GBytes *input) {
    static HdLayout *layout;
    layout = layout ? layout : hd_layout_new("de", NULL);
    GError *error = NULL;
    g_autoptr(json_t) message = hd_json_parse(DATA_AND_SIZE(input), &error);
    HdScale scale;
    if (!check_outcome(message != NULL, &error) ||
        !check_outcome(hd_scale_init(&scale, 1280, 800, hd_json_get(message, "size"), &error),
                       &error)) {
        return;
    }
    const char *dialect = json_string_value(hd_json_get(message, "dialect"));
    g_autoptr(GPtrArray) actions =
        hd_actions_parse(hd_json_get(message, "actions"), dialect, &scale, &error);
    check_outcome(actions != NULL, &error);
    if (actions) {
        HdRun run = {.scale = scale, .actions = actions};
        check_outcome(hd_run_read_looking(&run, message, &error), &error);
    }
    for (guint i = 0; actions && i < actions->len; i++) {
        check_action(actions->pdata[i], layout);
    }
}

#include "flows/player.h"

#include "flows/elements.h"

static size_t count_breaks(const json_t *action) {
    size_t count = 0;
    for (const char *at = json_string_value(json_object_get(action, "text")); at && *at; at++) {
        count += *at == '\n' || *at == '\t' || *at == '\r';
    }
    return count;
}

static bool perform(HdPlayer *player, const HdStep *step, json_t *action, GError **error) {
    bool may_have_run = false;
    g_autoptr(json_t) result =
        hd_flow_act(player->remote, player->flow, action, &may_have_run, error);
    player->has_acted |= may_have_run && step->acts;
    player->has_saved |= may_have_run && step->saves;
    player->has_stray_keys |=
        may_have_run && step->acts && count_breaks(action) > count_breaks(step->action);
    return result != NULL;
}

static json_t *fill_action(const HdPlayer *player, const HdStep *step) {
    if (step->action) {
        return hd_flow_fill_action(step, &player->scope);
    }
    g_autofree char *path = hd_flow_fill(step->text, &player->scope);
    return json_pack("{s:s, s:s}", "action", "fetch_file", "path", path);
}

/* A wait also times out on a program too busy to be read, which must not pass for an absence: in
 * `verify`, that would have a row keyed twice. A wait to vanish needs a whole reading. */
static bool confirm_absence(HdPlayer *player, const HdStep *step, json_t *action, GError **error) {
    if (!g_str_equal(hd_text_of(action, "action"), "wait_for_element")) {
        return true;
    }
    json_object_update_new(
        action, json_pack("{s:b, s:i}", "vanish", true, "timeout_ms", player->flow->timeout_ms));
    return perform(player, step, action, error);
}

static bool use_desktop(HdPlayer *player, const HdStep *step, bool *holds, GError **error) {
    g_autoptr(json_t) action = fill_action(player, step);
    if (!hd_elements_check_selector(action, error) ||
        !player->announce(step, action, player->announce_data, error)) {
        return false;
    }
    if (step->kind != HD_STEP_ACTION && step->kind != HD_STEP_IF_SHOWN) {
        player->has_saved |= step->saves;
        return hd_player_read(player, step, action, error);
    }
    g_autoptr(GError) failure = NULL;
    *holds = perform(player, step, action, &failure);
    if (*holds) {
        return true;
    }
    if (step->kind == HD_STEP_IF_SHOWN && hd_error_is(failure, HD_ERROR_TIMEOUT)) {
        return confirm_absence(player, step, action, error);
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static bool play_lines(HdPlayer *player, const HdStep *step, GError **error) {
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(player->lines); i++) {
        player->scope.line = json_array_get(player->lines, i);
        player->scope.line_index = i;
        ok = (i == 0 || hd_player_play(player, step->otherwise, error)) &&
             hd_player_play(player, step->then, error);
    }
    player->scope.line = NULL;
    return ok;
}

static bool play_step(HdPlayer *player, const HdStep *step, GError **error) {
    bool holds = true, ok = true;
    switch (step->kind) {
    case HD_STEP_FOR_EACH:
        return play_lines(player, step, error);
    case HD_STEP_INCLUDE:
        break;
    case HD_STEP_REJECT:
        player->ending = HD_ENDING_REJECTED;
        player->reason = hd_flow_fill(step->text, &player->scope);
        break;
    case HD_STEP_SETTLE:
        player->ending = step->finds_row ? HD_ENDING_FOUND : HD_ENDING_ABSENT;
        break;
    case HD_STEP_IF_VALUE:
        ok = hd_test_try(step->test, &player->scope, &holds, error);
        break;
    default:
        ok = use_desktop(player, step, &holds, error);
    }
    if (!ok) {
        g_prefix_error(error, "%s: ", step->place);
    }
    return ok && hd_player_play(player, holds ? step->then : step->otherwise, error);
}

bool hd_player_play(HdPlayer *player, const GPtrArray *steps, GError **error) {
    for (guint i = 0; steps && i < steps->len && player->ending == HD_ENDING_NONE; i++) {
        if (!play_step(player, steps->pdata[i], error)) {
            return false;
        }
    }
    return true;
}

void hd_player_clear(HdPlayer *player) {
    g_clear_pointer(&player->reason, g_free);
}

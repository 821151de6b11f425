/* The steps that take something out of the desktop: a field, text, an element, an answer or a file.
 */
#include "flows/player.h"

#include "common/clock.h"
#include "common/file.h"
#include "flows/elements.h"
#include "flows/sheet.h"

#include <string.h>

enum {
    POLL_MS = 200,
};

/* False once the time is up. */
static bool pause_before(int64_t deadline_us) {
    if (g_get_monotonic_time() >= deadline_us) {
        return false;
    }
    g_usleep((gulong)POLL_MS * 1000);
    return true;
}

static json_t *act(HdPlayer *player, const HdStep *step, json_t *action, GError **error) {
    return hd_flow_act(player->remote, player->flow, action, step->acts ? &player->has_acted : NULL,
                       error);
}

/* A slow program may copy long after the keys. An empty field copies nothing at all. */
static char *copy_field(HdPlayer *player, const HdStep *step, json_t *action, int timeout_ms,
                        GError **error) {
    const HdFlowRemote *remote = player->remote;
    g_autoptr(json_t) nothing = json_pack("{s:s}", "text", "");
    g_autoptr(json_t) cleared = remote->call(remote->data, "PUT", "/clipboard", nothing, error);
    g_autoptr(json_t) result = cleared ? act(player, step, action, error) : NULL;
    for (int64_t deadline_us = hd_deadline_after_ms(timeout_ms); result;) {
        g_autoptr(json_t) reply = remote->call(remote->data, "GET", "/clipboard", NULL, error);
        if (!reply) {
            break;
        }
        if (*hd_text_of(reply, "text") || !pause_before(deadline_us)) {
            GString *copied = g_string_new(hd_text_of(reply, "text"));
            g_string_replace(copied, "\r\n", "\n", 0);
            return g_string_free(copied, FALSE);
        }
    }
    return NULL;
}

static bool check_field(HdPlayer *player, const HdStep *step, json_t *action, GError **error) {
    g_autofree char *wanted = hd_flow_fill(step->text, &player->scope);
    g_autofree char *found =
        copy_field(player, step, action, *wanted ? step->timeout_ms : 0, error);
    if (!found) {
        return false;
    }
    g_autofree char *found_normal = g_utf8_normalize(found, -1, G_NORMALIZE_NFC);
    g_autofree char *wanted_normal = g_utf8_normalize(wanted, -1, G_NORMALIZE_NFC);
    g_autofree char *found_start = hd_sheet_abridge(found);
    g_autofree char *wanted_start = hd_sheet_abridge(wanted);
    return g_str_equal(found_normal, wanted_normal) ||
           hd_fail(error, HD_ERROR_CONFLICT, "the field holds \"%s\", and not \"%s\"", found_start,
                   wanted_start);
}

/* The pattern's first group, or else all that it matched. */
static char *extract(const HdStep *step, const char *text, GError **error) {
    g_autoptr(GMatchInfo) match = NULL;
    if (!step->pattern) {
        return g_strdup(text);
    }
    if (g_regex_match(step->pattern, text, 0, &match)) {
        return g_match_info_fetch(match, g_match_info_get_match_count(match) > 1);
    }
    g_autofree char *start = hd_sheet_abridge(text);
    hd_error_set(error, HD_ERROR_CONFLICT, "the step's 'pattern' is not in \"%s\"",
                 g_strdelimit(start, "\n", ' '));
    return NULL;
}

static char *read_field(HdPlayer *player, const HdStep *step, json_t *action, GError **error) {
    g_autofree char *text = copy_field(player, step, action, step->timeout_ms, error);
    return text ? extract(step, text, error) : NULL;
}

static char *text_in(const HdStep *step, const json_t *action, const json_t *result,
                     GError **error) {
    const json_t *elements = json_object_get(result, "elements");
    if (step->kind == HD_STEP_READ_TEXT) {
        return hd_sheet_trim(hd_text_of(result, "text"));
    }
    if (json_is_true(json_object_get(result, "truncated"))) {
        hd_error_set(error, HD_ERROR_TIMEOUT, "only a part of the table could be read");
        return NULL;
    }
    return step->kind == HD_STEP_READ_TABLE ? hd_elements_table(elements, error)
                                            : hd_elements_value(elements, action, error);
}

/* Reads again while what is wanted may yet come. */
static char *read_screen(HdPlayer *player, const HdStep *step, json_t *action, GError **error) {
    for (int64_t deadline_us = hd_deadline_after_ms(step->timeout_ms);;) {
        g_autoptr(json_t) result = act(player, step, action, error);
        if (!result) {
            return NULL;
        }
        g_autoptr(GError) failure = NULL;
        g_autofree char *text = text_in(step, action, result, &failure);
        char *kept = text ? extract(step, text, &failure) : NULL;
        if (kept) {
            return kept;
        }
        if (!(text || hd_error_is(failure, HD_ERROR_NOT_FOUND)) || !pause_before(deadline_us)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
    }
}

static char *ask(HdPlayer *player, const HdStep *step, json_t *action, GError **error) {
    g_autoptr(json_t) result = act(player, step, action, error);
    if (player->scope.values && (g_str_equal(hd_text_of(result, "status"), "handed_back") ||
                                 json_is_true(json_object_get(result, "took_control")))) {
        player->ending = HD_ENDING_TAKEN_OVER;
    }
    return result ? hd_sheet_trim(hd_text_of(result, "answer")) : NULL;
}

/* Values and guests choose the name, so it must lead nowhere else, and no two may become one. */
static char *local_name(const HdPlayer *player, const HdStep *step, const char *path) {
    g_autofree char *name =
        step->to ? hd_flow_fill(step->to, &player->scope) : g_path_get_basename(path);
    char *escaped = g_uri_escape_string(name, " !#$&'()+,;=@[]", TRUE);
    g_autofree char *hidden = *escaped == '.' || !*escaped ? escaped : NULL;
    return hidden ? g_strconcat("%", hidden, NULL) : escaped;
}

static char *fetch(const HdPlayer *player, const HdStep *step, const char *path, GError **error) {
    g_autofree char *name = local_name(player, step, path);
    g_autofree char *local_path = g_build_filename(player->files_directory, name, NULL);
    if (!hd_directory_make(player->files_directory, error)) {
        return NULL;
    }
    for (int64_t deadline_us = hd_deadline_after_ms(step->timeout_ms);;) {
        g_autoptr(GError) failure = NULL;
        if (player->remote->download(player->remote->data, path, local_path, &failure)) {
            return g_utf8_make_valid(local_path, -1);
        }
        if (!hd_error_is(failure, HD_ERROR_NOT_FOUND) || !pause_before(deadline_us)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
    }
}

static void keep(const HdScope *scope, const char *name, const char *text) {
    json_t *read = scope->read ? scope->read : scope->run_read;
    if (!scope->line) {
        json_object_set_new(read, name, json_string(text));
        return;
    }
    if (!json_is_array(json_object_get(read, name))) {
        json_object_set_new(read, name, json_array());
    }
    json_t *by_line = json_object_get(read, name);
    while (json_array_size(by_line) <= scope->line_index) {
        json_array_append_new(by_line, json_string(""));
    }
    json_array_set_new(by_line, scope->line_index, json_string(text));
}

bool hd_player_read(HdPlayer *player, const HdStep *step, json_t *action, GError **error) {
    if (step->kind == HD_STEP_CHECK_FIELD) {
        return check_field(player, step, action, error);
    }
    g_autofree char *text =
        step->kind == HD_STEP_READ_FIELD   ? read_field(player, step, action, error)
        : step->kind == HD_STEP_ASK_HUMAN  ? ask(player, step, action, error)
        : step->kind == HD_STEP_FETCH_FILE ? fetch(player, step, hd_text_of(action, "path"), error)
                                           : read_screen(player, step, action, error);
    if (!text) {
        return false;
    }
    if (g_utf8_strlen(text, -1) > HD_FLOW_MAX_READ_CHARACTERS) {
        return hd_fail(error, HD_ERROR_CONFLICT, "what was read has more than %d characters",
                       HD_FLOW_MAX_READ_CHARACTERS);
    }
    /* An answer outside the rows may be a one-time code, and is kept only if the flow asks. */
    if (step->into || player->scope.values || step->kind != HD_STEP_ASK_HUMAN) {
        g_autofree char *place = g_path_get_basename(step->place);
        g_autofree char *unnamed = g_strdup_printf("%s at %s", hd_text_of(action, "action"), place);
        keep(&player->scope, step->into ? step->into : unnamed, text);
    }
    return true;
}

/* One row on one desktop. */
#include "flows/shift.h"

#include <inttypes.h>

static void note_place(const HdJob *job, HdRow *row) {
    g_free(row->keyed_on);
    row->keyed_on = g_strdup(job->place);
}

/* A restore between two steps fails neither. If the service cannot be asked, the next run sees it.
 */
static bool check_place(const HdJob *job, GError **error) {
    g_autoptr(json_t) desktop = job->remote.call(job->remote.data, "GET", "", NULL, NULL);
    g_autofree char *place = hd_row_place(job->desktop_id, desktop);
    return !desktop || g_str_equal(place, job->place) ||
           hd_fail(error, HD_ERROR_CANCELLED,
                   "the desktop went back, by a restore or a reset, during the run");
}

/* Without a mark, any input may have been what saves. Version 1 leaves that to its user. */
static bool may_be_saved(const HdPlayer *player) {
    return player->has_saved || player->has_stray_keys ||
           (player->has_acted && player->flow->version > 1 && !player->flow->marks_saving);
}

static bool note_failure(HdShift *shift, HdRow *row, const HdPlayer *player, GError **error) {
    HdJournal *journal = shift->job->journal;
    const GError *failure = shift->failure;
    bool is_verdict = hd_flow_is_verdict(failure);
    if (!is_verdict && !player->has_acted && !hd_error_is(failure, HD_ERROR_UNAVAILABLE)) {
        hd_row_mark(row, HD_ROW_PENDING, HD_ROW_CAUSE_NONE, NULL);
        return hd_journal_store(journal, row, error) && hd_shift_note_upset(shift, NULL, error) &&
               hd_fail(error, (HdErrorCode)failure->code, "%s", failure->message);
    }
    HdRowState state = is_verdict && !may_be_saved(player) ? HD_ROW_FAILED : HD_ROW_HELD;
    return hd_journal_set_state(journal, row, state, failure->message, error) &&
           hd_shift_keep_picture(shift, row, error);
}

/* A rejection after `saves` is the flow's word that the program refused the row. */
static bool note_ending(HdShift *shift, HdRow *row, const HdPlayer *player, GError **error) {
    HdJournal *journal = shift->job->journal;
    if (player->ending == HD_ENDING_NONE) {
        shift->failures = 0;
        return hd_journal_set_state(journal, row, HD_ROW_DONE, NULL, error) &&
               hd_shift_note_upset(shift, NULL, error);
    }
    if (player->ending == HD_ENDING_TAKEN_OVER) {
        hd_error_set(&shift->failure, HD_ERROR_CONFLICT,
                     "a person took control when asked, and may have keyed it");
        return hd_journal_set_state(journal, row, HD_ROW_HELD, shift->failure->message, error) &&
               hd_shift_keep_picture(shift, row, error);
    }
    HdRowState state = player->has_stray_keys ? HD_ROW_HELD : HD_ROW_REJECTED;
    return hd_journal_set_state(journal, row, state, player->reason, error) &&
           (player->has_acted ? hd_shift_keep_picture(shift, row, error)
                              : hd_shift_note_upset(shift, NULL, error));
}

/* What goes wrong with the row is left in the shift, for when the desktop is next needed. */
static bool key_row(HdShift *shift, HdRow *row, GError **error) {
    const HdJob *job = shift->job;
    if (!hd_shift_make_ready(shift, error) || !hd_shift_owe_finish(shift, error) ||
        !hd_shift_note_upset(shift, row, error)) {
        return false;
    }
    json_object_clear(row->read);
    note_place(job, row);
    g_auto(HdPlayer) player = hd_shift_player(shift, row);
    shift->running = row;
    bool ok = hd_player_play(&player, job->flow->steps[HD_SECTION_ROW], &shift->failure) &&
              check_place(job, &shift->failure);
    shift->running = NULL;
    return (ok ? note_ending : note_failure)(shift, row, &player, error);
}

/* A row that the program lacks gets the state `if_absent`. */
static bool verify_row(HdShift *shift, HdRow *row, HdRowState if_absent, GError **error) {
    const HdJob *job = shift->job;
    if (!job->flow->steps[HD_SECTION_VERIFY] || !hd_row_is_in_doubt(row)) {
        return true;
    }
    if (!hd_shift_make_ready(shift, error) || !hd_shift_note_upset(shift, row, error)) {
        return false;
    }
    hd_shift_say(shift, "Looking up line %" PRId64 ", %s", row->line, row->key);
    g_auto(HdPlayer) player = hd_shift_player(shift, row);
    if (!hd_player_play(&player, job->flow->steps[HD_SECTION_VERIFY], &shift->failure)) {
        hd_shift_say(shift, "It stays held: %s", shift->failure->message);
    } else if (player.ending == HD_ENDING_FOUND) {
        shift->failures = 0;
        note_place(job, row);
        return hd_journal_set_state(job->journal, row, HD_ROW_DONE, "'verify' found it", error);
    } else if (player.ending == HD_ENDING_ABSENT) {
        g_autofree char *reason = g_strdup_printf("%s; 'verify' did not find it", row->reason);
        return hd_journal_set_state(job->journal, row, if_absent, reason, error);
    }
    return hd_journal_store(job->journal, row, error);
}

bool hd_shift_work_on(HdShift *shift, HdRow *row, GError **error) {
    bool ok = verify_row(shift, row, HD_ROW_PENDING, error);
    for (int attempt = 1; ok && row->state == HD_ROW_PENDING; attempt++) {
        ok = key_row(shift, row, error) &&
             verify_row(shift, row, attempt == 1 ? HD_ROW_PENDING : HD_ROW_FAILED, error);
    }
    return ok;
}

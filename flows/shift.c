#include "flows/shift.h"

#include "common/clock.h"

#include <inttypes.h>

/* The journal's facts: the desktop on which the set-up ended and the run that it was for, the row
 * that left the screen in an unknown state, whether the closing steps are owed, and where the last
 * run was. */
#define SET_UP_ON "set_up_on"
#define SET_UP_FOR "set_up_for"
#define UPSET_BY "upset_by"
#define OWES_FINISH "owes_finish"
#define PLACE "place"

enum {
    SERVICE_POLL_MS = 500,
};

void hd_shift_say(const HdShift *shift, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    shift->job->report(line, shift->job->data);
}

static bool announce(const HdStep *step, const json_t *action, void *data, GError **error) {
    const HdShift *shift = data;
    const HdJob *job = shift->job;
    if (job->allows) {
        g_autofree char *text = hd_json_dump(action);
        g_autofree char *line = g_strdup_printf("%s: %s", step->place, text);
        if (!job->allows(line, job->data)) {
            return hd_fail(error, HD_ERROR_CANCELLED, "stopped before this step");
        }
    }
    return !shift->running ||
           hd_journal_set_state(job->journal, shift->running, HD_ROW_RUNNING, step->place, error);
}

HdPlayer hd_shift_player(HdShift *shift, HdRow *row) {
    const HdJob *job = shift->job;
    if (row && !row->read) {
        row->read = json_object();
    }
    HdScope scope = {row ? row->values : NULL, .read = row ? row->read : NULL,
                     .run_read = shift->read};
    return (HdPlayer){job->flow, &job->remote, job->files_directory, scope, row ? row->lines : NULL,
                      announce,  shift};
}

static bool await_service(const HdShift *shift, GError **error) {
    const HdJob *job = shift->job;
    hd_shift_say(shift, "Waiting up to %" PRId64 " s for the service", job->patience_ms / 1000);
    for (int64_t deadline_us = hd_deadline_after_ms(job->patience_ms);;) {
        g_usleep((gulong)SERVICE_POLL_MS * 1000);
        g_autoptr(GError) failure = NULL;
        g_autoptr(GBytes) screen = hd_flow_photograph(&job->remote, &failure);
        if (screen) {
            return true;
        }
        if (!hd_error_is(failure, HD_ERROR_UNAVAILABLE) || g_get_monotonic_time() >= deadline_us ||
            job->is_stopped(job->data)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
}

/* Steps that belong to no row: the run cannot go on without them. */
static bool play_between(HdShift *shift, HdSection section, GError **error) {
    const HdJob *job = shift->job;
    g_auto(HdPlayer) player = hd_shift_player(shift, NULL);
    g_autoptr(GError) failure = NULL;
    hd_player_play(&player, job->flow->steps[section], &failure);
    if (!hd_journal_note_json(job->journal, HD_FACT_READ, shift->read, error)) {
        return false;
    }
    g_autoptr(GBytes) png = failure ? hd_flow_photograph(&job->remote, NULL) : NULL;
    g_autofree char *path =
        png ? hd_journal_write_picture(job->journal, "stopped.png", png, NULL) : NULL;
    return !failure || hd_fail(error, (HdErrorCode)failure->code, "%s%s%s", failure->message,
                               path ? "; the screen is in " : "", path ? path : "");
}

bool hd_shift_keep_picture(const HdShift *shift, HdRow *row, GError **error) {
    g_autoptr(GBytes) png = row->picture ? NULL : hd_flow_photograph(&shift->job->remote, NULL);
    return !png || hd_journal_keep_picture(shift->job->journal, row, png, error);
}

/* The screen still shows how far the last run's row got, until anything is keyed. */
bool hd_shift_photograph_interrupted_row(const HdShift *shift, GError **error) {
    const HdJob *job = shift->job;
    g_autofree char *set_up_on = hd_journal_recall(job->journal, SET_UP_ON);
    g_autofree char *upset_by = hd_journal_recall(job->journal, UPSET_BY);
    for (guint i = 0; i < job->rows->len && g_strcmp0(set_up_on, job->desktop_id) == 0; i++) {
        HdRow *row = job->rows->pdata[i];
        if (row->state == HD_ROW_HELD && g_strcmp0(row->id, upset_by) == 0) {
            return hd_shift_keep_picture(shift, row, error);
        }
    }
    return true;
}

bool hd_shift_note_upset(HdShift *shift, HdRow *row, GError **error) {
    shift->upset_by = row;
    return hd_journal_note(shift->job->journal, UPSET_BY, row ? row->id : NULL, error);
}

static bool set_up(HdShift *shift, GError **error) {
    const HdJob *job = shift->job;
    if (job->flow->steps[HD_SECTION_SETUP]) {
        hd_shift_say(shift, "Setting up");
    }
    json_object_clear(shift->read);
    return hd_journal_note(job->journal, SET_UP_ON, NULL, error) &&
           play_between(shift, HD_SECTION_SETUP, error) &&
           hd_journal_note(job->journal, SET_UP_FOR, job->run_id, error) &&
           hd_journal_note(job->journal, SET_UP_ON, job->desktop_id, error) &&
           hd_shift_note_upset(shift, NULL, error);
}

static bool recover(HdShift *shift, GError **error) {
    hd_shift_say(shift, shift->job->flow->steps[HD_SECTION_RECOVER]
                            ? "Going back to a known screen"
                            : "The flow has no 'recover' steps, so the screen is taken as it is");
    return play_between(shift, HD_SECTION_RECOVER, error) &&
           hd_shift_note_upset(shift, NULL, error);
}

/* The picture shows that the desktop can be used, before any row is touched. */
static bool check_desktop(const HdShift *shift, GError **error) {
    const HdJob *job = shift->job;
    g_autofree char *place = hd_journal_recall(job->journal, PLACE);
    if (place && g_str_has_prefix(place, job->desktop_id) && !g_str_equal(place, job->place)) {
        hd_shift_say(shift, "The desktop went back, by a restore or a reset, since the last run");
    }
    g_autoptr(GBytes) screen = hd_flow_photograph(&job->remote, error);
    return screen && hd_flow_try_languages(&job->remote, job->flow, error) &&
           hd_journal_note(job->journal, PLACE, job->place, error);
}

/* Nobody puts the screen right between two runs in the service. If `recover` fails there, the
 * program may have been closed or the desktop restarted, which is for the set-up to deal with. */
static bool begin_unattended(HdShift *shift, GError **error) {
    const HdJob *job = shift->job;
    g_autofree char *set_up_on = hd_journal_recall(job->journal, SET_UP_ON);
    g_autofree char *set_up_for = hd_journal_recall(job->journal, SET_UP_FOR);
    g_autofree char *upset_by = hd_journal_recall(job->journal, UPSET_BY);
    g_autofree char *place = hd_journal_recall(job->journal, PLACE);
    bool is_as_left =
        set_up_on && g_strcmp0(place, job->place) == 0 && job->setup != HD_SETUP_ALWAYS;
    if (!check_desktop(shift, error)) {
        return false;
    }
    if (is_as_left && g_strcmp0(set_up_for, job->run_id) == 0) {
        return !upset_by || recover(shift, error);
    }
    g_autoptr(GError) failure = NULL;
    if (is_as_left && upset_by && !recover(shift, &failure)) {
        hd_shift_say(shift, "%s", failure->message);
    }
    return set_up(shift, error);
}

bool hd_shift_begin(HdShift *shift, GError **error) {
    const HdJob *job = shift->job;
    if (job->run_id) {
        return begin_unattended(shift, error);
    }
    g_autofree char *set_up_on = hd_journal_recall(job->journal, SET_UP_ON);
    g_autofree char *upset_by = hd_journal_recall(job->journal, UPSET_BY);
    bool is_same_desktop = g_strcmp0(set_up_on, job->desktop_id) == 0;
    bool is_resumed = shift->is_resumed || (upset_by && job->rows->len > 0);
    bool needs_setup = job->setup == HD_SETUP_IF_NEEDED ? !is_same_desktop || !is_resumed
                                                        : job->setup == HD_SETUP_ALWAYS;
    return check_desktop(shift, error) &&
           (needs_setup ? set_up(shift, error)
                        : hd_journal_note(job->journal, SET_UP_ON, job->desktop_id, error) &&
                              (!upset_by || recover(shift, error)));
}

static bool may_go_on_after(HdShift *shift, const GError *failure, GError **error) {
    const HdFlow *flow = shift->job->flow;
    bool is_service_gone = hd_error_is(failure, HD_ERROR_UNAVAILABLE);
    if (!is_service_gone && !hd_flow_is_verdict(failure)) {
        return hd_fail(error, (HdErrorCode)failure->code, "%s", failure->message);
    }
    if (is_service_gone &&
        (!await_service(shift, error) || !hd_shift_keep_picture(shift, shift->upset_by, error))) {
        return false;
    }
    if (!flow->steps[HD_SECTION_RECOVER]) {
        return hd_fail(
            error, HD_ERROR_CONFLICT,
            "the flow has no 'recover' steps to get back to a known screen: put the "
            "screen right and run it again, or add them ('recover: []' goes straight on)");
    }
    return ++shift->failures < flow->max_failures ||
           hd_fail(error, HD_ERROR_CONFLICT,
                   "%d rows in a row went wrong, which is the flow's 'max_failures': mend the "
                   "cause, and run it again",
                   shift->failures);
}

bool hd_shift_make_ready(HdShift *shift, GError **error) {
    const HdJob *job = shift->job;
    g_autoptr(GError) failure = g_steal_pointer(&shift->failure);
    return (!failure || may_go_on_after(shift, failure, error)) &&
           (!shift->upset_by || recover(shift, error)) &&
           (!job->is_stopped(job->data) ||
            hd_fail(error, HD_ERROR_CANCELLED, "stopped between rows: run it again to go on"));
}

bool hd_shift_owe_finish(const HdShift *shift, GError **error) {
    return !shift->job->flow->steps[HD_SECTION_FINISH] ||
           hd_journal_note(shift->job->journal, OWES_FINISH, "yes", error);
}

bool hd_shift_owes_finish(const HdShift *shift) {
    GPtrArray *const *steps = shift->job->flow->steps;
    g_autofree char *owes = hd_journal_recall(shift->job->journal, OWES_FINISH);
    return steps[HD_SECTION_FINISH] && (owes || !steps[HD_SECTION_ROW]);
}

/* They may sign out, so the next run sets up again. */
bool hd_shift_finish(HdShift *shift, GError **error) {
    HdJournal *journal = shift->job->journal;
    if (!hd_shift_make_ready(shift, error)) {
        return false;
    }
    hd_shift_say(shift, "Finishing");
    return hd_journal_note(journal, UPSET_BY, "finish", error) &&
           play_between(shift, HD_SECTION_FINISH, error) &&
           hd_journal_note(journal, OWES_FINISH, NULL, error) &&
           hd_journal_note(journal, SET_UP_ON, NULL, error) &&
           hd_shift_note_upset(shift, NULL, error);
}

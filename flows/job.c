/* Handing the rows out to the desktops. */
#include "flows/shift.h"

#include <inttypes.h>

typedef struct {
    HdRow *row;
    const HdJob *bound_to; /* the only one that may take it, or NULL */
    int is_taken;          /* atomic */
} Task;

typedef struct {
    GArray *tasks;
    bool is_all; /* that there is to do */
    bool is_shared;
    int done; /* atomic */
} Work;

typedef struct {
    HdShift shift;
    Work *work;
    GThread *thread;
    GError *error;
} Worker;

static void report_row(const Worker *worker, const HdRow *row, int64_t began_us) {
    guint total = worker->work->tasks->len;
    guint done = (guint)g_atomic_int_add(&worker->work->done, 1) + 1;
    int64_t left_s = (g_get_monotonic_time() - began_us) / done * (total - done) / G_USEC_PER_SEC;
    g_autofree char *left =
        done < total ? g_strdup_printf(", %" PRId64 ":%02d left", left_s / 60, (int)(left_s % 60))
                     : g_strdup("");
    hd_shift_say(&worker->shift, "[%u/%u%s] line %" PRId64 ", %s: %s%s%s", done, total, left,
                 row->line, row->key, hd_row_state_name(row->state), row->reason ? ": " : "",
                 row->reason ? row->reason : "");
}

/* A row in doubt is looked up on its own desktop, where `recover` first closes its form. */
static void choose_rows(const HdJob *jobs, size_t count, Work *work) {
    for (guint i = 0; i < jobs->rows->len; i++) {
        Task task = {jobs->rows->pdata[i]};
        bool is_verified = jobs->flow->steps[HD_SECTION_VERIFY] && hd_row_is_in_doubt(task.row);
        if (task.row->state != HD_ROW_PENDING && !is_verified) {
            continue;
        }
        if (jobs->limit > 0 && work->tasks->len == jobs->limit) {
            return;
        }
        for (size_t j = 0; is_verified && j < count; j++) {
            task.bound_to = hd_row_was_keyed_at(task.row, jobs[j].place) ? &jobs[j] : task.bound_to;
        }
        g_array_append_val(work->tasks, task);
    }
    work->is_all = true;
}

static bool any_was_begun(const GPtrArray *rows) {
    for (guint i = 0; i < rows->len; i++) {
        const HdRow *row = rows->pdata[i];
        if (row->changed_ms != 0 && row->cause != HD_ROW_CAUSE_TOTAL) {
            return true;
        }
    }
    return false;
}

/* A desktop that has set up must finish, even if the others leave it no row. */
static void *key_rows(void *data) {
    Worker *worker = data;
    HdShift *shift = &worker->shift;
    GArray *tasks = worker->work->tasks;
    if (shift->job->flow->steps[HD_SECTION_ROW] && tasks->len == 0 &&
        !hd_shift_owes_finish(shift)) {
        return NULL;
    }
    bool ok = hd_shift_begin(shift, &worker->error) &&
              (!worker->work->is_shared || hd_shift_owe_finish(shift, &worker->error));
    int64_t began_us = g_get_monotonic_time();
    for (guint i = 0; ok && i < tasks->len; i++) {
        Task *task = &g_array_index(tasks, Task, i);
        if ((task->bound_to && task->bound_to != shift->job) || g_atomic_int_get(&task->is_taken)) {
            continue;
        }
        /* A desktop that cannot go on must not take a row from the others. */
        ok = hd_shift_make_ready(shift, &worker->error);
        if (ok && g_atomic_int_compare_and_exchange(&task->is_taken, 0, 1) &&
            (ok = hd_shift_work_on(shift, task->row, &worker->error))) {
            report_row(worker, task->row, began_us);
        }
    }
    if (!ok && worker->work->is_shared) {
        hd_shift_say(shift, "Stopped: %s", worker->error->message);
    }
    return NULL;
}

static void conclude(Worker *worker) {
    HdShift *shift = &worker->shift;
    const Work *work = worker->work;
    if (work->is_all && (guint)work->done == work->tasks->len && hd_shift_owes_finish(shift)) {
        hd_shift_finish(shift, &worker->error);
    } else if (shift->upset_by && !shift->failure) {
        /* After a failure, the screen stays as it is for a person to see. */
        hd_shift_make_ready(shift, &worker->error);
    }
}

static void work_together(Worker *workers, size_t count) {
    for (size_t i = 1; i < count; i++) {
        workers[i].thread = g_thread_new("desktop", key_rows, &workers[i]);
    }
    key_rows(workers);
    for (size_t i = 1; i < count; i++) {
        g_thread_join(workers[i].thread);
    }
    for (size_t i = 0; i < count; i++) {
        if (!workers[i].error) {
            conclude(&workers[i]);
        }
    }
}

bool hd_job_run(const HdJob *jobs, size_t count, GError **error) {
    g_autoptr(GArray) tasks = g_array_new(FALSE, FALSE, sizeof(Task));
    Work work = {tasks, .is_shared = count > 1};
    choose_rows(jobs, count, &work);
    g_autofree Worker *workers = g_new(Worker, count);
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        workers[i] = (Worker){{&jobs[i], any_was_begun(jobs->rows),
                               hd_journal_recall_json(jobs[i].journal, HD_FACT_READ)},
                              &work};
        ok = ok && hd_shift_photograph_interrupted_row(&workers[i].shift, error);
    }
    if (ok && count == 1 && jobs->flow->steps[HD_SECTION_ROW]) {
        hd_shift_say(&workers->shift, "%u of %u rows are to be keyed", tasks->len, jobs->rows->len);
    }
    if (ok) {
        work_together(workers, count);
    }
    for (size_t i = 0; i < count; i++) {
        if (ok && workers[i].error) {
            g_propagate_error(error, g_steal_pointer(&workers[i].error));
            ok = false;
        }
        g_clear_error(&workers[i].error);
        g_clear_error(&workers[i].shift.failure);
        json_decref(workers[i].shift.read);
    }
    return ok;
}

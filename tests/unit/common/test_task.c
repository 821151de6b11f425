#include "common/cancel.h"
#include "common/task.h"
#include "tests/unit/unit.h"

#include <unistd.h>

typedef struct {
    HdLock lock;
    GString *log;
    char next;
} Turns;

static HD_WAITS void take_a_turn(void *data) {
    Turns *turns = data;
    char name = turns->next++;
    g_autoptr(HdLock) held = hd_lock_acquire(&turns->lock);
    g_string_append_c(turns->log, name);
    hd_task_sleep_ms('e' - name);
    g_string_append_c(turns->log, name);
}

static void lock_is_held_across_waits_and_granted_in_order(void **state) {
    g_autoptr(GString) log = g_string_new(NULL);
    Turns turns = {.log = log, .next = 'a'};
    for (int i = 0; i < 3; i++) {
        hd_task_start(take_a_turn, &turns);
    }
    hd_task_run(take_a_turn, &turns);
    assert_string_equal(log->str, "aabbccdd");
    assert_int_equal(hd_lock_demand(&turns.lock), 0);
}

static void notify(void *data) {
    hd_condition_notify(data);
}

static HD_WAITS void wait_twice(void *data) {
    bool *results = data;
    HdCondition condition = {0};
    results[0] = hd_condition_wait(&condition, hd_deadline_after_ms(1));
    hd_task_start(notify, &condition);
    results[1] = hd_condition_wait(&condition, HD_NO_DEADLINE);
}

static void condition_tells_a_time_out_from_a_wake(void **state) {
    bool results[2] = {true, false};
    hd_task_run(wait_twice, results);
    assert_false(results[0]);
    assert_true(results[1]);
}

static void write_a_byte(void *data) {
    g_assert_true(write(*(int *)data, "x", 1) == 1);
}

static HD_WAITS void wait_for_a_worker(void *data) {
    bool *results = data;
    int ends[2];
    g_assert_true(pipe(ends) == 0);
    results[0] = hd_task_wait_fd(ends[0], G_IO_IN, hd_deadline_after_ms(1));
    hd_task_offload(write_a_byte, &ends[1]);
    results[1] = hd_task_wait_fd(ends[0], G_IO_IN, HD_NO_DEADLINE);
    close(ends[0]);
    close(ends[1]);
}

static void descriptor_is_ready_only_after_the_worker_wrote(void **state) {
    bool results[2] = {true, false};
    hd_task_run(wait_for_a_worker, results);
    assert_false(results[0]);
    assert_true(results[1]);
}

/* The loop resumes the tasks of one turn oldest first, so the others get theirs between these. */
static HD_WAITS void let_others_run(void) {
    hd_task_sleep_ms(0);
    hd_task_sleep_ms(0);
}

typedef struct {
    Turns *turns;
    char name;
    HdCancel cancel;
} Contender;

/* Logs its name if it got the lock, and else the name in upper case. */
static HD_WAITS void contend(void *data) {
    Contender *contender = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(HdLock) held = hd_cancel_acquire(&contender->cancel, &contender->turns->lock, &error);
    g_assert_true(held ? !error : hd_error_is(error, HD_ERROR_CANCELLED));
    g_string_append_c(contender->turns->log,
                      held ? contender->name : g_ascii_toupper(contender->name));
    hd_cancel_clear(&contender->cancel);
}

static HD_WAITS void cancel_contenders(void *data) {
    Turns *turns = data;
    g_autoptr(GError) reason = g_error_new(HD_ERROR, HD_ERROR_CANCELLED, "no longer wanted");
    Contender early = {turns, 'a'}, granted = {turns, 'b'}, waiting = {turns, 'c'},
              last = {turns, 'd'};
    hd_lock_acquire(&turns->lock);
    hd_cancel(&early.cancel, reason);
    hd_task_start(contend, &early);
    hd_task_start(contend, &granted);
    hd_task_start(contend, &waiting);
    hd_task_start(contend, &last);
    let_others_run();
    hd_cancel(&waiting.cancel, reason);
    let_others_run();
    g_string_append_printf(turns->log, "%u", hd_lock_demand(&turns->lock));
    hd_lock_release(&turns->lock);
    hd_cancel(&granted.cancel, reason);
    hd_lock_release(hd_cancel_acquire(NULL, &turns->lock, NULL));
}

static void cancelled_task_leaves_the_queue_of_a_lock_and_the_rest_keep_their_order(void **state) {
    g_autoptr(GString) log = g_string_new(NULL);
    Turns turns = {.log = log};
    hd_task_run(cancel_contenders, &turns);
    assert_string_equal(log->str, "AC3Bd");
    assert_int_equal(hd_lock_demand(&turns.lock), 0);
}

static void describe_tasks(GString *log) {
    g_autoptr(GArray) tasks = hd_task_list();
    for (guint i = 0; i < tasks->len; i++) {
        const HdTaskInfo *task = &g_array_index(tasks, HdTaskInfo, i);
        g_assert_true(task->age_ms >= task->waited_ms);
        g_string_append_printf(log, "%s %s %s;", strchr(task->name, ':') + 1,
                               task->waits_for ? task->waits_for : "-",
                               task->awaited ? task->awaited : "-");
    }
}

static HD_WAITS void look_at_tasks(void *data) {
    Turns *turns = data;
    Contender contender = {turns, 'a'};
    hd_lock_acquire(&turns->lock);
    hd_task_start(contend, &contender);
    describe_tasks(turns->log);
    let_others_run();
    describe_tasks(turns->log);
    hd_lock_release(&turns->lock);
    let_others_run();
}

static void list_names_each_unfinished_task_and_what_it_waits_for(void **state) {
    g_autoptr(GString) log = g_string_new(NULL);
    Turns turns = {.log = log};
    hd_task_run(look_at_tasks, &turns);
    describe_tasks(log);
    assert_string_equal(log->str, "look_at_tasks - -;contend start -;"
                                  "look_at_tasks - -;contend lock &contender->turns->lock;a");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lock_is_held_across_waits_and_granted_in_order),
        cmocka_unit_test(condition_tells_a_time_out_from_a_wake),
        cmocka_unit_test(descriptor_is_ready_only_after_the_worker_wrote),
        cmocka_unit_test(cancelled_task_leaves_the_queue_of_a_lock_and_the_rest_keep_their_order),
        cmocka_unit_test(list_names_each_unfinished_task_and_what_it_waits_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

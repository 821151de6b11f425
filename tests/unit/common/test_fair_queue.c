#include "common/fair_queue.h"
#include "tests/unit/unit.h"

typedef struct {
    HdFairQueue *queue;
    HdId identity_id;
    bool has_turn;
    HdTicket ticket;
    HdCancel cancel;
    GError *failure;
} Waiter;

static HD_WAITS void await_turn(void *data) {
    Waiter *waiter = data;
    waiter->has_turn = hd_fair_queue_wait(waiter->queue, waiter->identity_id, &waiter->ticket,
                                          &waiter->cancel, &waiter->failure);
}

static void run_tasks(void) {
    while (g_main_context_iteration(NULL, FALSE)) {
    }
}

static void start(Waiter *waiters, size_t count) {
    for (size_t i = 0; i < count; i++) {
        hd_task_start(await_turn, &waiters[i]);
        run_tasks();
    }
}

static void leave(Waiter *waiter) {
    hd_ticket_release(&waiter->ticket);
    run_tasks();
}

static void an_identity_waits_only_for_itself_and_in_order(void **state) {
    HdFairQueue queue = {0};
    HdId busy = hd_id_new("idn"), other = hd_id_new("idn");
    Waiter waiters[] = {{&queue, busy}, {&queue, busy}, {&queue, busy}, {&queue, other}};
    start(waiters, G_N_ELEMENTS(waiters));
    assert_int_equal(hd_fair_queue_count(&queue, busy), 3);
    assert_true(waiters[3].has_turn);
    for (unsigned i = 0; i < 3; i++) {
        for (unsigned j = 0; j < 3; j++) {
            assert_int_equal(waiters[j].has_turn, j <= i);
        }
        leave(&waiters[i]);
    }
    assert_int_equal(hd_fair_queue_count(&queue, busy), 0);
    assert_int_equal(hd_fair_queue_count(&queue, other), 1);
}

static void one_that_is_cancelled_stops_waiting_and_lets_nobody_past(void **state) {
    HdFairQueue queue = {0};
    HdId id = hd_id_new("idn");
    Waiter waiters[] = {{&queue, id}, {&queue, id}, {&queue, id}};
    start(waiters, G_N_ELEMENTS(waiters));
    g_autoptr(GError) reason = g_error_new(HD_ERROR, HD_ERROR_CANCELLED, "enough");
    hd_cancel(&waiters[1].cancel, reason);
    run_tasks();
    assert_error(&waiters[1].failure, HD_ERROR_CANCELLED, "enough");
    hd_cancel_clear(&waiters[1].cancel);
    leave(&waiters[1]);
    assert_false(waiters[2].has_turn);
    leave(&waiters[0]);
    assert_true(waiters[2].has_turn);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_identity_waits_only_for_itself_and_in_order),
        cmocka_unit_test(one_that_is_cancelled_stops_waiting_and_lets_nobody_past),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "common/cancel.h"

void hd_cancel(HdCancel *cancel, const GError *reason) {
    if (!cancel->reason) {
        cancel->reason = g_error_copy(reason);
    }
    if (cancel->awaited) {
        hd_condition_notify(cancel->awaited);
    }
}

void hd_cancel_clear(HdCancel *cancel) {
    g_clear_error(&cancel->reason);
}

bool hd_cancel_check(const HdCancel *cancel, GError **error) {
    if (cancel && cancel->reason) {
        g_propagate_error(error, g_error_copy(cancel->reason));
        return false;
    }
    return true;
}

HD_WAITS bool hd_cancel_wait_named(const char *name, HdCancel *cancel, HdCondition *condition,
                                   int64_t deadline_us, GError **error) {
    HdCancel never = {0};
    cancel = cancel ? cancel : &never;
    if (!cancel->reason) {
        cancel->awaited = condition;
        hd_condition_wait_named(name, condition, deadline_us);
        cancel->awaited = NULL;
    }
    return hd_cancel_check(cancel, error);
}

HD_WAITS bool hd_cancel_sleep_ms(HdCancel *cancel, int64_t duration_ms, GError **error) {
    HdCondition end_of_sleep = {0};
    return duration_ms > 0
               ? hd_cancel_wait(cancel, &end_of_sleep, hd_deadline_after_ms(duration_ms), error)
               : hd_cancel_check(cancel, error);
}

HD_WAITS HdLock *hd_cancel_acquire_named(const char *name, HdCancel *cancel, HdLock *lock,
                                         GError **error) {
    HdCancel never = {0};
    cancel = cancel ? cancel : &never;
    HdCondition cancelled = {0};
    cancel->awaited = &cancelled;
    g_autoptr(HdLock) held = cancel->reason ? NULL : hd_lock_acquire_named(name, lock, &cancelled);
    cancel->awaited = NULL;
    /* If the lock came together with the cancellation, it passes on to the next in line. */
    return hd_cancel_check(cancel, error) ? g_steal_pointer(&held) : NULL;
}

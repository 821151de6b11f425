/* A way to stop a task's work from outside it. Loop thread only. All zeroes is a valid one. */
#pragma once

#include "common/error.h"
#include "common/task.h"

typedef struct {
    GError *reason;
    HdCondition *awaited; /* by the task, right now */
} HdCancel;

/* Only the first reason counts. */
void hd_cancel(HdCancel *cancel, const GError *reason);
void hd_cancel_clear(HdCancel *cancel);

/* This and those below fail with the reason once it is cancelled. `cancel` may be NULL. */
bool hd_cancel_check(const HdCancel *cancel, GError **error);

/* Also ends early when `condition` is notified. */
#define hd_cancel_wait(cancel, condition, deadline_us, error)                                      \
    hd_cancel_wait_named(#condition, cancel, condition, deadline_us, error)
HD_WAITS bool hd_cancel_wait_named(const char *name, HdCancel *cancel, HdCondition *condition,
                                   int64_t deadline_us, GError **error);

HD_WAITS bool hd_cancel_sleep_ms(HdCancel *cancel, int64_t duration_ms, GError **error);

/* Like hd_lock_acquire. On failure it has left the lock's queue, and returns NULL. */
#define hd_cancel_acquire(cancel, lock, error) hd_cancel_acquire_named(#lock, cancel, lock, error)
HD_WAITS HdLock *hd_cancel_acquire_named(const char *name, HdCancel *cancel, HdLock *lock,
                                         GError **error);

/* Tasks: functions that run on the loop thread, each on a stack of its own, and can wait without
 * blocking it. A sequence such as "stop, copy, continue" is then straight-line code.
 *
 * Only one task runs at a time, and it runs until it waits, so state needs no mutex. But anything
 * may change during a wait: hold a reference to what you use after one. A task is resumed from
 * the loop, never from inside another.
 *
 * The macros here pass on the names of their arguments, for hd_task_list. */
#pragma once

#include "common/clock.h"

#include <glib.h>
#include <stdbool.h>

/* Marks a function that may wait, and so may be called only on a task. The lint stage refuses a
 * call from a function without the mark. It cannot follow a pointer, so whoever calls a marked
 * function through one must remember to take the mark. */
#ifdef __clang__
extern const struct __attribute__((capability("task"))) HdTaskCapability {
    char unused;
} hd_on_task;
#define HD_WAITS __attribute__((requires_capability(hd_on_task)))
/* For a function that calls one with the mark in a way that cannot wait. */
#define HD_WAITS_UNCHECKED __attribute__((no_thread_safety_analysis))
#else
#define HD_WAITS
#define HD_WAITS_UNCHECKED
#endif

typedef void (*HdTaskFunc)(void *data);

/* Runs `func` as a task, from the loop's next turn. Its stack holds 512 KiB. */
#define hd_task_start(func, ...) hd_task_start_named(__FILE__ ":" #func, func, __VA_ARGS__)
void hd_task_start_named(const char *name, HdTaskFunc func, void *data);

/* Runs `func` as a task, and the loop until it returns. For commands and tests. */
#define hd_task_run(func, ...) hd_task_run_named(__FILE__ ":" #func, func, __VA_ARGS__)
void hd_task_run_named(const char *name, HdTaskFunc func, void *data);

/* All of the text is static. */
typedef struct {
    const char *name; /* "FILE:FUNCTION" */
    int64_t age_ms;
    /* "start", "time", "descriptor", "worker", "condition" or "lock"; NULL for the caller's task */
    const char *waits_for;
    const char *awaited; /* which worker, condition or lock, as the source spells it; or NULL */
    int64_t waited_ms;
} HdTaskInfo;

/* An HdTaskInfo for each task, oldest first, for debugging. Loop thread only. */
GArray *hd_task_list(void);

HD_WAITS void hd_task_sleep_ms(int64_t duration_ms);

/* False if the deadline passed before `fd` was ready, closed or in error. */
HD_WAITS bool hd_task_wait_fd(int fd, GIOCondition events, int64_t deadline_us);

/* Runs `func` on a worker thread and returns when it has. */
#define hd_task_offload(func, ...) hd_work_finish(hd_work_start_named(#func, func, __VA_ARGS__))

/* The same in two halves, for a task that has other things to do meanwhile. It must finish the
 * work that it started; finishing NULL does nothing. */
typedef struct HdWork HdWork;
#define hd_work_start(func, ...) hd_work_start_named(#func, func, __VA_ARGS__)
HdWork *hd_work_start_named(const char *name, HdTaskFunc func, void *data);
HD_WAITS void hd_work_finish(HdWork *work);

/* Something that tasks wait for. All zeroes is a valid one. It must outlive its waiters. */
typedef struct {
    GQueue waiters;
} HdCondition;

/* False if the deadline passed first. Call it in a loop that tests the state. */
#define hd_condition_wait(condition, deadline_us)                                                  \
    hd_condition_wait_named(#condition, condition, deadline_us)
HD_WAITS bool hd_condition_wait_named(const char *name, HdCondition *condition,
                                      int64_t deadline_us);

/* Wakes every waiter. Loop thread only. */
void hd_condition_notify(HdCondition *condition);

/* A lock that is held across waits, and granted in the order asked. All zeroes is a free one. */
typedef struct {
    bool held;
    HdCondition queue;
} HdLock;

/* Returns `lock`, so that `g_autoptr(HdLock) held = hd_lock_acquire(...)` releases it at the end of
 * the scope. */
#define hd_lock_acquire(lock) hd_lock_acquire_named(#lock, lock, NULL)

/* If `give_up` is notified before the lock is granted, returns NULL. */
HD_WAITS HdLock *hd_lock_acquire_named(const char *name, HdLock *lock, HdCondition *give_up);

void hd_lock_release(HdLock *lock);

/* How many tasks hold or wait for it. */
unsigned hd_lock_demand(const HdLock *lock);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdLock, hd_lock_release)

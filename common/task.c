#include "common/task.h"

#include <sys/mman.h>
#include <ucontext.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#else
#define __sanitizer_start_switch_fiber(fake_stack, bottom, size) ((void)(fake_stack))
#define __sanitizer_finish_switch_fiber(fake_stack, bottom, size) ((void)(fake_stack))
#define __asan_unpoison_memory_region(start, size)
#define __lsan_register_root_region(start, size)
#define __lsan_unregister_root_region(start, size)
#endif

enum {
    STACK_BYTES = 512 * 1024,
    GUARD_BYTES = 64 * 1024
};

typedef struct {
    const char *kind;
    const char *name;
} Wait;

/* A task is a GSource: the loop resumes it when its ready time comes or its descriptor is ready. */
typedef struct {
    GSource source;
    HdTaskFunc func;
    void *data;
    char *stack;
    ucontext_t own;
    ucontext_t loop;
    const void *loop_stack;
    size_t loop_stack_bytes;
    bool finished;
    GList link; /* in `tasks` */
    const char *name;
    int64_t started_us;
    Wait wait;
    int64_t waits_since_us;
} Task;

/* Those that have not finished. GLib cannot list a loop's sources. */
static GQueue tasks;

static gboolean dispatch(GSource *source, GSourceFunc callback, void *data) {
    Task *task = (Task *)source;
    g_source_set_ready_time(source, -1);
    task->wait = (Wait){0};
    void *fake_stack = NULL;
    __sanitizer_start_switch_fiber(&fake_stack, task->stack, STACK_BYTES);
    swapcontext(&task->loop, &task->own);
    __sanitizer_finish_switch_fiber(fake_stack, NULL, NULL);
    return task->finished ? G_SOURCE_REMOVE : G_SOURCE_CONTINUE;
}

static void finalize(GSource *source) {
    Task *task = (Task *)source;
    __lsan_unregister_root_region(task->stack, STACK_BYTES);
    __asan_unpoison_memory_region(task->stack, STACK_BYTES);
    munmap(task->stack - GUARD_BYTES, GUARD_BYTES + STACK_BYTES);
}

static const GSourceFuncs task_funcs = {.dispatch = dispatch, .finalize = finalize};

static Task *current(void) {
    GSource *source = g_main_current_source();
    if (!source || source->source_funcs != &task_funcs) {
        g_error("a function that waits was called outside a task");
    }
    return (Task *)source;
}

static HD_WAITS void suspend(Task *task, Wait wait, int64_t deadline_us) {
    task->wait = wait;
    task->waits_since_us = g_get_monotonic_time();
    if (deadline_us != HD_NO_DEADLINE) {
        g_source_set_ready_time(&task->source, deadline_us);
    }
    void *fake_stack = NULL;
    __sanitizer_start_switch_fiber(task->finished ? NULL : &fake_stack, task->loop_stack,
                                   task->loop_stack_bytes);
    swapcontext(&task->own, &task->loop);
    __sanitizer_finish_switch_fiber(fake_stack, &task->loop_stack, &task->loop_stack_bytes);
}

static HD_WAITS void enter(void) {
    Task *task = current();
    __sanitizer_finish_switch_fiber(NULL, &task->loop_stack, &task->loop_stack_bytes);
    task->func(task->data);
    task->finished = true;
    g_queue_unlink(&tasks, &task->link);
    suspend(task, (Wait){0}, HD_NO_DEADLINE);
}

static void prepare_stack(Task *task) {
    char *mapping = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED || mprotect(mapping, GUARD_BYTES, PROT_NONE) < 0) {
        g_error("no memory for a task's stack");
    }
    task->stack = mapping + GUARD_BYTES;
    __lsan_register_root_region(task->stack, STACK_BYTES);
    getcontext(&task->own);
    task->own.uc_stack = (stack_t){.ss_sp = task->stack, .ss_size = STACK_BYTES};
    makecontext(&task->own, enter, 0);
}

static Task *start(const char *name, HdTaskFunc func, void *data) {
    Task *task = (Task *)g_source_new((GSourceFuncs *)&task_funcs, sizeof(Task));
    task->func = func;
    task->data = data;
    task->name = name;
    task->wait = (Wait){"start"};
    task->started_us = task->waits_since_us = g_get_monotonic_time();
    task->link.data = task;
    g_queue_push_tail_link(&tasks, &task->link);
    prepare_stack(task);
    g_source_set_ready_time(&task->source, 0);
    g_source_attach(&task->source, NULL);
    return task;
}

void hd_task_start_named(const char *name, HdTaskFunc func, void *data) {
    g_source_unref(&start(name, func, data)->source);
}

void hd_task_run_named(const char *name, HdTaskFunc func, void *data) {
    Task *task = start(name, func, data);
    while (!task->finished) {
        g_main_context_iteration(NULL, TRUE);
    }
    g_source_unref(&task->source);
}

GArray *hd_task_list(void) {
    GArray *list = g_array_new(FALSE, FALSE, sizeof(HdTaskInfo));
    int64_t now_us = g_get_monotonic_time();
    for (const GList *link = tasks.head; link; link = link->next) {
        const Task *task = link->data;
        HdTaskInfo info = {task->name, (now_us - task->started_us) / 1000, task->wait.kind,
                           task->wait.name,
                           task->wait.kind ? (now_us - task->waits_since_us) / 1000 : 0};
        g_array_append_val(list, info);
    }
    return list;
}

HD_WAITS void hd_task_sleep_ms(int64_t duration_ms) {
    suspend(current(), (Wait){"time"}, hd_deadline_after_ms(duration_ms));
}

HD_WAITS bool hd_task_wait_fd(int fd, GIOCondition events, int64_t deadline_us) {
    Task *task = current();
    void *tag = g_source_add_unix_fd(&task->source, fd, events | G_IO_HUP | G_IO_ERR);
    suspend(task, (Wait){"descriptor"}, deadline_us);
    bool ready = g_source_query_unix_fd(&task->source, tag) != 0;
    g_source_remove_unix_fd(&task->source, tag);
    return ready;
}

/* False if `condition` was not what woke the task. `other` may be NULL. */
static HD_WAITS bool await(Wait wait, HdCondition *condition, HdCondition *other,
                           int64_t deadline_us) {
    Task *task = current();
    GList link = {.data = task}, other_link = {.data = task};
    g_queue_push_tail_link(&condition->waiters, &link);
    if (other) {
        g_queue_push_tail_link(&other->waiters, &other_link);
    }
    suspend(task, wait, deadline_us);
    if (link.data) {
        g_queue_unlink(&condition->waiters, &link);
    }
    if (other && other_link.data) {
        g_queue_unlink(&other->waiters, &other_link);
    }
    return link.data == NULL;
}

struct HdWork {
    GSource source; /* becomes ready when the worker is done */
    const char *name;
    HdTaskFunc func;
    void *data;
    bool done;
    HdCondition finished;
};

static gboolean announce_work(GSource *source, GSourceFunc callback, void *data) {
    HdWork *work = (HdWork *)source;
    work->done = true;
    hd_condition_notify(&work->finished);
    return G_SOURCE_REMOVE;
}

static void run_work(void *item, void *unused) {
    HdWork *work = item;
    work->func(work->data);
    g_source_set_ready_time(&work->source, 0);
    g_source_unref(&work->source);
}

/* Unbounded, so that a slow copy never delays an encode. Each job has a waiting task, and the
 * queues that start tasks are bounded. */
static void *new_workers(void *unused) {
    g_thread_pool_set_max_unused_threads(8);
    return g_thread_pool_new(run_work, NULL, -1, FALSE, NULL);
}

HdWork *hd_work_start_named(const char *name, HdTaskFunc func, void *data) {
    static GOnce workers = G_ONCE_INIT;
    static const GSourceFuncs funcs = {.dispatch = announce_work};
    HdWork *work = (HdWork *)g_source_new((GSourceFuncs *)&funcs, sizeof(HdWork));
    work->name = name;
    work->func = func;
    work->data = data;
    g_source_attach(&work->source, NULL);
    g_thread_pool_push(g_once(&workers, new_workers, NULL), g_source_ref(&work->source), NULL);
    return work;
}

HD_WAITS void hd_work_finish(HdWork *work) {
    if (!work) {
        return;
    }
    while (!work->done) {
        await((Wait){"worker", work->name}, &work->finished, NULL, HD_NO_DEADLINE);
    }
    g_source_unref(&work->source);
}

HD_WAITS bool hd_condition_wait_named(const char *name, HdCondition *condition,
                                      int64_t deadline_us) {
    return await((Wait){"condition", name}, condition, NULL, deadline_us);
}

static bool wake_first(HdCondition *condition) {
    GList *link = g_queue_pop_head_link(&condition->waiters);
    if (link) {
        g_source_set_ready_time(g_steal_pointer(&link->data), 0);
    }
    return link != NULL;
}

void hd_condition_notify(HdCondition *condition) {
    while (wake_first(condition)) {
    }
}

HD_WAITS HdLock *hd_lock_acquire_named(const char *name, HdLock *lock, HdCondition *give_up) {
    if (lock->held && !await((Wait){"lock", name}, &lock->queue, give_up, HD_NO_DEADLINE)) {
        return NULL;
    }
    lock->held = true;
    return lock;
}

/* It passes straight to the first in line, so no newcomer can slip in. */
void hd_lock_release(HdLock *lock) {
    lock->held = wake_first(&lock->queue);
}

unsigned hd_lock_demand(const HdLock *lock) {
    return lock->held + lock->queue.waiters.length;
}

#include "guest/windows/child.h"

#include "guest/windows/port.h"

#define KILLED_EXIT_CODE 137 /* as on Linux */
#define MAX_POLL_MS 50
#define PIECE_BYTES 65536

static SRWLOCK children_lock = SRWLOCK_INIT;
static CONDITION_VARIABLE children_changed = CONDITION_VARIABLE_INIT;

void hd_children_lock(void) {
    AcquireSRWLockExclusive(&children_lock);
}

void hd_children_unlock(void) {
    ReleaseSRWLockExclusive(&children_lock);
}

bool hd_children_wait(ULONGLONG deadline_ms) {
    ULONGLONG now_ms = GetTickCount64();
    if (now_ms < deadline_ms) {
        SleepConditionVariableSRW(&children_changed, &children_lock,
                                  HD_MIN(deadline_ms - now_ms, INFINITE), 0);
    }
    return now_ms < deadline_ms;
}

void hd_child_release(HdChild *child) {
    if (--child->users > 0) {
        return;
    }
    CloseHandle(child->launched.process);
    CloseHandle(child->launched.job);
    hd_buffer_clear(&child->outputs[0].kept);
    hd_buffer_clear(&child->outputs[1].kept);
    hd_buffer_clear(&child->input);
    free(child);
}

void hd_child_kill(const HdChild *child) {
    TerminateJobObject(child->launched.job, KILLED_EXIT_CODE);
    TerminateProcess(child->launched.process, KILLED_EXIT_CODE);
}

void hd_child_feed(HdChild *child, const HdBuffer *input, bool closes) {
    hd_buffer_add(&child->input, input->data, input->size);
    child->input_is_closed |= closes;
    WakeAllConditionVariable(&children_changed);
}

static DWORD WINAPI write_input(void *data) {
    HdChild *child = data;
    char piece[PIECE_BYTES];
    hd_children_lock();
    for (bool ok = true;
         ok && child->is_running && (child->input.size || !child->input_is_closed);) {
        DWORD count = HD_MIN(child->input.size, sizeof piece);
        if (count == 0) {
            hd_children_wait(UINT64_MAX);
            continue;
        }
        memcpy(piece, child->input.data, count);
        hd_children_unlock();
        ok = WriteFile(child->launched.pipes[0], piece, count, &count, NULL);
        hd_children_lock();
        hd_buffer_drop(&child->input, count);
    }
    CloseHandle(child->launched.pipes[0]);
    child->input_is_closed = true;
    hd_child_release(child);
    hd_children_unlock();
    return 0;
}

static void keep_output(HdChild *child, HdOutput *output, const char *bytes, size_t count) {
    size_t kept = child->head_bytes ? HD_MIN(count, child->head_bytes - output->kept.size) : count;
    child->truncated |= kept < count;
    hd_buffer_add(&output->kept, bytes, kept);
    if (!child->head_bytes && output->kept.size > HD_CHILD_TAIL_BYTES) {
        output->start += output->kept.size - HD_CHILD_TAIL_BYTES;
        hd_buffer_drop(&output->kept, output->kept.size - HD_CHILD_TAIL_BYTES);
    }
    WakeAllConditionVariable(&children_changed);
}

/* Takes what a pipe holds now. Gives the count, or -1 once all its writers have gone. */
static int drain_pipe(HdChild *child, int stream) {
    HANDLE pipe = child->launched.pipes[1 + stream];
    DWORD count = 0;
    if (!PeekNamedPipe(pipe, NULL, 0, NULL, &count, NULL)) {
        return -1;
    }
    hd_autofree char *bytes = hd_allocate(count);
    if (count > 0 && ReadFile(pipe, bytes, count, &count, NULL)) {
        hd_children_lock();
        if (child->is_running) {
            keep_output(child, &child->outputs[stream], bytes, count);
        }
        hd_children_unlock();
    }
    return (int)count;
}

/* It polls, since a blocking read could not tell when all that the command itself wrote is in.
 * What the command's own children write after its end is discarded. */
static DWORD WINAPI gather_output(void *data) {
    HdChild *child = data;
    HANDLE process = child->launched.process;
    DWORD pause_ms = 0;
    for (bool is_open = true; is_open || child->is_running;) {
        bool has_ended = child->is_running && WaitForSingleObject(process, pause_ms) == 0;
        if (!child->is_running) {
            Sleep(pause_ms);
        }
        int out = drain_pipe(child, 0), err = drain_pipe(child, 1);
        is_open = out >= 0 || err >= 0;
        pause_ms = out > 0 || err > 0 ? 0 : HD_MIN(pause_ms + 1, MAX_POLL_MS);
        hd_children_lock();
        if (has_ended) {
            GetExitCodeProcess(process, &child->exit_code);
            child->is_running = false;
            WakeAllConditionVariable(&children_changed);
        } else if (child->is_running && child->deadline_ms &&
                   GetTickCount64() > child->deadline_ms) {
            child->timed_out = true;
            hd_child_kill(child);
        }
        hd_children_unlock();
    }
    CloseHandle(child->launched.pipes[1]);
    CloseHandle(child->launched.pipes[2]);
    hd_children_lock();
    hd_child_release(child);
    hd_children_unlock();
    return 0;
}

HdChild *hd_child_new(HdLaunched launched, int64_t timeout_ms, size_t head_bytes) {
    HdChild *child = hd_allocate(sizeof *child);
    *child = (HdChild){launched, 3, timeout_ms ? GetTickCount64() + timeout_ms : 0, head_bytes,
                       .is_running = true};
    if (!hd_thread_start(write_input, child) || !hd_thread_start(gather_output, child)) {
        abort(); /* for want of memory */
    }
    return child;
}

/* A running command, with threads that feed its input and gather its output. */
#pragma once

#include "guest/windows/launch.h"

#define HD_CHILD_TAIL_BYTES (1 << 20)
#define HD_CHILD_MAX_INPUT_BYTES (4 << 20)

typedef struct {
    HdBuffer kept;
    int64_t start; /* how many bytes came before those */
} HdOutput;

/* All children share one lock, which the caller of every function below holds. */
typedef struct {
    HdLaunched launched;
    int users;
    ULONGLONG deadline_ms; /* 0 for none */
    size_t head_bytes;     /* keeps that many of each output's first bytes; if 0, its tail */
    HdOutput outputs[2];
    HdBuffer input; /* waiting to be written */
    bool input_is_closed;
    bool is_running, timed_out, truncated;
    DWORD exit_code;
} HdChild;

void hd_children_lock(void);
void hd_children_unlock(void);

/* Lets go of the lock until any child changes. False once the deadline has passed. */
bool hd_children_wait(ULONGLONG deadline_ms);

/* Takes `launched`. */
HdChild *hd_child_new(HdLaunched launched, int64_t timeout_ms, size_t head_bytes);
void hd_child_release(HdChild *child);

void hd_child_feed(HdChild *child, const HdBuffer *input, bool closes);

/* Ends it and all that it has started. */
void hd_child_kill(const HdChild *child);

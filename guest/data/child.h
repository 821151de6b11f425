/* A process that this program has started, with its streams and its time-out. */
#pragma once

#include "guest/data/input.h"
#include "guest/data/output.h"

typedef struct {
    pid_t pid;
    bool is_root;
    bool has_terminal;
    bool is_running;
    bool timed_out;
    int exit_code; /* a signal gives 128 plus its number */
    guint timer;
    HdInput input;
    HdOutput outputs[2];
} HdChild;

/* Call this once, before any child is started. */
void hd_children_watch(void);

/* Starts the command of an `exec` or `start` request. `child` stays where it is until it has ended
 * and been cleared. `on_change` is called with `data` for new output, and last for the end.
 * `head_bytes` is as in HdOutput. */
bool hd_child_start(HdChild *child, const json_t *request, size_t head_bytes,
                    void (*on_change)(void *data), void *data, GError **error);

/* Passes on a request's `input`, and then ends the input if `closes`. */
bool hd_child_write(HdChild *child, const json_t *request, bool closes, GError **error);

/* Signals its process group, which may have outlived it, and all other jobs of its terminal. */
void hd_child_signal(const HdChild *child, int number);

void hd_child_clear(HdChild *child);

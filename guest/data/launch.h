/* Starting the command that a request describes, in a session of its own. */
#pragma once

#include "guest/daemon/request.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;
    /* Our ends of its input, output and errors, which never block; -1 for a stream that has none.
     * With a terminal, the first two are both its master. */
    int fds[3];
} HdLaunched;

/* Reads argv or command, cwd, env, root, terminal, background and fixed_addresses. */
bool hd_launch(const json_t *request, HdLaunched *launched, GError **error);

/* The command on one line, for people. */
json_t *hd_launch_describe(const json_t *request);

/* `size` is {rows, columns}. */
bool hd_terminal_resize(int fd, const json_t *size, GError **error);

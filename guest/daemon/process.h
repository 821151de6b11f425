/* Looking into other processes. Needs the right to trace them. */
#pragma once

#include "guest/daemon/request.h"

#include <sys/types.h>

typedef bool (*HdDescriptorTest)(int fd);

/* Copies of those descriptors of `pid` that pass `wanted`, as struct pollfd asking for POLLIN.
 * The array closes them. */
GArray *hd_process_borrow_all(pid_t pid, HdDescriptorTest wanted, GError **error);

/* Finds a thread that sleeps in poll or select until a descriptor that passes `wanted` is
 * readable. Returns a text that stays the same for as long as that sleep lasts, or NULL. */
char *hd_process_find_sleep(pid_t pid, HdDescriptorTest wanted);

/* Whether the main thread sleeps in epoll, as the X server's does when it has nothing to do. */
bool hd_process_rests_in_epoll(pid_t pid);

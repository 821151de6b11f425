/* Starting programs that handle a guest's data. They never run as root, inherit nothing but the
 * descriptors given, and are in a session of their own, so Ctrl-C does not reach them. */
#pragma once

#include "common/error.h"
#include "common/task.h"
#include "desktop/host/confine.h"

#include <sys/types.h>

/* The child finds `fds[i]` as descriptor HD_PROCESS_FIRST_FD + i. */
#define HD_PROCESS_FIRST_FD 3

typedef struct {
    const char *const *argv;
    const int *fds;
    size_t fd_count;
    int output_fd; /* its standard output and error */
    bool outlives_caller;
    HdConfinement confine;
    const char *cgroup;            /* to join, or NULL */
    const char *variable;          /* for its environment, as "NAME=value"; or NULL */
    const char *const *more_paths; /* as in HdConfinePlan */
} HdProcessSpec;

/* Gives -1 on failure. */
HD_WAITS pid_t hd_process_start(const HdProcessSpec *spec, GError **error);

/* As hd_process_start, but gives a descriptor as hd_process_open does. `name` is for errors. */
HD_WAITS int hd_process_start_watched(const HdProcessSpec *spec, const char *name, GError **error);

/* Runs a tool to its end, fully confined; a failure quotes what it printed. */
HD_WAITS bool hd_process_run(const char *const *argv, const int *fds, size_t fd_count,
                             GError **error);

/* The same, and gives its exit status; -1 if it did not start, or was killed. */
HD_WAITS int hd_process_run_for_status(const char *const *argv, const int *fds, size_t fd_count,
                                       GError **error);

/* The process that prints to this very file, or -1. It needs no stored process id, which a dying
 * service may fail to write, and a copy of the file leads to no process. */
HD_WAITS pid_t hd_process_find(const char *log_path);

/* The paths of the files that it has open; none if they cannot be read. */
GStrv hd_process_list_open_files(pid_t pid);

/* A descriptor that names this very process, and becomes readable when it has ended. */
int hd_process_open(pid_t pid);

/* The same for a process that has just been started, which is killed if that fails. */
int hd_process_open_child(pid_t pid, const char *name, GError **error);

void hd_process_kill(int process_fd);

/* Waits for the end, and says how it came, as in "was killed by SIGKILL". `exit_status` may be
 * NULL, and gets -1 unless a child of ours, or of our keeper's, exited. */
HD_WAITS char *hd_process_wait(int process_fd, int *exit_status);

/* The last lines of a log file, for an error message. Empty if there are none. */
char *hd_process_last_words(int log_fd);

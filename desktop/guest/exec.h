/* Commands in the guest, through hotdesk-data or else the stock agent. In our images they run as
 * the desktop's user, unless root is asked for. What comes back is untrusted. */
#pragma once

#include "desktop/machine/machine.h"

#define HD_EXEC_OUTPUT_MAX_BYTES (4 * 1024 * 1024) /* of each of stdout and stderr */
#define HD_EXEC_INPUT_MAX_BYTES (4 * 1024 * 1024)

typedef struct {
    const char *const *argv; /* unless there is a `line` */
    bool background;
    int64_t timeout_ms; /* for a process, 0 is none */
    int64_t max_output_bytes;
    const char *cwd;  /* NULL for the home */
    json_t *env;      /* more variables, as an object of strings; may be NULL */
    GBytes *input;    /* may be NULL */
    const char *line; /* for the guest's own shell */
    bool as_root;
} HdExec;

typedef struct {
    int pid; /* of a background command, for which nothing else is set */
    int64_t exit_code;
    bool timed_out;
    bool truncated;
    GBytes *out;
    GBytes *err;
} HdExecResult;

void hd_exec_result_clear(HdExecResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdExecResult, hd_exec_result_clear)

/* The fields that describe the command to hotdesk-data. */
json_t *hd_exec_to_json(const HdMachine *machine, const HdExec *exec);

HD_WAITS bool hd_guest_exec(HdMachine *machine, const HdExec *exec, HdExecResult *result,
                            GError **error);

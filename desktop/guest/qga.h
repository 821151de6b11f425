/* Commands and files, through the stock qemu-guest-agent. In our images it runs as the desktop's
 * user. Its answers are untrusted. */
#pragma once

#include "desktop/machine/machine.h"

#define HD_EXEC_OUTPUT_MAX_BYTES (4 * 1024 * 1024) /* of each of stdout and stderr */
#define HD_EXEC_INPUT_MAX_BYTES (4 * 1024 * 1024)

typedef struct {
    const char *const *argv;
    bool background;
    int64_t timeout_ms;
    int64_t max_output_bytes;
    const char *cwd;        /* NULL for the home */
    const char *const *env; /* more variables, each NAME=VALUE; may be NULL */
    GBytes *input;          /* may be NULL */
} HdExec;

typedef struct {
    int pid; /* of a background command, for which nothing else is set */
    int exit_code;
    bool timed_out;
    bool truncated;
    GBytes *out;
    GBytes *err;
} HdExecResult;

void hd_exec_result_clear(HdExecResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdExecResult, hd_exec_result_clear)

HD_WAITS bool hd_qga_exec(HdMachine *machine, const HdExec *exec, HdExecResult *result,
                          GError **error);

/* The path for the agent, which starts at the user's home in our images and knows no "~". The
 * caller frees it. */
char *hd_qga_path(const HdMachine *machine, const char *path);

HD_WAITS bool hd_qga_set_time(HdMachine *machine, GError **error);

/* One command; takes `arguments`, and gives the result. */
HD_WAITS json_t *hd_qga_ask(HdMachine *machine, const char *command, json_t *arguments,
                            GError **error);

/* The bytes in a base64 field of a result; none if it is absent. */
GBytes *hd_qga_decode(const json_t *result, const char *key);

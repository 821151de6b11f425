/* Processes that hotdesk-data keeps in the guest. The host keeps nothing of them, so they outlive
 * the service and go with snapshots. What comes back is untrusted. */
#pragma once

#include "desktop/guest/exec.h"

#define HD_PROCESS_OUTPUT_MAX_BYTES (1024 * 1024) /* of each stream, in one reading */
#define HD_PROCESS_WAIT_MAX_MS 60000

typedef struct {
    HdId id;
    int pid;
    char command[801]; /* its first 200 characters */
    bool is_root;
    bool has_terminal;
    bool is_running;
    bool timed_out;
    int64_t exit_code;
} HdGuestProcess;

/* A process, as one caller reaches it. One that runs as root is refused without `may_be_root`. */
typedef struct {
    HdMachine *machine;
    const char *id;
    bool may_be_root;
} HdProcessRef;

typedef struct {
    int rows; /* 0 for no terminal */
    int columns;
} HdTerminalSize;

/* Without a terminal, the command's `input` is all that it gets. */
HD_WAITS bool hd_guest_process_start(HdMachine *machine, const HdExec *exec,
                                     HdTerminalSize terminal, HdGuestProcess *process,
                                     GError **error);

/* An array of HdGuestProcess, oldest first. */
HD_WAITS GArray *hd_guest_processes(HdMachine *machine, GError **error);

/* Each pair is of stdout and stderr. */
typedef struct {
    int64_t offsets[2];
    int64_t max_bytes; /* at least 4 */
    int64_t wait_ms;   /* for output or the end, if there is neither yet */
    bool is_text;      /* so that no character is split */
} HdOutputQuery;

typedef struct {
    HdGuestProcess process; /* it counts as running while output remains */
    GBytes *outputs[2];
    int64_t next_offsets[2];
    int64_t dropped_bytes; /* that the guest no longer had */
} HdProcessOutput;

void hd_process_output_clear(HdProcessOutput *output);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdProcessOutput, hd_process_output_clear)

HD_WAITS bool hd_guest_process_read(HdProcessRef ref, const HdOutputQuery *query,
                                    HdProcessOutput *output, GError **error);

/* `input` may be NULL. */
HD_WAITS bool hd_guest_process_write(HdProcessRef ref, GBytes *input, bool closes,
                                     HdTerminalSize new_size, GError **error);

/* `signal` is a name such as "TERM". After "KILL" it waits some seconds for the end. */
HD_WAITS bool hd_guest_process_signal(HdProcessRef ref, const char *signal, HdGuestProcess *process,
                                      GError **error);

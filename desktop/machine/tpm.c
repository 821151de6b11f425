#include "desktop/machine/tpm.h"

#include "common/file.h"
#include "desktop/host/process.h"
#include "desktop/host/socket.h"
#include "desktop/machine/private.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROGRAM "swtpm"
#define DIRECTORY "tpm"
#define STATE_FILE DIRECTORY "/state"
#define LOG_FILE DIRECTORY "/swtpm.log"
#define COPY "tpm-copy" /* the name of a node, and of the job that reads it */

enum {
    COPY_POLL_MS = 1,
    COPY_TIMEOUT_MS = 60000,
};

struct HdTpm {
    pid_t pid;
    int process_fd;
    GBytes *stored; /* what this service last copied to the disk, or NULL */
};

static void watch(HdMachine *machine, pid_t pid) {
    machine->tpm = g_new(HdTpm, 1);
    *machine->tpm = (HdTpm){pid, pid > 0 ? hd_process_open(pid) : -1};
}

void hd_tpm_free(HdTpm *tpm) {
    hd_fd_close(&tpm->process_fd);
    g_bytes_unref(tpm->stored);
    g_free(tpm);
}

/* The file is open to swtpm's user. The directory keeps everyone else out. */
static int make_state_file(const HdMachine *machine, int state_fd, GError **error) {
    g_autofree char *path = g_build_filename(machine->directory, STATE_FILE, NULL);
    hd_autofd int fd = hd_file_open(path, O_RDWR | O_CREAT | O_EXCL, error);
    if (fd >= 0 && (fchmod(fd, 0666) < 0 ||
                    (state_fd >= 0 && sendfile(fd, state_fd, &(off_t){0}, HD_TPM_STATE_BYTES) !=
                                          HD_TPM_STATE_BYTES))) {
        hd_error_set_errno(error, "cannot write %s", path);
        return -1;
    }
    return g_steal_fd(&fd);
}

bool hd_tpm_check_host(GError **error) {
    g_autofree char *program = g_find_program_in_path(PROGRAM);
    return program || hd_fail(error, HD_ERROR_UNSUPPORTED,
                              "a TPM needs " PROGRAM ": run `sudo apt-get install " PROGRAM "`");
}

HD_WAITS int hd_tpm_start(HdMachine *machine, int state_fd, GError **error) {
    g_autofree char *directory = g_build_filename(machine->directory, DIRECTORY, NULL);
    if (!hd_tpm_check_host(error) || !hd_directory_make(directory, error)) {
        return -1;
    }
    g_autofree char *log_path = g_build_filename(machine->directory, LOG_FILE, NULL);
    hd_autofd int log = hd_file_open(log_path, O_WRONLY | O_CREAT | O_APPEND, error);
    hd_autofd int state = log >= 0 ? make_state_file(machine, state_fd, error) : -1;
    hd_autofd int for_qemu = -1, for_tpm = -1;
    if (state < 0 || !hd_socket_pair(&for_qemu, &for_tpm, error)) {
        return -1;
    }
    G_STATIC_ASSERT(HD_PROCESS_FIRST_FD == 3);
    const int fds[] = {for_tpm, state};
    HdProcessSpec spec = {HD_STRINGS(PROGRAM, "socket", "--tpm2", "--terminate", "--ctrl",
                                     "type=unixio,clientfd=3", "--tpmstate",
                                     "backend-uri=file:///proc/self/fd/4"),
                          fds,
                          G_N_ELEMENTS(fds),
                          log,
                          machine->host->outlives_caller,
                          HD_CONFINE_FULLY};
    watch(machine, hd_process_start(&spec, error));
    return machine->tpm->pid > 0 ? g_steal_fd(&for_qemu) : -1;
}

HD_WAITS void hd_tpm_adopt(HdMachine *machine) {
    g_autofree char *log_path = g_build_filename(machine->directory, LOG_FILE, NULL);
    if (g_file_test(log_path, G_FILE_TEST_EXISTS)) {
        watch(machine, hd_process_find(log_path));
    }
}

/* It would stay if QEMU had ended before greeting it. */
HD_WAITS void hd_tpm_end(HdMachine *machine) {
    hd_autofd int process_fd = machine->tpm ? g_steal_fd(&machine->tpm->process_fd) : -1;
    if (process_fd >= 0) {
        hd_process_kill(process_fd);
        g_free(hd_process_wait(process_fd, NULL));
    }
}

pid_t hd_tpm_pid(const HdMachine *machine) {
    return machine->tpm ? machine->tpm->pid : -1;
}

static GBytes *read_state(const HdMachine *machine, GError **error) {
    g_autofree char *path = g_build_filename(machine->directory, STATE_FILE, NULL);
    return hd_file_read(path, HD_TPM_STATE_BYTES, error);
}

static bool is_stored(const HdTpm *tpm, GBytes *state) {
    return tpm->stored && g_bytes_equal(tpm->stored, state);
}

bool hd_tpm_has_changed(const HdMachine *machine) {
    g_autoptr(GBytes) state = machine->tpm ? read_state(machine, NULL) : NULL;
    return state && !is_stored(machine->tpm, state);
}

/* Gives QEMU the state as the node COPY. */
static HD_WAITS bool open_copy(HdMachine *machine, GBytes *state, GError **error) {
    hd_autofd int fd = memfd_create("tpm", MFD_CLOEXEC);
    if (fd < 0 || ftruncate(fd, HD_TPM_STATE_BYTES) < 0) {
        return hd_fail_errno(error, "cannot make room for it");
    }
    g_autoptr(json_t) set =
        hd_fd_write(fd, g_bytes_get_data(state, NULL), g_bytes_get_size(state), "a copy", error)
            ? hd_machine_ask(machine, "add-fd", NULL, fd, error)
            : NULL;
    if (!set) {
        return false;
    }
    json_int_t id = json_integer_value(json_object_get(set, "fdset-id"));
    bool ok = hd_machine_tell(machine, "blockdev-add",
                              json_pack("{s:s, s:s, s:o, s:s}", "driver", "file", "node-name", COPY,
                                        "filename", json_sprintf("/dev/fdset/%lld", id), "locking",
                                        "off"),
                              error);
    hd_machine_tell(machine, "remove-fd", json_pack("{s:I}", "fdset-id", id), NULL);
    return ok;
}

/* The machine runs no other job. */
static HD_WAITS bool await_job(HdMachine *machine, GError **error) {
    int64_t deadline_us = hd_deadline_after_ms(COPY_TIMEOUT_MS);
    while (g_get_monotonic_time() < deadline_us) {
        g_autoptr(json_t) jobs = hd_machine_ask(machine, "query-jobs", NULL, -1, error);
        if (!jobs) {
            return false;
        }
        const char *status = "", *words = NULL;
        json_unpack(jobs, "[{s:s, s?s}]", "status", &status, "error", &words);
        if (g_str_equal(status, "concluded")) {
            return !words || hd_fail(error, HD_ERROR_MACHINE_FAILED, "%.500s", words);
        }
        hd_task_sleep_ms(COPY_POLL_MS);
    }
    return hd_fail(error, HD_ERROR_TIMEOUT, "the disk took over %d s", COPY_TIMEOUT_MS / 1000);
}

static HD_WAITS void close_copy(HdMachine *machine) {
    hd_machine_tell(machine, "job-dismiss", json_pack("{s:s}", "id", COPY), NULL);
    hd_machine_tell(machine, "blockdev-del", json_pack("{s:s}", "node-name", COPY), NULL);
}

/* QEMU has the disk open, so only QEMU may write it. Its human monitor alone can flush a disk while
 * the guest runs. */
static HD_WAITS bool copy_to_disk(HdMachine *machine, GBytes *state, GError **error) {
    if (!machine->tpm->stored) {
        close_copy(machine); /* that a failure or a killed service may have left */
    }
    g_clear_pointer(&machine->tpm->stored, g_bytes_unref);
    bool ok =
        open_copy(machine, state, error) &&
        hd_machine_tell(machine, "blockdev-backup",
                        json_pack("{s:s, s:s, s:s, s:s, s:b}", "job-id", COPY, "device", COPY,
                                  "target", HD_TPM_NODE, "sync", "full", "auto-dismiss", false),
                        error) &&
        await_job(machine, error) &&
        hd_machine_tell(machine, "human-monitor-command",
                        json_pack("{s:s}", "command-line", "qemu-io " HD_DISK_NODE " flush"),
                        error);
    close_copy(machine);
    machine->tpm->stored = ok ? g_bytes_ref(state) : NULL;
    return ok;
}

HD_WAITS bool hd_tpm_store(HdMachine *machine, GError **error) {
    if (!machine->tpm) {
        return true;
    }
    g_autoptr(GBytes) state = read_state(machine, error);
    if (!state || !(is_stored(machine->tpm, state) || copy_to_disk(machine, state, error))) {
        g_prefix_error(error, "cannot store the TPM's state: ");
        return false;
    }
    return true;
}

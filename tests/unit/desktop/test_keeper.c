/* This program is also the keeper that it starts. */
#include "common/file.h"
#include "common/json.h"
#include "desktop/keeper/keeper.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <sys/wait.h>

enum {
    POLL_MS = 10
};

typedef struct {
    pid_t pid;
    int fd;
    char state;
    pid_t parent;
} Process;

static void look_at(Process *process) {
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", (int)process->pid);
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    const char *fields = strrchr(text, ')') + 2;
    process->state = fields[0];
    process->parent = (pid_t)g_ascii_strtoll(fields + 2, NULL, 10);
}

static HD_WAITS void await_state(Process *process, char state) {
    for (look_at(process); process->state != state; look_at(process)) {
        hd_task_sleep_ms(POLL_MS);
    }
}

static HD_WAITS pid_t try_start(const char *const *argv, int inherited, GError **error) {
    hd_autofd int output = open("/dev/null", O_WRONLY | O_CLOEXEC);
    HdProcessSpec spec = {argv, &inherited, inherited >= 0, output, true, HD_CONFINE_FULLY};
    return hd_process_start(&spec, error);
}

static HD_WAITS Process start_sleeper(void) {
    Process process = {try_start(HD_STRINGS("sleep", "1000"), -1, NULL)};
    process.fd = hd_process_open(process.pid);
    await_state(&process, 'S');
    return process;
}

static HD_WAITS HdKeeperState extend_by_ms(int64_t duration_ms) {
    HdKeeperState state;
    assert_true(hd_keeper_extend(hd_keeper_now_us() + duration_ms * 1000, &state, NULL));
    return state;
}

static HD_WAITS void assert_end(Process *process, const char *words) {
    g_autofree char *how = hd_process_wait(process->fd, NULL);
    assert_non_null(strstr(how, words));
    hd_fd_close(&process->fd);
}

static HD_WAITS void starts_processes_and_tells_how_they_end(void *unused) {
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    hd_autofd int reader = ends[0], writer = ends[1];
    Process shell = {try_start(HD_STRINGS("sh", "-c", "echo $PPID >&3; exit 7"), writer, NULL)};
    char said[16] = "";
    assert_true(read(reader, said, sizeof said - 1) > 0);
    assert_int_not_equal(g_ascii_strtoll(said, NULL, 10), getpid());
    await_state(&shell, 'Z');
    shell.fd = hd_process_open(shell.pid);
    assert_end(&shell, "exited with status 7");

    GError *failure = NULL;
    assert_int_equal(try_start(HD_STRINGS("no-such-program"), -1, &failure), -1);
    assert_error(&failure, HD_ERROR_MACHINE_FAILED, "no-such-program");
}

static HD_WAITS void the_kernel_kills_a_late_keeper_and_its_processes(void *unused) {
    Process sleeper = start_sleeper();
    extend_by_ms(2000);
    kill(sleeper.parent, SIGSTOP);
    assert_end(&sleeper, "ended");

    GError *failure = NULL;
    assert_int_equal(try_start(HD_STRINGS("true"), -1, &failure), -1);
    assert_error(&failure, HD_ERROR_UNAVAILABLE, "lease has ended");
}

static HD_WAITS void stops_processes_from_the_end_of_a_lease_until_released(void *unused) {
    Process sleeper = start_sleeper();
    extend_by_ms(100);
    await_state(&sleeper, 'T');
    GError *failure = NULL;
    assert_false(hd_keeper_release(&failure));
    assert_error(&failure, HD_ERROR_CONFLICT, "the lease is over");

    assert_true(extend_by_ms(1000000).is_fenced);
    look_at(&sleeper);
    assert_int_equal(sleeper.state, 'T');
    assert_true(hd_keeper_release(NULL));
    await_state(&sleeper, 'S');
    assert_false(extend_by_ms(-1000).is_fenced);
    hd_process_kill(sleeper.fd);
    assert_end(&sleeper, "signal 9");
}

static HD_WAITS void tells_of_sigterm_and_keeps_its_processes(void *unused) {
    Process sleeper = start_sleeper();
    kill(sleeper.parent, SIGTERM);
    while (!extend_by_ms(1000000).is_leaving) {
        hd_task_sleep_ms(POLL_MS);
    }
    look_at(&sleeper);
    assert_int_equal(sleeper.state, 'S');
    kill(sleeper.parent, SIGKILL);
    assert_end(&sleeper, "");
}

static HD_WAITS void attach(void *home) {
    assert_true(hd_keeper_attach(home, true, NULL));
}

/* A process has one keeper and one lease, so each test is a process, which a failure aborts. */
static void run(void **state) {
    g_autofree char *home = g_dir_make_tmp("keeper-XXXXXX", NULL);
    pid_t child = fork();
    if (child == 0) {
        g_setenv("CMOCKA_TEST_ABORT", "1", TRUE);
        hd_task_run(attach, home);
        hd_task_run(*(HdTaskFunc *)*state, NULL);
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    hd_file_remove(home, NULL);
    assert_int_equal(status, 0);
}

#define ON_A_TASK(func)                                                                            \
    {                                                                                              \
#func, run, NULL, NULL, &(HdTaskFunc) {                                                    \
            func                                                                                   \
        }                                                                                          \
    }

int main(int argc, char **argv) {
    if (argc > 3) {
        return hd_keeper_run(argv[3], true, NULL) ? 0 : 1;
    }
    const struct CMUnitTest tests[] = {
        ON_A_TASK(starts_processes_and_tells_how_they_end),
        ON_A_TASK(the_kernel_kills_a_late_keeper_and_its_processes),
        ON_A_TASK(stops_processes_from_the_end_of_a_lease_until_released),
        ON_A_TASK(tells_of_sigterm_and_keeps_its_processes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

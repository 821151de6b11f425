#include "desktop/host/process.h"

#include "common/file.h"
#include "common/task.h"
#include "desktop/host/cgroup.h"
#include "desktop/keeper/keeper.h"

#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LAST_WORDS_BYTES = 800,
};

typedef struct {
    const HdProcessSpec *spec;
    pid_t parent;
    pid_t pid;
    GError **error;
    HdConfinePlan plan;
} Start;

/* Between fork and exec: system calls only. */
static void prepare_child(void *data) {
    const Start *start = data;
    setsid();
    if (!hd_confine_enter(&start->plan)) {
        _exit(126);
    }
    if (!start->spec->outlives_caller &&
        (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != start->parent)) {
        _exit(126);
    }
}

static void join_cgroup(void *data) {
    const Start *start = data;
    if (start->pid > 0 && start->spec->cgroup) {
        hd_cgroup_join(start->spec->cgroup, start->pid, NULL);
    }
}

static void spawn(void *data) {
    Start *start = data;
    const HdProcessSpec *spec = start->spec;
    g_autofree int *targets = g_new(int, spec->fd_count + 1);
    for (size_t i = 0; i < spec->fd_count; i++) {
        targets[i] = HD_PROCESS_FIRST_FD + (int)i;
    }
    hd_confine_plan(&start->plan, spec->confine, spec->argv[0], HD_PROCESS_FIRST_FD,
                    (int)spec->fd_count);
    start->plan.more_paths = spec->more_paths;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, start->plan.program);
    g_strv_builder_addv(builder, (const char **)spec->argv);
    g_auto(GStrv) file_and_argv = g_strv_builder_end(builder);
    const char *const environment[] = {"LC_ALL=C", spec->variable, NULL};
    g_autoptr(GError) failure = NULL;
    if (!g_spawn_async_with_pipes_and_fds(
            "/", (const char *const *)file_and_argv, environment,
            G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES,
            prepare_child, start, -1, spec->output_fd, spec->output_fd, spec->fds, targets,
            spec->fd_count, &start->pid, NULL, NULL, NULL, &failure)) {
        start->pid = -1;
        hd_error_set(start->error, HD_ERROR_MACHINE_FAILED, "%s; `hotdesk doctor` checks the host",
                     failure->message);
    }
    join_cgroup(start);
}

HD_WAITS pid_t hd_process_start(const HdProcessSpec *spec, GError **error) {
    Start start = {.spec = spec, .parent = getpid(), .error = error};
    if (spec->outlives_caller && hd_keeper_is_attached()) {
        start.pid = hd_keeper_start(spec, error);
        hd_task_offload(join_cgroup, &start);
    } else if (spec->outlives_caller) {
        hd_task_offload(spawn, &start);
    } else {
        spawn(&start); /* the death signal follows the thread that forked, and workers end */
    }
    return start.pid;
}

HD_WAITS int hd_process_start_watched(const HdProcessSpec *spec, const char *name, GError **error) {
    pid_t pid = hd_process_start(spec, error);
    return pid < 0 ? -1 : hd_process_open_child(pid, name, error);
}

int hd_process_open_child(pid_t pid, const char *name, GError **error) {
    int process_fd = hd_process_open(pid);
    if (process_fd < 0) {
        hd_error_set_errno(error, "cannot watch %s", name);
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
    }
    return process_fd;
}

typedef struct {
    struct stat log;
    pid_t pid;
} Search;

static void search_processes(void *data) {
    Search *search = data;
    g_auto(GStrv) names = hd_directory_list("/proc");
    for (char **name = names; *name && search->pid < 0; name++) {
        g_autofree char *path = g_build_filename("/proc", *name, "fd/2", NULL);
        struct stat output;
        if (g_ascii_isdigit(**name) && stat(path, &output) == 0 &&
            output.st_dev == search->log.st_dev && output.st_ino == search->log.st_ino) {
            search->pid = (pid_t)g_ascii_strtoll(*name, NULL, 10);
        }
    }
}

HD_WAITS pid_t hd_process_find(const char *log_path) {
    Search search = {.pid = -1};
    if (stat(log_path, &search.log) == 0) {
        hd_task_offload(search_processes, &search);
    }
    return search.pid;
}

GStrv hd_process_list_open_files(pid_t pid) {
    g_autofree char *directory = g_strdup_printf("/proc/%d/fd", (int)pid);
    g_auto(GStrv) fds = hd_directory_list(directory);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (char **fd = fds; *fd; fd++) {
        g_autofree char *link = g_build_filename(directory, *fd, NULL);
        g_autofree char *path = g_file_read_link(link, NULL);
        g_strv_builder_add(paths, path ? path : "");
    }
    return g_strv_builder_end(paths);
}

int hd_process_open(pid_t pid) {
    return pidfd_open(pid, 0);
}

void hd_process_kill(int process_fd) {
    pidfd_send_signal(process_fd, SIGKILL, NULL, 0);
}

HD_WAITS char *hd_process_wait(int process_fd, int *exit_status) {
    hd_task_wait_fd(process_fd, G_IO_IN, HD_NO_DEADLINE);
    siginfo_t end = {0};
    bool is_known =
        (waitid(P_PIDFD, (id_t)process_fd, &end, WEXITED | WNOHANG) == 0 && end.si_pid) ||
        hd_keeper_ask_end(process_fd, &end);
    if (exit_status) {
        *exit_status = is_known && end.si_code == CLD_EXITED ? end.si_status : -1;
    }
    if (!is_known) {
        return g_strdup("ended");
    }
    if (end.si_code == CLD_EXITED) {
        return g_strdup_printf("exited with status %d", end.si_status);
    }
    return g_strdup_printf("was killed by signal %d (%s)", end.si_status,
                           g_strsignal(end.si_status));
}

char *hd_process_last_words(int log_fd) {
    char tail[LAST_WORDS_BYTES];
    off_t start = MAX(lseek(log_fd, 0, SEEK_END) - (off_t)sizeof tail, 0);
    ssize_t count = pread(log_fd, tail, sizeof tail, start);
    return g_strstrip(g_utf8_make_valid(tail, MAX(count, 0)));
}

HD_WAITS int hd_process_run_for_status(const char *const *argv, const int *fds, size_t fd_count,
                                       GError **error) {
    hd_autofd int log = memfd_create("output", MFD_CLOEXEC);
    if (log < 0) {
        hd_error_set_errno(error, "cannot run %s", argv[0]);
        return -1;
    }
    HdProcessSpec spec = {argv, fds, fd_count, log, .confine = HD_CONFINE_FULLY};
    hd_autofd int process = hd_process_start_watched(&spec, argv[0], error);
    if (process < 0) {
        return -1;
    }
    int status = -1;
    g_autofree char *how = hd_process_wait(process, &status);
    g_autofree char *words = hd_process_last_words(log);
    if (status != 0) {
        hd_error_set(error, HD_ERROR_INTERNAL, "%s %s: %s", argv[0], how, words);
    }
    return status;
}

HD_WAITS bool hd_process_run(const char *const *argv, const int *fds, size_t fd_count,
                             GError **error) {
    return hd_process_run_for_status(argv, fds, fd_count, error) == 0;
}

/* The keeper's side. */
#include "desktop/keeper/keeper.h"

#include "common/file.h"
#include "desktop/host/socket.h"
#include "desktop/keeper/fence.h"
#include "desktop/keeper/wire.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    MAX_CONNECTIONS = 16,
    /* An ended process keeps its id for this long, so that the service can still open it and ask
     * how it ended. */
    REAP_AFTER_MS = HD_KEEPER_PATIENCE_MS,
};

typedef struct {
    HdFence fence;
    unsigned connections;
    bool was_reached;
    bool ends_when_idle;
    bool is_leaving;
    HdCondition changed;
} Keeper;

/* A connection or a process. */
typedef struct {
    Keeper *keeper;
    int fd;
} Watched;

static Watched *watched_new(Keeper *keeper, int fd) {
    return g_memdup2(&(Watched){keeper, fd}, sizeof(Watched));
}

static HD_WAITS void watch_process(void *data) {
    g_autofree Watched *process = data;
    hd_autofd int fd = process->fd;
    hd_task_wait_fd(fd, G_IO_IN, HD_NO_DEADLINE);
    g_hash_table_remove(process->keeper->fence.processes, GINT_TO_POINTER(fd));
    hd_condition_notify(&process->keeper->changed);
    hd_task_sleep_ms(REAP_AFTER_MS);
    g_free(hd_process_wait(fd, NULL));
}

static GStrv list_from_json(const json_t *list) {
    g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
    for (size_t i = 0; json_is_string(json_array_get(list, i)); i++) {
        g_strv_builder_add(strings, json_string_value(json_array_get(list, i)));
    }
    return g_strv_builder_end(strings);
}

/* Starting a process that dies with its parent does not wait, so the fence cannot close between
 * its check and the process's entry in it. */
static HD_WAITS json_t *start(Keeper *keeper, const json_t *request, const HdKeeperFds *fds,
                              int *process_fd, GError **error) {
    g_auto(GStrv) argv = list_from_json(json_object_get(request, "argv"));
    g_auto(GStrv) paths = list_from_json(json_object_get(request, "paths"));
    if (!argv[0] || fds->count == 0) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST, "a start needs a program and its output");
        return NULL;
    }
    if (hd_fence_check(&keeper->fence)) {
        hd_error_set(error, HD_ERROR_UNAVAILABLE,
                     "this worker's lease has ended, so it starts no machine");
        return NULL;
    }
    bool confines = !json_is_false(json_object_get(request, "confine"));
    HdProcessSpec spec = {(const char *const *)argv,
                          fds->list + 1,
                          fds->count - 1,
                          fds->list[0],
                          .confine = confines ? HD_CONFINE_FULLY : HD_CONFINE_NOTHING,
                          .variable = json_string_value(json_object_get(request, "variable")),
                          .more_paths = (const char *const *)paths};
    pid_t pid = hd_process_start(&spec, error);
    if (pid < 0 || (*process_fd = hd_process_open_child(pid, argv[0], error)) < 0) {
        return NULL;
    }
    g_hash_table_add(keeper->fence.processes, GINT_TO_POINTER(*process_fd));
    hd_task_start(watch_process, watched_new(keeper, *process_fd));
    return json_pack("{s:i}", "pid", (int)pid);
}

static json_t *describe_end(const HdKeeperFds *fds, GError **error) {
    siginfo_t end = {0};
    if (fds->count == 0 ||
        waitid(P_PIDFD, (id_t)fds->list[0], &end, WEXITED | WNOHANG | WNOWAIT) < 0 || !end.si_pid) {
        hd_error_set(error, HD_ERROR_NOT_FOUND, "no such process has just ended");
        return NULL;
    }
    return json_pack("{s:i, s:i}", "code", end.si_code, "status", end.si_status);
}

static HD_WAITS json_t *answer(Keeper *keeper, const json_t *request, const HdKeeperFds *fds,
                               int *started_fd, GError **error) {
    const char *what = json_string_value(json_object_get(request, "do"));
    if (g_strcmp0(what, "start") == 0) {
        return start(keeper, request, fds, started_fd, error);
    }
    if (g_strcmp0(what, "end") == 0) {
        return describe_end(fds, error);
    }
    if (g_strcmp0(what, "extend") == 0) {
        hd_fence_extend(&keeper->fence, json_integer_value(json_object_get(request, "until_us")));
        return json_pack("{s:b, s:b}", "fenced", keeper->fence.is_closed, "leaving",
                         keeper->is_leaving);
    }
    if (g_strcmp0(what, "release") == 0) {
        return hd_fence_open(&keeper->fence, error) ? json_object() : NULL;
    }
    hd_error_set(error, HD_ERROR_UNSUPPORTED,
                 "`hotdesk machines` is version " HD_VERSION ", which lacks that request");
    return NULL;
}

static HD_WAITS bool serve_request(Keeper *keeper, int socket) {
    g_auto(HdKeeperFds) fds = {0};
    g_autoptr(json_t) request = hd_keeper_receive(socket, HD_NO_DEADLINE, &fds);
    if (!request) {
        return false;
    }
    g_autoptr(GError) failure = NULL;
    int started_fd = -1;
    g_autoptr(json_t) reply = answer(keeper, request, &fds, &started_fd, &failure);
    hd_keeper_fds_clear(&fds);
    if (!reply) {
        reply = json_pack("{s:o}", "error", hd_json_error(failure));
    }
    bool was_sent = hd_keeper_send(socket, reply, NULL);
    if (!was_sent && started_fd >= 0) {
        hd_process_kill(started_fd); /* nobody knows of it */
    }
    return was_sent;
}

static HD_WAITS void serve_connection(void *data) {
    g_autofree Watched *connection = data;
    hd_autofd int socket = connection->fd;
    while (serve_request(connection->keeper, socket)) {
    }
    connection->keeper->connections--;
    hd_condition_notify(&connection->keeper->changed);
}

static gboolean on_connection(int listener, GIOCondition condition, void *data) {
    Keeper *keeper = data;
    hd_autofd int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket >= 0 && keeper->connections < MAX_CONNECTIONS) {
        keeper->connections++;
        keeper->was_reached = true;
        hd_task_start(serve_connection, watched_new(keeper, g_steal_fd(&socket)));
    }
    return G_SOURCE_CONTINUE;
}

static gboolean on_signal(void *data) {
    Keeper *keeper = data;
    g_message("asked to end; waiting for the service and its machines to end first");
    keeper->is_leaving = true;
    hd_condition_notify(&keeper->changed);
    return G_SOURCE_CONTINUE;
}

static HD_WAITS void await_end(void *data) {
    Keeper *keeper = data;
    int64_t deadline_us = hd_deadline_after_ms(HD_KEEPER_PATIENCE_MS);
    while (!keeper->was_reached && !keeper->is_leaving &&
           hd_condition_wait(&keeper->changed, deadline_us)) {
    }
    while (keeper->connections > 0 || g_hash_table_size(keeper->fence.processes) > 0 ||
           !(keeper->ends_when_idle || keeper->is_leaving)) {
        hd_condition_wait(&keeper->changed, HD_NO_DEADLINE);
    }
}

/* The lock is held until the process ends. Its holder may replace a dead keeper's socket. */
static int listen_alone(const char *home, GError **error) {
    g_autofree char *directory = g_build_filename(home, HD_KEEPER_DIRECTORY, NULL);
    g_autofree char *socket_path = g_build_filename(directory, HD_KEEPER_SOCKET, NULL);
    int lock = hd_directory_make(directory, error) ? hd_file_open(directory, O_RDONLY, error) : -1;
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) < 0) {
        hd_error_set(error, HD_ERROR_CONFLICT, "another `hotdesk machines` has the home %s", home);
        return -1;
    }
    return lock >= 0 && hd_file_remove(socket_path, error)
               ? hd_socket_listen_packets(directory, HD_KEEPER_SOCKET, error)
               : -1;
}

/* Tasks that still wait point into the keeper, so it is left for the process's end to free. */
bool hd_keeper_run(const char *home, bool ends_when_idle, GError **error) {
    static Keeper keeper;
    keeper.ends_when_idle = ends_when_idle;
    umask(0077);
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = MAX(descriptors.rlim_cur, MIN(descriptors.rlim_max, 1 << 16));
    setrlimit(RLIMIT_NOFILE, &descriptors);
    g_unix_signal_add(SIGTERM, on_signal, &keeper);
    g_unix_signal_add(SIGINT, on_signal, &keeper);
    hd_autofd int listener = listen_alone(home, error);
    if (listener < 0 || !hd_fence_init(&keeper.fence, error)) {
        return false;
    }
    g_unix_fd_add(listener, G_IO_IN, on_connection, &keeper);
    g_message("keeping the machines of %s", home);
    hd_task_run(await_end, &keeper);
    return true;
}

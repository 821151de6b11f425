/* The service's side. */
#include "desktop/keeper/keeper.h"

#include "common/file.h"
#include "desktop/host/socket.h"
#include "desktop/keeper/wire.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum {
    CONNECT_POLL_MS = 20,
    ATTACH_PATIENCE_MS = 120000,
};

typedef struct {
    int fd;
    HdLock lock;
} Link;

/* Of the whole process, as its children are. The lease has a link of its own, so that it never
 * waits behind a crowd of starts. */
static struct {
    char *home;
    bool starts_one;
    int64_t until_us;
    Link lease;
    Link processes;
} keeper = {.lease.fd = -1, .processes.fd = -1};

static void leave_session(void *unused) {
    setsid();
}

static void reap(GPid pid, int status, void *unused) {
}

/* It stays our child, since Yama may let us read only the memory of our descendants. */
static bool start_keeper(const char *directory, GError **error) {
    g_autofree char *log_path = g_build_filename(directory, "log", NULL);
    hd_autofd int log = hd_directory_make(directory, error)
                            ? hd_file_open(log_path, O_WRONLY | O_CREAT | O_APPEND, error)
                            : -1;
    const char *const *argv = HD_STRINGS("/proc/self/exe", "hotdesk", "machines", "--home",
                                         keeper.home, "--end-when-idle");
    GPid pid = 0;
    if (log < 0 || !g_spawn_async_with_fds("/", (GStrv)argv, NULL,
                                           G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_DO_NOT_REAP_CHILD,
                                           leave_session, NULL, &pid, -1, log, log, error)) {
        return false;
    }
    g_child_watch_add(pid, reap, NULL);
    return true;
}

static HD_WAITS json_t *exchange(Link *link, const json_t *request, const HdKeeperFds *fds,
                                 GError **error) {
    g_autoptr(json_t) reply =
        hd_keeper_send(link->fd, request, fds)
            ? hd_keeper_receive(link->fd, hd_deadline_after_ms(HD_KEEPER_PATIENCE_MS), NULL)
            : NULL;
    if (!reply) {
        hd_fd_close(&link->fd);
        hd_error_set(error, HD_ERROR_UNAVAILABLE, "`hotdesk machines` did not answer");
    } else if (json_object_get(reply, "error")) {
        hd_json_to_error(json_object_get(reply, "error"), error);
        return NULL;
    }
    return g_steal_pointer(&reply);
}

static json_t *new_extension(void) {
    return json_pack("{s:s, s:I}", "do", "extend", "until_us", (json_int_t)keeper.until_us);
}

/* A keeper says nothing unasked, so a link that can be read has ended. */
static bool is_open(const Link *link) {
    return link->fd >= 0 && poll(&(struct pollfd){link->fd, POLLIN}, 1, 0) == 0;
}

/* A new keeper learns of the lease before it is asked to start anything. */
static HD_WAITS bool open_link(Link *link, int64_t patience_ms, GError **error) {
    g_autofree char *directory = g_build_filename(keeper.home, HD_KEEPER_DIRECTORY, NULL);
    int64_t deadline_us = hd_deadline_after_ms(patience_ms);
    hd_fd_close(&link->fd);
    for (bool is_first = true;; is_first = false) {
        link->fd = hd_socket_connect_packets(directory, HD_KEEPER_SOCKET, NULL);
        g_autoptr(json_t) request = new_extension();
        g_autoptr(json_t) reply = link->fd >= 0 ? exchange(link, request, NULL, NULL) : NULL;
        if (reply) {
            return true;
        }
        hd_fd_close(&link->fd);
        if (is_first && keeper.starts_one && !start_keeper(directory, error)) {
            return false;
        }
        if (g_get_monotonic_time() >= deadline_us) {
            return hd_fail(error, HD_ERROR_UNAVAILABLE, "`hotdesk machines` does not run on %s",
                           keeper.home);
        }
        hd_task_sleep_ms(CONNECT_POLL_MS);
    }
}

/* Takes `request`. */
static HD_WAITS json_t *ask(Link *link, json_t *request, const HdKeeperFds *fds, GError **error) {
    g_autoptr(json_t) owned = request;
    g_autoptr(HdLock) held = hd_lock_acquire(&link->lock);
    return is_open(link) || open_link(link, HD_KEEPER_PATIENCE_MS, error)
               ? exchange(link, owned, fds, error)
               : NULL;
}

HD_WAITS bool hd_keeper_attach(const char *home, bool starts_one, GError **error) {
    keeper.home = g_strdup(home);
    keeper.starts_one = starts_one;
    g_autoptr(HdLock) held = hd_lock_acquire(&keeper.lease.lock);
    return open_link(&keeper.lease, ATTACH_PATIENCE_MS, error);
}

bool hd_keeper_is_attached(void) {
    return keeper.home != NULL;
}

HD_WAITS bool hd_keeper_extend(int64_t until_us, HdKeeperState *state, GError **error) {
    keeper.until_us = MAX(keeper.until_us, until_us);
    g_autoptr(json_t) reply = ask(&keeper.lease, new_extension(), NULL, error);
    *state = (HdKeeperState){json_is_true(json_object_get(reply, "fenced")),
                             json_is_true(json_object_get(reply, "leaving"))};
    return reply != NULL;
}

HD_WAITS bool hd_keeper_release(GError **error) {
    g_autoptr(json_t) reply = ask(&keeper.lease, json_pack("{s:s}", "do", "release"), NULL, error);
    return reply != NULL;
}

static json_t *list_to_json(const char *const *strings) {
    json_t *list = json_array();
    for (; strings && *strings; strings++) {
        json_array_append_new(list, hd_json_text(*strings, -1));
    }
    return list;
}

HD_WAITS pid_t hd_keeper_start(const HdProcessSpec *spec, GError **error) {
    g_assert(spec->fd_count < HD_KEEPER_MAX_FDS);
    HdKeeperFds fds = {{spec->output_fd}, 1};
    for (size_t i = 0; i < spec->fd_count; i++) {
        fds.list[fds.count++] = spec->fds[i];
    }
    json_t *request =
        json_pack("{s:s, s:o, s:b, s:s*, s:o}", "do", "start", "argv", list_to_json(spec->argv),
                  "confine", spec->confine == HD_CONFINE_FULLY, "variable", spec->variable, "paths",
                  list_to_json(spec->more_paths));
    g_autoptr(json_t) reply = ask(&keeper.processes, request, &fds, error);
    return reply ? (pid_t)json_integer_value(json_object_get(reply, "pid")) : -1;
}

/* If the process died with its keeper, there is nobody to ask. */
HD_WAITS bool hd_keeper_ask_end(int process_fd, siginfo_t *end) {
    g_autoptr(HdLock) held = hd_lock_acquire(&keeper.processes.lock);
    g_autoptr(json_t) request = json_pack("{s:s}", "do", "end");
    g_autoptr(json_t) reply =
        is_open(&keeper.processes)
            ? exchange(&keeper.processes, request, &(HdKeeperFds){{process_fd}, 1}, NULL)
            : NULL;
    return json_unpack(reply, "{s:i, s:i}", "code", &end->si_code, "status", &end->si_status) == 0;
}

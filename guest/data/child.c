#include "guest/data/child.h"

#include "guest/data/account.h"
#include "guest/data/launch.h"

#include <glib-unix.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#define END_OF_FILE_KEY '\4'

static GHashTable *running; /* HdChild by pid */

static void finish(HdChild *child, int status) {
    child->is_running = false;
    child->exit_code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    g_clear_handle_id(&child->timer, g_source_remove);
    hd_output_finish(&child->outputs[0]);
    hd_output_finish(&child->outputs[1]);
    hd_input_close(&child->input);
    child->outputs[0].on_output(child->outputs[0].data);
}

static gboolean reap(int fd, GIOCondition condition, void *data) {
    struct signalfd_siginfo received;
    int status = 0;
    bool was_signalled = read(fd, &received, sizeof received) > 0;
    for (pid_t pid; was_signalled && (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        void *child = NULL;
        if (g_hash_table_steal_extended(running, GINT_TO_POINTER(pid), NULL, &child)) {
            finish(child, status);
        }
    }
    return G_SOURCE_CONTINUE;
}

void hd_children_watch(void) {
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    running = g_hash_table_new(NULL, NULL);
    g_unix_fd_add(signalfd(-1, &watched, SFD_NONBLOCK | SFD_CLOEXEC), G_IO_IN, reap, NULL);
}

/* A shell on a terminal gives each job a process group of its own. */
static void signal_other_jobs(pid_t session, int number) {
    g_autoptr(GDir) all = g_dir_open("/proc", 0, NULL);
    for (const char *name; all && (name = g_dir_read_name(all));) {
        pid_t pid = (pid_t)strtol(name, NULL, 10);
        if (pid > 0 && getsid(pid) == session && getpgid(pid) != session) {
            kill(pid, number);
        }
    }
}

void hd_child_signal(const HdChild *child, int number) {
    /* Once its group is empty, its number may be given to a stranger. */
    bool is_reused = !child->is_running && getpgid(child->pid) >= 0;
    HdAccount former = {0};
    if (is_reused || (child->is_root && !hd_account_raise(&former, NULL))) {
        return;
    }
    kill(-child->pid, number);
    if (child->has_terminal) {
        signal_other_jobs(child->pid, number);
    }
    if (child->is_root) {
        hd_account_lower(former);
    }
}

static gboolean on_timeout(void *data) {
    HdChild *child = data;
    child->timer = 0;
    child->timed_out = true;
    hd_child_signal(child, SIGKILL);
    return G_SOURCE_REMOVE;
}

bool hd_child_start(HdChild *child, const json_t *request, size_t head_bytes,
                    void (*on_change)(void *data), void *data, GError **error) {
    int64_t timeout_ms = 0;
    HdLaunched launched;
    if ((json_object_get(request, "timeout_ms") &&
         !hd_request_integer(request, "timeout_ms", 1, INT32_MAX, &timeout_ms, error)) ||
        !hd_launch(request, &launched, error)) {
        return false;
    }
    *child = (HdChild){
        .pid = launched.pid,
        .is_root = json_is_true(json_object_get(request, "root")),
        .has_terminal = json_object_get(request, "terminal") != NULL,
        .is_running = true,
        .timer = timeout_ms ? g_timeout_add(timeout_ms, on_timeout, child) : 0,
        .input = {launched.fds[0]},
    };
    for (int i = 0; i < 2; i++) {
        child->outputs[i] = (HdOutput){launched.fds[i + 1], head_bytes, on_change, data};
        hd_output_start(&child->outputs[i]);
    }
    g_hash_table_insert(running, GINT_TO_POINTER(child->pid), child);
    return true;
}

/* A terminal cannot be closed in one direction, so it gets Ctrl+D. */
bool hd_child_write(HdChild *child, const json_t *request, bool closes, GError **error) {
    const char *encoded = json_string_value(json_object_get(request, "input"));
    size_t size = 0;
    g_autofree guchar *bytes = g_base64_decode(encoded ? encoded : "", &size);
    if (closes && child->has_terminal && child->is_running) {
        bytes = g_realloc(bytes, size + 1);
        bytes[size++] = END_OF_FILE_KEY;
    }
    return hd_input_add(&child->input, bytes, size, closes && !child->has_terminal, error);
}

void hd_child_clear(HdChild *child) {
    g_string_free(child->outputs[0].kept, TRUE);
    g_string_free(child->outputs[1].kept, TRUE);
}

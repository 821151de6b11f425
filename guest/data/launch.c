#include "guest/data/launch.h"

#include "guest/data/account.h"
#include "guest/data/reply.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <unistd.h>

#define STREAMS 3
#define MAX_DESCRIPTION_CHARACTERS 200
#define ROOT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

static const char *text_at(const json_t *request, const char *name) {
    return json_string_value(json_object_get(request, name));
}

static GStrv list_words(const json_t *request) {
    if (text_at(request, "command")) {
        return g_strdupv((char *[]){"/bin/sh", "-c", (char *)text_at(request, "command"), NULL});
    }
    const json_t *words = json_object_get(request, "argv");
    GStrv argv = g_new0(char *, json_array_size(words) + 1);
    for (size_t i = 0; json_is_string(json_array_get(words, i)); i++) {
        argv[i] = g_strdup(json_string_value(json_array_get(words, i)));
    }
    return argv;
}

json_t *hd_launch_describe(const json_t *request) {
    g_auto(GStrv) argv = list_words(request);
    g_autofree char *line = g_strjoinv(" ", text_at(request, "command") ? argv + 2 : argv);
    long length = MIN(g_utf8_strlen(line, -1), MAX_DESCRIPTION_CHARACTERS);
    return json_stringn(line, g_utf8_offset_to_pointer(line, length) - line);
}

static GStrv list_variables(const json_t *request) {
    GStrv list = g_get_environ();
    if (json_is_true(json_object_get(request, "root"))) {
        list = g_environ_setenv(list, "PATH", ROOT_PATH, true);
        list = g_environ_setenv(list, "HOME", "/root", true);
        list = g_environ_setenv(list, "USER", "root", true);
        list = g_environ_setenv(list, "LOGNAME", "root", true);
        list = g_environ_unsetenv(list, "XDG_RUNTIME_DIR");
        list = g_environ_unsetenv(list, "DBUS_SESSION_BUS_ADDRESS");
    }
    if (json_object_get(request, "terminal")) {
        list = g_environ_setenv(list, "TERM", "xterm-256color", true);
    }
    const char *name;
    const json_t *value;
    json_object_foreach (json_object_get(request, "env"), name, value) {
        if (json_is_string(value) && !strchr(name, '=')) {
            list = g_environ_setenv(list, name, json_string_value(value), true);
        }
    }
    return list;
}

bool hd_terminal_resize(int fd, const json_t *size, GError **error) {
    int64_t rows = 0, columns = 0;
    return hd_request_integer(size, "rows", 1, UINT16_MAX, &rows, error) &&
           hd_request_integer(size, "columns", 1, UINT16_MAX, &columns, error) &&
           (ioctl(fd, TIOCSWINSZ, &(struct winsize){rows, columns}) == 0 ||
            hd_refuse(error, HD_REFUSAL_CONFLICT, "the process has no terminal"));
}

/* The child opens the terminal itself, and so makes it its session's. */
static bool connect_terminal(const json_t *size, int ours[STREAMS],
                             posix_spawn_file_actions_t *actions, GError **error) {
    ours[0] = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    ours[1] = fcntl(ours[0], F_DUPFD_CLOEXEC, 0);
    if (ours[1] < 0 || unlockpt(ours[0]) != 0) {
        return hd_fail(error, "cannot make a terminal: %s", g_strerror(errno));
    }
    posix_spawn_file_actions_addopen(actions, STDIN_FILENO, ptsname(ours[0]), O_RDWR, 0);
    posix_spawn_file_actions_adddup2(actions, STDIN_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(actions, STDIN_FILENO, STDERR_FILENO);
    return hd_terminal_resize(ours[0], size, error);
}

/* Only a process that has a name can be given input later. */
static bool connect_pipes(const json_t *request, int ours[STREAMS], int theirs[STREAMS],
                          posix_spawn_file_actions_t *actions, GError **error) {
    bool has_input = text_at(request, "input") || text_at(request, "process");
    bool has_output = !json_is_true(json_object_get(request, "background"));
    for (int i = 0; i < STREAMS; i++) {
        bool is_input = i == STDIN_FILENO;
        int ends[2];
        if (is_input ? !has_input : !has_output) {
            posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDWR, 0);
        } else if (pipe2(ends, O_CLOEXEC) == 0) {
            ours[i] = ends[is_input];
            theirs[i] = ends[!is_input];
            fcntl(ours[i], F_SETFL, O_NONBLOCK);
            posix_spawn_file_actions_adddup2(actions, theirs[i], i);
        } else {
            return hd_fail(error, "cannot make a pipe: %s", g_strerror(errno));
        }
    }
    return true;
}

static bool spawn(const json_t *request, const posix_spawn_file_actions_t *actions, pid_t *pid,
                  GError **error) {
    g_auto(GStrv) argv = list_words(request);
    if (!argv[0]) {
        return hd_fail(error, "argv must list a program and its arguments");
    }
    /* Unlike sigfillset, this covers the two signals that glibc would leave ignored. */
    sigset_t all, none;
    memset(&all, 0xff, sizeof all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

    /* The program is looked for on the PATH in `environ`, which must be the command's. */
    g_auto(GStrv) variables = list_variables(request);
    char **own_variables = environ;
    environ = variables;
    bool is_fixed = json_is_true(json_object_get(request, "fixed_addresses"));
    personality(is_fixed ? PER_LINUX | ADDR_NO_RANDOMIZE : PER_LINUX); /* for the child */
    int code = posix_spawnp(pid, argv[0], actions, &attributes, argv, variables);
    environ = own_variables;
    posix_spawnattr_destroy(&attributes);
    return code == 0 || hd_fail(error, "cannot run %.300s: %s", argv[0], g_strerror(code));
}

/* Checked beforehand, since spawning would blame the program. */
static bool choose_directory(const char *cwd, posix_spawn_file_actions_t *actions, GError **error) {
    g_autofree char *inside = g_strconcat(cwd, "/.", NULL);
    posix_spawn_file_actions_addchdir_np(actions, cwd);
    return access(inside, X_OK) == 0 || hd_refuse_path(error, "change to the directory", cwd);
}

static void close_all(const int fds[STREAMS]) {
    for (int i = 0; i < STREAMS; i++) {
        if (fds[i] >= 0) {
            close(fds[i]);
        }
    }
}

/* Root's streams are made as root too, so that the user cannot open them. */
bool hd_launch(const json_t *request, HdLaunched *launched, GError **error) {
    bool as_root = json_is_true(json_object_get(request, "root"));
    HdAccount former = {0};
    if (as_root && !hd_account_raise(&former, error)) {
        return false;
    }
    *launched = (HdLaunched){.fds = {-1, -1, -1}};
    int theirs[STREAMS] = {-1, -1, -1};
    const json_t *terminal = json_object_get(request, "terminal");
    const char *cwd = text_at(request, "cwd");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    bool ok = (!cwd || choose_directory(cwd, &actions, error)) &&
              (terminal ? connect_terminal(terminal, launched->fds, &actions, error)
                        : connect_pipes(request, launched->fds, theirs, &actions, error));
    posix_spawn_file_actions_addclosefrom_np(&actions, STREAMS);
    ok = ok && spawn(request, &actions, &launched->pid, error);
    posix_spawn_file_actions_destroy(&actions);
    if (as_root) {
        hd_account_lower(former);
    }
    close_all(theirs);
    if (!ok) {
        close_all(launched->fds);
    }
    return ok;
}

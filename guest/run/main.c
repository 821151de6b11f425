/* hotdesk-run: runs one command with a time-out and an output limit, or detaches it.
 * docs/internals/guest-protocol.md describes its arguments and output. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MAX_OUTPUT_BYTES (64L << 20)
#define MAX_NAME_BYTES 256

typedef struct {
    int fd; /* -1 once it has ended */
    char *kept;
    size_t kept_bytes;
    size_t max_bytes;
    bool truncated;
} Stream;

typedef struct {
    pid_t pid;
    Stream streams[2];
    int status;
    bool timed_out;
} Command;

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Prints text as part of a JSON string. What is not UTF-8 becomes a question mark. */
static void print_escaped(const char *text) {
    const unsigned char *at = (const unsigned char *)text;
    const unsigned char *end = at + strnlen(text, MAX_NAME_BYTES);
    while (at < end) {
        if (*at < 0x80) {
            printf(*at < ' ' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
            at++;
            continue;
        }
        static const unsigned smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
        int length = *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : 2;
        unsigned code = *at & (0xffU >> length);
        int seen = 1;
        for (; seen < length && (at[seen] & 0xc0) == 0x80; seen++) {
            code = code << 6 | (at[seen] & 0x3f);
        }
        if (*at >= 0xc0 && seen == length && code >= smallest[length] && code <= 0x10ffff &&
            (code < 0xd800 || code > 0xdfff)) {
            fwrite(at, 1, length, stdout);
        } else {
            putchar('?');
        }
        at += seen;
    }
}

static int cannot_run(const char *name, int code) {
    fputs("{\"error\":\"cannot run ", stdout);
    print_escaped(name);
    printf(": %s\"}\n", strerror(code));
    return EXIT_FAILURE;
}

/* Starts `argv` in a session of its own. Returns 0 or an errno value. */
static int spawn(char **argv, int stdout_fd, int stderr_fd, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, stdout_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, stderr_fd, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    /* Unlike sigfillset, this covers the two signals that glibc would leave ignored. */
    sigset_t all;
    memset(&all, 0xff, sizeof all);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

    int code = posix_spawnp(pid, argv[0], &actions, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

/* Reads once, and returns how many bytes came. */
static size_t stream_read(Stream *stream) {
    char discarded[65536];
    size_t room = stream->max_bytes - stream->kept_bytes;
    ssize_t count = room > 0 ? read(stream->fd, stream->kept + stream->kept_bytes, room)
                             : read(stream->fd, discarded, sizeof discarded);
    if (count <= 0) {
        close(stream->fd);
        stream->fd = -1;
        return 0;
    }
    if (room > 0) {
        stream->kept_bytes += count;
    } else {
        stream->truncated = true;
    }
    return count;
}

/* Reads what the pipe holds now, and no more: a background child may write for ever. */
static void stream_read_waiting(Stream *stream) {
    int waiting_bytes = 0;
    ioctl(stream->fd, FIONREAD, &waiting_bytes);
    while (waiting_bytes > 0 && stream->fd >= 0) {
        waiting_bytes -= (int)stream_read(stream);
    }
    struct pollfd state = {stream->fd, POLLIN};
    if (poll(&state, 1, 0) == 1 && state.revents == POLLHUP) {
        close(stream->fd);
        stream->fd = -1;
    }
}

/* Waits for output or a signal, and takes the output. True if `signal_fd` is readable. */
static bool pump(Stream streams[2], int signal_fd, int timeout_ms) {
    struct pollfd fds[] = {{streams[0].fd, POLLIN}, {streams[1].fd, POLLIN}, {signal_fd, POLLIN}};
    poll(fds, 3, timeout_ms);
    for (int i = 0; i < 2; i++) {
        if (fds[i].revents) {
            stream_read(&streams[i]);
        }
    }
    return fds[2].revents != 0;
}

static void supervise(Command *command, int signal_fd, int64_t deadline_ms) {
    bool killed = false;
    for (;;) {
        int64_t left_ms = deadline_ms - now_ms();
        struct signalfd_siginfo received = {0};
        if (pump(command->streams, signal_fd,
                 killed        ? -1
                 : left_ms > 0 ? (int)left_ms
                               : 0) &&
            read(signal_fd, &received, sizeof received) < 0) {
            continue;
        }
        if (waitpid(command->pid, &command->status, WNOHANG) != 0) {
            return;
        }
        if (!killed && (left_ms <= 0 || received.ssi_signo == SIGTERM)) {
            command->timed_out = left_ms <= 0;
            kill(-command->pid, SIGKILL);
            killed = true;
        }
    }
}

/* Leaves a process behind to empty the pipes, so that those who hold them get no SIGPIPE. */
static void leave_reader(Stream streams[2]) {
    if ((streams[0].fd < 0 && streams[1].fd < 0) || fork() != 0) {
        return;
    }
    setsid();
    close_range(STDIN_FILENO, STDERR_FILENO, 0);
    for (int i = 0; i < 2; i++) {
        free(streams[i].kept);
        streams[i] = (Stream){.fd = streams[i].fd};
    }
    while (streams[0].fd >= 0 || streams[1].fd >= 0) {
        pump(streams, -1, -1);
    }
    _exit(EXIT_SUCCESS);
}

static void report(const Command *command) {
    const Stream *streams = command->streams;
    int status = command->status;
    printf("{\"exit_code\":%d,\"timed_out\":%s,\"truncated\":%s}\n",
           WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
           command->timed_out ? "true" : "false",
           streams[0].truncated || streams[1].truncated ? "true" : "false");
    fwrite(streams[0].kept, 1, streams[0].kept_bytes, stdout);
    fflush(stdout);
    fwrite(streams[1].kept, 1, streams[1].kept_bytes, stderr);
}

static int run(char **argv, long timeout_ms, long max_bytes) {
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGTERM);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    int signal_fd = signalfd(-1, &watched, 0);
    if (signal_fd < 0) {
        return cannot_run(argv[0], errno);
    }

    Command command = {0};
    int pipes[2][2];
    for (int i = 0; i < 2; i++) {
        char *kept = malloc(max_bytes + 1);
        if (!kept || pipe(pipes[i]) != 0) {
            return cannot_run(argv[0], errno);
        }
        command.streams[i] = (Stream){.fd = pipes[i][0], .kept = kept, .max_bytes = max_bytes};
    }
    int code = spawn(argv, pipes[0][1], pipes[1][1], &command.pid);
    if (code != 0) {
        return cannot_run(argv[0], code);
    }
    close(pipes[0][1]);
    close(pipes[1][1]);

    supervise(&command, signal_fd, now_ms() + timeout_ms);
    sigprocmask(SIG_UNBLOCK, &watched, NULL);
    stream_read_waiting(&command.streams[0]);
    stream_read_waiting(&command.streams[1]);
    leave_reader(command.streams);
    report(&command);
    return EXIT_SUCCESS;
}

static int run_in_background(char **argv) {
    pid_t pid = 0;
    int null_fd = open("/dev/null", O_WRONLY);
    int code = null_fd < 0 ? errno : spawn(argv, null_fd, null_fd, &pid);
    if (code != 0) {
        return cannot_run(argv[0], code);
    }
    printf("{\"pid\":%d}\n", pid);
    return EXIT_SUCCESS;
}

static bool parse_number(const char *text, long min, long max, long *number) {
    char *end = NULL;
    *number = strtol(text, &end, 10);
    return end != text && *end == '\0' && *number >= min && *number <= max;
}

int main(int argc, char **argv) {
    if (argc > 3 && strcmp(argv[1], "--background") == 0 && strcmp(argv[2], "--") == 0) {
        return run_in_background(argv + 3);
    }
    long timeout_ms = 0;
    long max_bytes = 0;
    if (argc > 4 && parse_number(argv[1], 1, INT_MAX, &timeout_ms) &&
        parse_number(argv[2], 0, MAX_OUTPUT_BYTES, &max_bytes) && strcmp(argv[3], "--") == 0) {
        return run(argv + 4, timeout_ms, max_bytes);
    }
    printf("{\"error\":\"usage: hotdesk-run TIMEOUT_MS MAX_BYTES -- ARGV... (1 to %d ms, at most "
           "%ld bytes), or hotdesk-run --background -- ARGV...\"}\n",
           INT_MAX, MAX_OUTPUT_BYTES);
    return EXIT_FAILURE;
}

#include "guest/data/commands.h"

#include <errno.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_COMMANDS 256
#define MAX_OUTPUT_BYTES (5 << 20) /* of each stream. hotdesk-run passes on less */
#define STREAMS 3

/* Its streams are memory files, so neither side ever waits for the other. */
typedef struct {
    json_t *reply;
    pid_t pid; /* 0 for a free place */
    int fds[STREAMS];
} Command;

static Command commands[MAX_COMMANDS];

static Command *find(pid_t pid) {
    for (Command *command = commands; command < commands + MAX_COMMANDS; command++) {
        if (command->pid == pid) {
            return command;
        }
    }
    return NULL;
}

/* Returns 0 or an errno value. */
static int spawn(Command *command, char **argv, const char *encoded_input) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int code = 0;
    for (int i = 0; i < STREAMS; i++) {
        command->fds[i] = memfd_create("stream", MFD_CLOEXEC);
        code = code ? code : posix_spawn_file_actions_adddup2(&actions, command->fds[i], i);
    }
    size_t size = 0;
    g_autofree guchar *input = g_base64_decode(encoded_input, &size);
    if (!code && pwrite(command->fds[STDIN_FILENO], input, size, 0) != (ssize_t)size) {
        code = ENOMEM;
    }
    code = code ? code : posix_spawn(&command->pid, argv[0], &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(command->fds[STDIN_FILENO]);
    return code;
}

static void clear(Command *command) {
    close(command->fds[STDOUT_FILENO]);
    close(command->fds[STDERR_FILENO]);
    *command = (Command){0};
}

bool hd_command_start(const json_t *request, json_t *reply, GError **error) {
    Command *command = find(0);
    if (!command) {
        return hd_fail(error, "%d commands are running already", MAX_COMMANDS);
    }
    const json_t *words = json_object_get(request, "argv");
    g_autofree char **argv = g_new0(char *, json_array_size(words) + 1);
    for (size_t i = 0; i < json_array_size(words); i++) {
        argv[i] = (char *)json_string_value(json_array_get(words, i));
    }
    if (!argv[0]) {
        return hd_fail(error, "argv must list a program and its arguments");
    }
    const char *input = json_string_value(json_object_get(request, "input"));
    int code = spawn(command, argv, input ? input : "");
    if (code != 0) {
        clear(command);
        return hd_fail(error, "cannot run %.300s: %s", argv[0], g_strerror(code));
    }
    command->reply = json_incref(reply);
    return true;
}

static void append_output(GString *text, int fd) {
    size_t start = text->len, size = CLAMP(lseek(fd, 0, SEEK_END), 0, MAX_OUTPUT_BYTES);
    g_string_set_size(text, start + size);
    ssize_t count = pread(fd, text->str + start, size, 0);
    g_string_set_size(text, start + MAX(count, 0));
}

json_t *hd_command_take_reply(void) {
    pid_t pid = waitpid(-1, NULL, WNOHANG);
    Command *command = pid > 0 ? find(pid) : NULL;
    if (!command) {
        return NULL;
    }
    json_t *reply = command->reply;
    g_autoptr(GString) output = g_string_new(NULL);
    append_output(output, command->fds[STDOUT_FILENO]);
    json_object_set_new(reply, "stdout_bytes", json_integer((json_int_t)output->len));
    append_output(output, command->fds[STDERR_FILENO]);
    json_object_set_new(reply, "payload", json_stringn_nocheck(output->str, output->len));
    clear(command);
    return reply;
}

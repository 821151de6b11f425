/* An identity's secrets. A value is never an argument, which other users and the shell's history
 * would see. */
#include "identity/secret.h"
#include "cli/client/remote.h"
#include "cli/commands.h"
#include "common/file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

enum {
    /* A line ending, and one byte more to know that the value is too long. */
    BUFFER_BYTES = HD_SECRET_MAX_BYTES + 3,
};

static bool read_into(int fd, bool one_line, GString *text, GError **error) {
    while (text->len < BUFFER_BYTES && !(one_line && g_str_has_suffix(text->str, "\n"))) {
        char chunk[BUFFER_BYTES];
        ssize_t count = read(fd, chunk, sizeof chunk);
        if (count <= 0) {
            return count == 0 || hd_fail_errno(error, "cannot read the value");
        }
        g_string_append_len(text, chunk, count);
    }
    return true;
}

static void only_interrupt(int number) {
}

/* Ctrl+C must fail the read and not end the process, or the terminal would stay without echo. */
static bool ask(int terminal, struct termios usual, GString *text, GError **error) {
    struct termios silent = usual;
    struct sigaction earlier;
    silent.c_lflag &= ~(tcflag_t)ECHO;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = only_interrupt}, &earlier);
    tcsetattr(terminal, TCSANOW, &silent);
    fputs("Value (not shown): ", stderr);
    bool ok = read_into(terminal, true, text, error);
    tcsetattr(terminal, TCSAFLUSH, &usual);
    sigaction(SIGINT, &earlier, NULL);
    fputs("\n", stderr);
    return ok;
}

static json_t *read_value(const char *path, GError **error) {
    bool is_input = g_str_equal(path, "-");
    hd_autofd int file = is_input ? -1 : hd_file_open(path, O_RDONLY, error);
    int fd = is_input ? STDIN_FILENO : file;
    g_autoptr(GString) text = g_string_new(NULL);
    struct termios usual;
    if (fd < 0 || !(tcgetattr(fd, &usual) == 0 ? ask(fd, usual, text, error)
                                               : read_into(fd, false, text, error))) {
        return NULL;
    }
    size_t size = text->len;
    size -= size > 0 && text->str[size - 1] == '\n';
    size -= size > 0 && text->str[size - 1] == '\r';
    if (size > HD_SECRET_MAX_BYTES || !g_utf8_validate_len(text->str, size, NULL)) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "the value must be UTF-8 text of at most %d bytes", HD_SECRET_MAX_BYTES);
        return NULL;
    }
    return json_stringn(text->str, size);
}

static bool set_secret(HdCall *call, GError **error) {
    g_autoptr(json_t) fields = hd_remote_options(call, error);
    json_t *value = fields ? read_value(hd_call_option(call, "file", "-"), error) : NULL;
    if (!value) {
        return false;
    }
    json_object_del(fields, "file");
    json_object_del(fields, "totp");
    json_object_set_new(fields, hd_call_has(call, "totp") ? "totp_seed" : "value", value);
    return hd_remote_print(call, hd_remote_send(call, fields, NULL, NULL, error));
}

const HdCommand hd_commands_secret[] = {
    {
        .name = "secret set",
        .summary = "Store a password or a TOTP seed, for the action type_secret",
        .arguments = "IDENTITY NAME",
        .details = "The value is read from standard input or --file, without its last line break.\n"
                   "On a terminal it is asked for. It can never be read again.\n\n"
                   "A PATTERN is the whole text in any case; * stands for any characters.",
        .options = HD_OPTIONS({"file", "FILE", "Read the value from here"},
                              {"totp", NULL, "It is a TOTP seed: base32, or an otpauth:// URI"},
                              {"window", "PATTERN", "Type it only into a window with this title"},
                              {"window-class", "PATTERN", "Only into a window of this class"}),
        .examples = HD_STRINGS("hotdesk secret set invoices erp --window 'ERP login*'",
                               "hotdesk secret set invoices erp-code --totp --file seed.txt"),
        .surplus = "the value is never an argument: give it on standard input, or with --file",
        HD_REMOTE_WITH(set_secret, "PUT", "/v1/identities/{0}/secrets/{1}"),
    },
    {
        .name = "secret list",
        .summary = "List an identity's secrets, without their values",
        .arguments = "IDENTITY",
        .examples = HD_STRINGS("hotdesk secret list invoices"),
        HD_REMOTE("GET", "/v1/identities/{0}/secrets",
                  HD_STRINGS("name", "kind", "window", "window_class", "updated_at")),
    },
    {
        .name = "secret delete",
        .summary = "Delete a secret",
        .arguments = "IDENTITY NAME",
        .examples = HD_STRINGS("hotdesk secret delete invoices erp"),
        HD_REMOTE("DELETE", "/v1/identities/{0}/secrets/{1}", .note = "Deleted."),
    },
    {NULL},
};

/* Commands, files and the clipboard inside a desktop. */
#include "cli/commands/guest.h"

#include "cli/client/local_file.h"
#include "cli/client/remote.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "desktop/guest/exec.h"

#include <poll.h>
#include <unistd.h>

enum {
    INPUT_PATIENCE_MS = 5000
};

static void pass_through(const json_t *reply, const char *key, FILE *stream) {
    const json_t *text = json_object_get(reply, key);
    if (json_is_string(text)) {
        fwrite(json_string_value(text), 1, json_string_length(text), stream);
        fflush(stream);
    }
}

static void pass_through_base64(const json_t *reply, const char *key, FILE *stream) {
    const char *text = json_string_value(json_object_get(reply, key));
    gsize size = 0;
    g_autofree guchar *bytes = g_base64_decode(text ? text : "", &size);
    fwrite(bytes, 1, size, stream);
    fflush(stream);
}

void hd_guest_pass_output(const json_t *reply) {
    pass_through_base64(reply, "stdout", stdout);
    pass_through_base64(reply, "stderr", stderr);
}

void hd_guest_set_exit_code(HdCall *call, json_int_t code) {
    hd_call_set_exit_code(call, code >= 0 && code <= 255 ? (int)code : 255);
}

/* A script may leave us a pipe that it never writes to or closes. */
static bool has_input(const HdCall *call) {
    if (hd_call_has(call, "stdin") || hd_call_has(call, "no-stdin") || isatty(STDIN_FILENO)) {
        return hd_call_has(call, "stdin");
    }
    struct pollfd input = {STDIN_FILENO, POLLIN};
    if (poll(&input, 1, INPUT_PATIENCE_MS) == 0) {
        fputs("hotdesk: no input has come, so the command gets none: give --stdin to wait for it, "
              "or --no-stdin\n",
              stderr);
    }
    return input.revents & POLLIN;
}

bool hd_guest_add_input(HdCall *call, json_t *fields, const char *name, bool as_base64,
                        GError **error) {
    const size_t max_bytes = (size_t)HD_EXEC_INPUT_MAX_BYTES;
    g_autofree char *bytes = g_malloc(max_bytes + 1);
    size_t size = fread(bytes, 1, max_bytes + 1, stdin);
    if (ferror(stdin)) {
        return hd_fail_errno(error, "cannot read standard input");
    }
    if (size > max_bytes) {
        return hd_fail(error, HD_ERROR_TOO_LARGE,
                       "standard input holds more than 4 MiB: copy it in with `hotdesk file put`");
    }
    if (!as_base64 && !g_utf8_validate_len(bytes, size, NULL)) {
        return hd_call_misuse(call, error, "standard input is not UTF-8 text: add --base64");
    }
    g_autofree char *text =
        as_base64 ? g_base64_encode((guchar *)bytes, size) : g_strndup(bytes, size);
    return size == 0 || hd_remote_set_text(call, fields, name, text, error);
}

static bool add_variables(HdCall *call, json_t *fields, GError **error) {
    g_autoptr(json_t) variables = json_object();
    const char *entry;
    for (unsigned i = 0; (entry = hd_call_repeated(call, "env", i)); i++) {
        g_auto(GStrv) parts = g_strsplit(entry, "=", 2);
        if (!parts[1] || json_object_set_new(variables, parts[0], json_string(parts[1])) != 0) {
            return hd_call_misuse(call, error, "--env takes NAME=VALUE, in UTF-8");
        }
        json_object_set(fields, "env", variables);
    }
    return true;
}

json_t *hd_guest_command_fields(HdCall *call, GError **error) {
    g_autoptr(json_t) fields = hd_remote_options(call, error);
    if (!fields || !add_variables(call, fields, error)) {
        return NULL;
    }
    json_t *words = json_array();
    json_object_set_new(fields, "argv", words);
    for (unsigned i = 1; hd_call_argument(call, i); i++) {
        if (json_array_append_new(words, json_string(hd_call_argument(call, i))) != 0) {
            hd_call_misuse(call, error, "word %u of the command is not UTF-8", i);
            return NULL;
        }
    }
    return g_steal_pointer(&fields);
}

static bool execute(HdCall *call, GError **error) {
    g_autoptr(json_t) fields = hd_guest_command_fields(call, error);
    if (!fields) {
        return false;
    }
    bool as_base64 = !hd_call_has(call, "json") || hd_call_has(call, "base64");
    json_object_set_new(fields, "base64", json_boolean(as_base64));
    json_object_set_new(fields, "max_output_bytes",
                        json_integer((json_int_t)HD_EXEC_OUTPUT_MAX_BYTES));
    json_object_del(fields, "stdin");
    if (has_input(call) && !hd_guest_add_input(call, fields, "stdin", as_base64, error)) {
        return false;
    }
    g_autoptr(json_t) reply = hd_remote_send(call, fields, NULL, NULL, error);
    if (!reply) {
        return false;
    }
    bool is_cut = false;
    if (hd_call_has(call, "json")) {
        hd_output_reply(call, reply, NULL);
    } else {
        hd_guest_pass_output(reply);
        if (json_is_true(json_object_get(reply, "truncated"))) {
            is_cut = true;
            fputs("hotdesk: the output was cut at the service's limit of 4 MiB\n", stderr);
        }
    }
    const json_t *code = hd_json_get(reply, "exit_code");
    if (!code) {
        return hd_call_has(call, "background") ||
               hd_fail(error, HD_ERROR_INTERNAL, "the command ended without an exit code");
    }
    json_int_t number = is_cut && json_integer_value(code) == 0 ? 1 : json_integer_value(code);
    hd_guest_set_exit_code(call, number);
    return true;
}

/* `target`, or the source's own name inside it if it is a directory. */
static char *place(const char *source, const char *target, bool is_directory) {
    g_autofree char *name = g_path_get_basename(source);
    return is_directory ? g_build_filename(target, name, NULL) : g_strdup(target);
}

static bool put_file(HdCall *call, GError **error) {
    const char *file = hd_call_argument(call, 1);
    const char *target = hd_call_argument(call, 2);
    g_autofree char *path = place(file, target, g_str_has_suffix(target, "/"));
    g_autoptr(json_t) fields = json_object();
    return hd_remote_set_text(call, fields, "path", path, error) &&
           hd_remote_print(call, hd_remote_send(call, fields, file, NULL, error));
}

static bool get_file(HdCall *call, GError **error) {
    const char *path = hd_call_argument(call, 1);
    const char *target = hd_call_argument(call, 2) ? hd_call_argument(call, 2) : ".";
    g_autofree char *file = place(path, target, g_file_test(target, G_FILE_TEST_IS_DIR));
    g_autoptr(json_t) fields = json_object();
    return hd_remote_set_text(call, fields, "path", path, error) &&
           hd_remote_download(call, fields, file, error);
}

static bool put_folder(HdCall *call, GError **error) {
    g_autoptr(json_t) fields = json_object();
    return hd_remote_set_text(call, fields, "path", hd_call_argument(call, 2), error) &&
           hd_remote_print(call,
                           hd_remote_send(call, fields, hd_call_argument(call, 1), NULL, error));
}

static bool get_folder(HdCall *call, GError **error) {
    g_autoptr(json_t) fields = json_object();
    return hd_remote_set_text(call, fields, "path", hd_call_argument(call, 1), error) &&
           hd_remote_download(call, fields, hd_call_argument(call, 2), error);
}

static bool get_clipboard(HdCall *call, GError **error) {
    g_autoptr(json_t) reply = hd_remote_send(call, NULL, NULL, NULL, error);
    if (!reply) {
        return false;
    }
    const char *text = json_string_value(json_object_get(reply, "text"));
    if (hd_call_has(call, "json")) {
        hd_output_reply(call, reply, NULL);
    } else if (text && isatty(STDOUT_FILENO)) {
        hd_output_lines(text);
    } else {
        pass_through(reply, "text", stdout);
    }
    return true;
}

static bool set_clipboard(HdCall *call, GError **error) {
    const char *given = hd_call_argument(call, 1);
    g_autoptr(GString) text = given ? g_string_new(given) : hd_standard_input_read(error);
    g_autoptr(json_t) fields = json_object();
    if (!text || !hd_remote_set_text(call, fields, "text", text->str, error)) {
        return false;
    }
    g_autoptr(json_t) reply = hd_remote_send(call, fields, NULL, NULL, error);
    if (reply && hd_call_has(call, "json")) {
        hd_output_reply(call, reply, NULL);
    }
    return reply != NULL;
}

const HdCommand hd_commands_guest[] = {
    {
        .name = "desktop exec",
        .summary = "Run a command in a desktop, and wait for it",
        .arguments = "DESKTOP COMMAND...",
        .verbatim_after = 1,
        .details = "Its output and exit code become this command's, and it gets what is piped in.\n"
                   "No shell reads it. Options go before DESKTOP.",
        .options =
            HD_OPTIONS({"background", NULL, "Start it and do not wait"}, HD_GUEST_COMMAND_OPTIONS,
                       {"stdin", NULL, "Wait for input, however late it begins"},
                       {"no-stdin", NULL, "Give it no input"},
                       {"base64", NULL, "With --json, allow any bytes in and out"}),
        .examples = HD_STRINGS("hotdesk desktop exec demo ls -l",
                               "hotdesk desktop exec demo sh -c 'echo $HOME'",
                               "hotdesk desktop exec --cwd /tmp demo tar x < files.tar",
                               "hotdesk desktop exec --background demo xterm"),
        HD_REMOTE_WITH(execute, "POST", "/v1/desktops/{0}/exec"),
    },
    {
        .name = "file put",
        .summary = "Copy a file into a desktop",
        .arguments = "DESKTOP FILE PATH",
        .details = "FILE is local, or - for standard input. If PATH ends in /, the file keeps its "
                   "name.",
        .examples = HD_STRINGS("hotdesk file put demo invoices.csv /tmp/"),
        HD_REMOTE_WITH(put_file, "PUT", "/v1/desktops/{0}/files"),
    },
    {
        .name = "file get",
        .summary = "Copy a file out of a desktop",
        .arguments = "DESKTOP PATH [FILE]",
        .details = "FILE is a local file or directory, or - for standard output. If it is not\n"
                   "given, the file keeps its name in the current directory.",
        .examples = HD_STRINGS("hotdesk file get demo /tmp/report.pdf",
                               "hotdesk file get demo /etc/os-release -"),
        HD_REMOTE_WITH(get_file, "GET", "/v1/desktops/{0}/files"),
    },
    {
        .name = "folder list",
        .summary = "List a folder in a desktop",
        .arguments = "DESKTOP [PATH]",
        .examples = HD_STRINGS("hotdesk folder list demo Downloads"),
        HD_REMOTE("GET", "/v1/desktops/{0}/directory",
                  HD_STRINGS("name", "type", "bytes", "modified_at")),
    },
    {
        .name = "folder put",
        .summary = "Unpack a tar into a folder in a desktop",
        .arguments = "DESKTOP TAR PATH",
        .details = "TAR is a local, uncompressed tar file, or - for standard input.",
        .examples = HD_STRINGS("tar -c -C scans . | hotdesk folder put demo - scans"),
        HD_REMOTE_WITH(put_folder, "PUT", "/v1/desktops/{0}/archive"),
    },
    {
        .name = "folder get",
        .summary = "Copy a folder out of a desktop, as a tar",
        .arguments = "DESKTOP PATH TAR",
        .details = "TAR is a local file, or - for standard output.",
        .examples = HD_STRINGS("hotdesk folder get demo Downloads - | tar -x -C results"),
        HD_REMOTE_WITH(get_folder, "GET", "/v1/desktops/{0}/archive"),
    },
    {
        .name = "clipboard get",
        .summary = "Print a desktop's clipboard",
        .arguments = "DESKTOP",
        .examples = HD_STRINGS("hotdesk clipboard get demo > copied.txt"),
        HD_REMOTE_WITH(get_clipboard, "GET", "/v1/desktops/{0}/clipboard"),
    },
    {
        .name = "clipboard set",
        .summary = "Put text on a desktop's clipboard",
        .arguments = "DESKTOP [TEXT]",
        .verbatim_after = 1,
        .details = "TEXT is read from standard input if not given. Options go before DESKTOP.",
        .examples = HD_STRINGS("hotdesk clipboard set demo 'INV-4711'",
                               "hotdesk clipboard set demo < table.tsv"),
        HD_REMOTE_WITH(set_clipboard, "PUT", "/v1/desktops/{0}/clipboard"),
    },
    {NULL},
};

/* Commands, files and the clipboard inside a desktop. */
#include "cli/client/local_file.h"
#include "cli/client/remote.h"
#include "cli/commands.h"
#include "cli/output.h"

#include <unistd.h>

static void pass_through(const json_t *reply, const char *key, FILE *stream) {
    const json_t *text = json_object_get(reply, key);
    if (json_is_string(text)) {
        fwrite(json_string_value(text), 1, json_string_length(text), stream);
        fflush(stream);
    }
}

static bool execute(HdCall *call, GError **error) {
    g_autoptr(json_t) fields = hd_remote_options(call, error);
    if (!fields) {
        return false;
    }
    json_t *words = json_array();
    json_object_set_new(fields, "argv", words);
    for (unsigned i = 1; hd_call_argument(call, i); i++) {
        if (json_array_append_new(words, json_string(hd_call_argument(call, i))) != 0) {
            return hd_call_misuse(call, error, "word %u of the command is not UTF-8", i);
        }
    }
    g_autoptr(json_t) reply = hd_remote_send(call, fields, NULL, NULL, error);
    if (!reply) {
        return false;
    }
    if (hd_call_has(call, "json")) {
        hd_output_reply(call, reply, NULL);
    } else {
        pass_through(reply, "stdout", stdout);
        pass_through(reply, "stderr", stderr);
        if (json_is_true(json_object_get(reply, "truncated"))) {
            fputs("hotdesk: the output was cut at the service's limit\n", stderr);
        }
    }
    const json_t *code = hd_json_get(reply, "exit_code");
    if (!code) {
        return hd_call_has(call, "background") ||
               hd_fail(error, HD_ERROR_INTERNAL, "the command ended without an exit code");
    }
    json_int_t number = json_integer_value(code);
    hd_call_set_exit_code(call, number >= 0 && number <= 255 ? (int)number : 255);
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
        .summary = "Run a command as the desktop's user",
        .arguments = "DESKTOP COMMAND...",
        .verbatim_after = 1,
        .details = "Its output and exit code become this command's. No shell reads it. Options go\n"
                   "before DESKTOP.",
        .options = HD_OPTIONS({"background", NULL, "Start it and do not wait"},
                              {"timeout-ms", "N", "End it after this long"}),
        .examples = HD_STRINGS("hotdesk desktop exec demo ls -l",
                               "hotdesk desktop exec demo sh -c 'echo $HOME'",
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

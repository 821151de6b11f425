#include "desktop/guest/exec.h"

#include "common/id.h"
#include "common/json_shape.h"
#include "desktop/guest/data.h"
#include "desktop/guest/qga.h"
#include "desktop/machine/private.h"

/* The agent can neither limit nor end a command, so ours run under this (guest/). */
#define RUNNER "/usr/local/bin/hotdesk-run"

enum {
    POLL_MIN_MS = 5,
    POLL_MAX_MS = 250,
    /* How long past its time-out a command may take to be killed and reported. */
    GRACE_MS = 30000,
    KILL_WAIT_MS = 5000,
};

static const char save_input_script[] =
    "(umask 077; /bin/cat >\"$0\") && exec \"$@\"; /bin/rm -f \"$0\"";
static const char take_input_script[] = "exec <\"$0\"; /bin/rm -f \"$0\"; exec \"$@\"";

void hd_exec_result_clear(HdExecResult *result) {
    g_clear_pointer(&result->out, g_bytes_unref);
    g_clear_pointer(&result->err, g_bytes_unref);
}

static json_t *list_words(const char *const *words) {
    json_t *list = json_array();
    for (; *words; words++) {
        json_array_append_new(list, json_string(*words));
    }
    return list;
}

static HD_WAITS json_t *start(HdMachine *machine, const char *const *argv, GBytes *input,
                              bool capture, GError **error) {
    return hd_qga_ask(machine, "guest-exec",
                      json_pack("{s:s, s:o, s:b, s:o*}", "path", argv[0], "arg",
                                list_words(argv + 1), "capture-output", capture, "input-data",
                                hd_data_base64(input)),
                      error);
}

/* The runner passes on its own directory and variables, but not its input. So the input goes round
 * it, through a file that is gone before the command starts. */
static GStrv runner_command(const HdMachine *machine, const HdExec *exec) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    if (exec->cwd || exec->env) {
        g_autofree char *cwd = hd_qga_path(machine, exec->cwd ? exec->cwd : ".");
        g_strv_builder_add_many(words, "/usr/bin/env", "--chdir", cwd, "--", NULL);
    }
    const char *name;
    const json_t *value;
    json_object_foreach (exec->env, name, value) {
        g_autofree char *entry = g_strconcat(name, "=", json_string_value(value), NULL);
        g_strv_builder_add(words, entry);
    }
    g_autofree char *spool = g_strconcat("/tmp/.", hd_id_new("inp").text, NULL);
    if (exec->input) {
        g_strv_builder_add_many(words, "/bin/sh", "-c", save_input_script, spool, NULL);
    }
    g_autofree char *timeout = g_strdup_printf("%lld", (long long)exec->timeout_ms);
    g_autofree char *limit = g_strdup_printf("%lld", (long long)exec->max_output_bytes);
    g_strv_builder_addv(words, (const char **)(exec->background
                                                   ? HD_STRINGS(RUNNER, "--background", "--")
                                                   : HD_STRINGS(RUNNER, timeout, limit, "--")));
    if (exec->input) {
        g_strv_builder_add_many(words, "/bin/sh", "-c", take_input_script, spool, NULL);
    }
    g_strv_builder_addv(words, (const char **)exec->argv);
    return g_strv_builder_end(words);
}

/* Each poll costs the guest some work, so they thin out as the command goes on. */
static HD_WAITS json_t *await_exit(HdMachine *machine, json_t *pid, int64_t timeout_ms,
                                   GError **error) {
    int64_t start_us = g_get_monotonic_time();
    for (int64_t waited_ms = 0; waited_ms < timeout_ms;) {
        hd_task_sleep_ms(CLAMP(waited_ms / 8, POLL_MIN_MS, POLL_MAX_MS));
        g_autoptr(json_t) status =
            hd_qga_ask(machine, "guest-exec-status", json_pack("{s:O?}", "pid", pid), error);
        if (!status || json_is_true(json_object_get(status, "exited"))) {
            return g_steal_pointer(&status);
        }
        waited_ms = (g_get_monotonic_time() - start_us) / 1000;
    }
    hd_error_set(error, HD_ERROR_TIMEOUT,
                 "the command outlasted its time-out and could not be ended");
    return NULL;
}

/* What runs before the runner, such as the change of directory, says why it failed. */
static bool fail_without_report(GBytes *output, GError **error) {
    size_t size = 0;
    const char *text = g_bytes_get_data(output, &size);
    if (size == 0) {
        return hd_fail(error, HD_ERROR_GUEST_REFUSED,
                       "the program that watched the command was killed in the guest");
    }
    g_autofree char *words = g_utf8_make_valid(text, (gssize)MIN(size, 500));
    return hd_qga_fail_with_words(error, g_strchomp(words));
}

static HdExecResult read_outcome(const json_t *report) {
    return (HdExecResult){
        .pid = (int)json_integer_value(json_object_get(report, "pid")),
        .exit_code = json_integer_value(json_object_get(report, "exit_code")),
        .timed_out = json_is_true(json_object_get(report, "timed_out")),
        .truncated = json_is_true(json_object_get(report, "truncated")),
    };
}

/* The runner's output is one line of JSON, then the command's own. */
static bool read_report(const HdExecResult *runner, HdExecResult *result, GError **error) {
    GBytes *output = runner->out;
    size_t size = 0;
    const char *text = g_bytes_get_data(output, &size);
    const char *newline = size ? memchr(text, '\n', size) : NULL;
    size_t line_bytes = newline ? (size_t)(newline - text) + 1 : 0;
    g_autoptr(json_t) report = hd_json_measure(text, line_bytes, NULL, NULL)
                                   ? hd_json_parse(text, line_bytes, NULL)
                                   : NULL;
    if (!report) {
        return fail_without_report(runner->err, error);
    }
    const char *refusal = json_string_value(json_object_get(report, "error"));
    if (refusal) {
        return hd_fail(error, HD_ERROR_GUEST_REFUSED, "the guest says: %.500s", refusal);
    }
    *result = read_outcome(report);
    result->out = g_bytes_new_from_bytes(output, line_bytes, size - line_bytes);
    result->err = g_bytes_ref(runner->err);
    return true;
}

/* Of the two programs, a guest has one. */
static HD_WAITS void kill_bare(HdMachine *machine, int pid) {
    g_autofree char *number = g_strdup_printf("%d", pid);
    g_autoptr(json_t) started = start(machine, HD_STRINGS("kill", "-9", number), NULL, false, NULL);
    if (!started) {
        json_decref(
            start(machine, HD_STRINGS("taskkill", "/F", "/T", "/PID", number), NULL, false, NULL));
    }
}

static GBytes *read_output(const json_t *status, const char *key, const HdExec *exec,
                           bool *truncated) {
    g_autoptr(GBytes) whole = hd_qga_decode(status, key);
    size_t size = MIN(g_bytes_get_size(whole), (size_t)exec->max_output_bytes);
    *truncated |= size < g_bytes_get_size(whole);
    return g_bytes_new_from_bytes(whole, 0, size);
}

/* On Windows, a status from 0xC0000000 up comes as a negative "signal", and others may be negative
 * too. Windows itself counts them unsigned. */
static int64_t read_exit_code(const json_t *status) {
    const json_t *code = json_object_get(status, "exitcode");
    const json_t *signal = json_object_get(status, "signal");
    uint32_t number = code || signal ? (uint32_t)json_integer_value(code ? code : signal) : SIGKILL;
    return code || number >= 128 ? number : 128 + number;
}

/* For a guest that has nothing of ours. The agent holds the output back until the command ends. */
static HD_WAITS bool exec_bare(HdMachine *machine, const HdExec *exec, HdExecResult *result,
                               GError **error) {
    if (exec->cwd || exec->env) {
        return hd_fail(error, HD_ERROR_UNSUPPORTED,
                       "an imported guest takes neither \"cwd\" nor \"env\": run the command "
                       "through the guest's own shell");
    }
    g_autoptr(json_t) started = start(machine, exec->argv, exec->input, !exec->background, error);
    json_t *pid = json_object_get(started, "pid");
    *result = (HdExecResult){.pid = (int)json_integer_value(pid)};
    if (!started || exec->background) {
        return started != NULL;
    }
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) status = await_exit(machine, pid, exec->timeout_ms, &failure);
    if (hd_error_is(failure, HD_ERROR_TIMEOUT) && result->pid > 0) {
        result->timed_out = true;
        kill_bare(machine, result->pid);
        status = await_exit(machine, pid, KILL_WAIT_MS, NULL);
    } else if (!status) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    result->exit_code = read_exit_code(status);
    result->out = read_output(status, "out-data", exec, &result->truncated);
    result->err = read_output(status, "err-data", exec, &result->truncated);
    return true;
}

static HD_WAITS bool exec_by_runner(HdMachine *machine, const HdExec *exec, HdExecResult *result,
                                    GError **error) {
    g_auto(GStrv) argv = runner_command(machine, exec);
    g_autoptr(json_t) started = start(machine, (const char *const *)argv, exec->input, true, error);
    g_autoptr(json_t) status = started ? await_exit(machine, json_object_get(started, "pid"),
                                                    exec->timeout_ms + GRACE_MS, error)
                                       : NULL;
    g_auto(HdExecResult) runner = {.out = hd_qga_decode(status, "out-data"),
                                   .err = hd_qga_decode(status, "err-data")};
    return status && read_report(&runner, result, error);
}

json_t *hd_exec_to_json(const HdMachine *machine, const HdExec *exec) {
    g_autofree char *cwd = exec->cwd ? hd_qga_path(machine, exec->cwd) : NULL;
    return json_pack("{s:o*, s:s*, s:s*, s:O*, s:o*, s:o*, s:o*}", "argv",
                     exec->line ? NULL : list_words(exec->argv), "command", exec->line, "cwd", cwd,
                     "env", exec->env, "input", hd_data_base64(exec->input), "root",
                     exec->as_root ? json_true() : NULL, "timeout_ms",
                     exec->timeout_ms && !exec->background ? json_integer(exec->timeout_ms) : NULL);
}

static HD_WAITS bool exec_by_data(HdMachine *machine, const HdExec *exec, HdExecResult *result,
                                  GError **error) {
    json_t *fields = hd_exec_to_json(machine, exec);
    json_object_set_new(fields, "max_bytes", json_integer(MAX(exec->max_output_bytes, 1)));
    json_object_set_new(fields, "background", json_boolean(exec->background));
    /* Emulation translates code again for each address that it is loaded at, which is two thirds of
     * a short command's time. What runs for long gains little, and root has more to lose. */
    json_object_set_new(fields, "fixed_addresses",
                        json_boolean(machine->hardware.accel == HD_ACCEL_TCG && !exec->background &&
                                     !exec->as_root));
    g_autoptr(json_t) reply =
        hd_data_ask(machine, "exec", fields, exec->timeout_ms + GRACE_MS, error);
    if (reply) {
        *result = read_outcome(reply);
        hd_data_outputs(reply, &result->out, &result->err);
    }
    return reply != NULL;
}

/* The agent quotes a word that has a space, which `cmd /s` undoes. But it also puts a backslash
 * before each quote inside, which cmd keeps. So those are spelt as what cmd expands to the last
 * character of its own command line: the closing quote. */
static char *spell_for_cmd(const char *line) {
    GString *text = g_string_new(line);
    g_string_replace(text, "\"", "%CMDCMDLINE:~-1%", 0);
    return g_string_free(g_string_append_c(text, ' '), FALSE);
}

static HD_WAITS bool exec_by_agent(HdMachine *machine, HdExec exec, HdExecResult *result,
                                   GError **error) {
    bool is_imported = machine->hardware.profile == HD_PROFILE_COMPATIBLE;
    g_autofree char *cmd_line = exec.line && is_imported && hd_qga_ask_os(machine) == HD_OS_WINDOWS
                                    ? spell_for_cmd(exec.line)
                                    : NULL;
    const char *const *by_shell = cmd_line ? HD_STRINGS("cmd.exe", "/d", "/s", "/c", cmd_line)
                                           : HD_STRINGS("sh", "-c", exec.line);
    exec.argv = exec.line ? by_shell : exec.argv;
    return is_imported ? exec_bare(machine, &exec, result, error)
                       : exec_by_runner(machine, &exec, result, error);
}

HD_WAITS bool hd_guest_exec(HdMachine *machine, const HdExec *exec, HdExecResult *result,
                            GError **error) {
    /* In our images the agent cannot become root. In imported ones it is root already. */
    bool agent_can = machine->hardware.profile == HD_PROFILE_COMPATIBLE || !exec->as_root;
    if (hd_data_is_running(machine) || !agent_can) {
        g_autoptr(GError) failure = NULL;
        if (exec_by_data(machine, exec, result, &failure)) {
            return true;
        }
        if (!agent_can || !hd_error_is(failure, HD_ERROR_UNSUPPORTED)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
    return exec_by_agent(machine, *exec, result, error);
}

#include "images/step.h"

#include "common/file.h"
#include "common/task.h"
#include "images/namespaces.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_LINE_BYTES 1000
#define QUOTED_LINES 25
#define PACKAGES_PER_REPORT 100
#define PROGRESS_PREFIX "hotdesk: "
#define MISTAKE_PREFIX "hotdesk-mistake: "

typedef struct {
    const HdStepContext *context;
    GString *line;
    GPtrArray *tail;
    char *mistake; /* in the recipe, with its place */
    int packages;
} Output;

static void take_line(Output *output) {
    const HdStepContext *context = output->context;
    g_autofree char *line = g_utf8_make_valid(output->line->str, -1);
    g_string_truncate(output->line, 0);
    if (g_str_has_prefix(line, PROGRESS_PREFIX)) {
        context->progress(line + strlen(PROGRESS_PREFIX), context->data);
        g_ptr_array_set_size(output->tail, 0);
        return;
    }
    if (g_str_has_prefix(line, MISTAKE_PREFIX)) {
        g_free(output->mistake);
        output->mistake = g_strdup(line + strlen(MISTAKE_PREFIX));
        return;
    }
    if (g_str_has_prefix(line, "Unpacking ") && ++output->packages % PACKAGES_PER_REPORT == 0) {
        g_autofree char *count = g_strdup_printf("Unpacked %d packages", output->packages);
        context->progress(count, context->data);
    }
    if (*line) {
        g_ptr_array_add(output->tail, g_steal_pointer(&line));
    }
    if (output->tail->len > QUOTED_LINES) {
        g_ptr_array_remove_index(output->tail, 0);
    }
}

static HD_WAITS void read_output(int fd, Output *output) {
    char buffer[4096];
    while (hd_task_wait_fd(fd, G_IO_IN, HD_NO_DEADLINE)) {
        ssize_t size = read(fd, buffer, sizeof buffer);
        if (size == 0 || (size < 0 && errno != EINTR)) {
            break;
        }
        for (ssize_t i = 0; i < size; i++) {
            if (buffer[i] == '\n' || buffer[i] == '\r') {
                take_line(output);
            } else if (output->line->len < MAX_LINE_BYTES) {
                g_string_append_c(output->line, buffer[i]);
            }
        }
    }
    take_line(output);
}

static void prepare_child(void *parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != GPOINTER_TO_INT(parent)) {
        _exit(1);
    }
    /* A recipe's command must not reach the terminal, to prompt there or be half interrupted. */
    setsid();
    dup2(STDOUT_FILENO, STDERR_FILENO);
}

static GStrv command_line(const char *const *arguments) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "sh", "work/builder/step.sh", NULL);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    return hd_namespaces_wrap((const char *const *)command);
}

typedef struct {
    GPid pid;
    int status;
} Child;

static void reap(void *data) {
    Child *child = data;
    while (waitpid(child->pid, &child->status, 0) < 0 && errno == EINTR) {
    }
}

/* A step's tools exit with the same status for every failure, so these two read their text. */
static bool tells_of_full_disk(const char *output) {
    return strstr(output, "No space left on device") != NULL;
}

static void find_unknown_packages(const char *output, GPtrArray *names) {
    g_autoptr(GRegex) complaint =
        g_regex_new("E: (?|Unable to locate package (\\S+)$|Package '([^']+)' has no"
                    "|Version .* for '([^']+)' was not)",
                    G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(complaint, output, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_ptr_array_add(names, g_match_info_fetch(match, 1));
    }
}

static bool report_failure(const Output *output, const char *step, GPtrArray *unknown_packages,
                           GError **error) {
    g_autoptr(GString) quote = g_string_new(NULL);
    for (guint i = 0; i < output->tail->len; i++) {
        g_string_append_printf(quote, "\n  %s", (const char *)output->tail->pdata[i]);
    }
    if (unknown_packages) {
        find_unknown_packages(quote->str, unknown_packages);
    }
    if (tells_of_full_disk(quote->str)) {
        return hd_fail(error, HD_ERROR_DISK_FULL, "the build ran out of space in %s:%s",
                       output->context->directory, quote->str);
    }
    if (output->mistake) {
        return hd_fail(error, HD_ERROR_INVALID_RECIPE, "%s%s", output->mistake, quote->str);
    }
    return hd_fail(error, HD_ERROR_BUILD_FAILED, "the build step '%s' failed:%s", step, quote->str);
}

HD_WAITS bool hd_step_install(const HdStepContext *context, const char *const *arguments,
                              GPtrArray *unknown_packages, GError **error) {
    g_auto(GStrv) command = command_line(arguments);
    g_autoptr(GError) cause = NULL;
    hd_autofd int output_fd = -1;
    Child child = {.status = -1};
    const int inherited_fd = 9;
    if (!g_spawn_async_with_pipes_and_fds(context->directory, (const char *const *)command, NULL,
                                          G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                                          prepare_child, GINT_TO_POINTER(getpid()), -1, -1, -1,
                                          &context->lock_fd, &inherited_fd, 1, &child.pid, NULL,
                                          &output_fd, NULL, &cause)) {
        return hd_fail(error, HD_ERROR_BUILD_FAILED, "%s; install util-linux", cause->message);
    }
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GPtrArray) tail = g_ptr_array_new_with_free_func(g_free);
    Output output = {.context = context, .line = line, .tail = tail};
    read_output(output_fd, &output);
    hd_task_offload(reap, &child);
    bool ok = child.status == 0 || report_failure(&output, arguments[0], unknown_packages, error);
    g_free(output.mistake);
    return ok;
}

HD_WAITS bool hd_step_run(const HdStepContext *context, const char *const *arguments,
                          GError **error) {
    return hd_step_install(context, arguments, NULL, error);
}

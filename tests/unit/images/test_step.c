#include "common/file.h"
#include "common/json.h"
#include "common/task.h"
#include "images/step.h"
#include "tests/unit/images/scratch.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    HdStepContext context;
    GError **error;
} Run;

static HD_WAITS void run_step(void *data) {
    Run *run = data;
    hd_step_run(&run->context, HD_STRINGS("trial"), run->error);
}

static void run_script(const char *script, HdBuildProgress progress, void *data, GError **error) {
    scratch_write("work/builder/step.sh", script);
    hd_autofd int lock_fd = hd_file_open("lock", O_RDWR | O_CREAT, NULL);
    assert_int_equal(flock(lock_fd, LOCK_EX), 0);
    hd_task_run(run_step, &(Run){{".", lock_fd, progress, data}, error});
}

static void require_namespaces(void) {
    g_autofree char *complaints = NULL;
    int status = -1;
    g_spawn_command_line_sync(geteuid() == 0 ? "unshare -mpf --mount-proc true"
                                             : "unshare -mpfr --map-auto --mount-proc true",
                              NULL, &complaints, &status, NULL);
    if (status != 0) {
        skip();
    }
}

static void collect(const char *line, void *data) {
    g_string_append_printf(data, "%s|", line);
}

static void die(const char *line, void *data) {
    raise(SIGKILL);
}

/* It comes first, so that the process forks before it has threads. */
static void every_process_dies_with_the_builder(void **state) {
    require_namespaces();
    pid_t builder = fork();
    if (builder == 0) {
        run_script("setsid sleep 600 &\necho 'hotdesk: started'\nsleep 600\n", die, NULL, NULL);
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(builder, &status, 0), builder);
    assert_true(WIFSIGNALED(status));
    /* Both sleepers hold the lock for as long as they live. */
    hd_autofd int lock_fd = hd_file_open("lock", O_RDWR, NULL);
    for (int tries = 0; flock(lock_fd, LOCK_EX | LOCK_NB) < 0; tries++) {
        assert_true(tries < 600);
        g_usleep(100000);
    }
}

static void progress_is_passed_on_and_a_daemon_is_ended(void **state) {
    require_namespaces();
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    run_script("sleep 600 &\necho noise\necho \"hotdesk: $1 as $(id -u)\"\n", collect, lines,
               &error);
    assert_no_error(error);
    assert_string_equal(lines->str, "trial as 0|");
}

static void a_failure_quotes_the_end_of_the_output(void **state) {
    require_namespaces();
    GError *error = NULL;
    run_script("seq 1000\nprintf 'last \\377words' >&2\nexit 3\n", collect, NULL, &error);
    assert_null(error ? strstr(error->message, "900") : NULL);
    assert_error(&error, HD_ERROR_BUILD_FAILED, "  1000\n  last \uFFFDwords");
    run_script("echo why\necho 'hotdesk-mistake: a.yaml:7: no'\nexit 1\n", collect, NULL, &error);
    assert_error(&error, HD_ERROR_INVALID_RECIPE, "a.yaml:7: no\n  why");
}

static HD_WAITS void install(void *unknown_packages) {
    hd_autofd int lock_fd = hd_file_open("lock", O_RDWR | O_CREAT, NULL);
    g_assert_false(hd_step_install(&(HdStepContext){".", lock_fd}, HD_STRINGS("trial"),
                                   unknown_packages, NULL));
}

static void the_packages_that_apt_did_not_find_are_named(void **state) {
    require_namespaces();
    scratch_write("work/builder/step.sh",
                  "echo 'E: Unable to locate package g++-99'\n"
                  "echo 'W: nothing is wrong with vim'\n"
                  "echo \"E: Package 'b:i386' has no installation candidate\"\n"
                  "echo \"E: Version '9' for 'c' was not found\"\nexit 100\n");
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    hd_task_run(install, names);
    g_ptr_array_add(names, NULL);
    g_autofree char *joined = g_strjoinv(" ", (char **)names->pdata);
    assert_string_equal(joined, "g++-99 b:i386 c");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_process_dies_with_the_builder),
        SCRATCH_TEST(progress_is_passed_on_and_a_daemon_is_ended),
        SCRATCH_TEST(a_failure_quotes_the_end_of_the_output),
        SCRATCH_TEST(the_packages_that_apt_did_not_find_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

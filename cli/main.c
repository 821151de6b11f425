#include "cli/commands.h"

#include "cli/fleet_options.h"

#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>

/* The leak check misreads the thread-local storage of libvirt's loaded driver, and crashes. */
const char *__asan_default_options(void) {
    return "intercept_tls_get_addr=0";
}
#endif

int main(int argc, char **argv) {
    if (sodium_init() < 0) {
        fputs("hotdesk: libsodium cannot start: the system has no source of randomness\n", stderr);
        return HD_EXIT_FAILED;
    }
    json_set_alloc_funcs(g_malloc, g_free);
    signal(SIGPIPE, SIG_IGN);
    int code = hd_commands_run((const char *const *)argv + 1);
    if (code == HD_EXIT_START_ANEW) {
        execvp(argv[0], argv);
        perror("hotdesk: cannot start anew");
        return HD_EXIT_FAILED;
    }
    return code;
}

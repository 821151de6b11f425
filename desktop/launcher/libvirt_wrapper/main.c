/* The emulator of Hotdesk's libvirt domains. Of libvirt's arguments it keeps only the monitor: the
 * rest differ between its releases, and some, such as -uuid, would change what the guest sees. */
#include "desktop/host/confine.h"
#include "desktop/launcher/libvirt_wrapper/wrapper.h"
#include "desktop/tracking/preload/preload.h"

#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define MONITOR_PREFIX "socket,id=charmonitor,fd="

enum {
    MONITOR_FD = HD_WRAPPER_FIRST_FD + HD_WRAPPER_INHERITED,
    MAX_ARGUMENTS = 256,
};

/* Out of the way of the numbers that QEMU expects, so that placing one overwrites no other. */
static int move_up(int fd) {
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, MONITOR_FD + 1);
    if (moved < 0) {
        err(EXIT_FAILURE, "cannot move descriptor %d", fd);
    }
    close(fd);
    return moved;
}

static void place(int fd, int number) {
    if (dup2(fd, number) < 0) {
        err(EXIT_FAILURE, "cannot place descriptor %d", number);
    }
}

static int find_monitor(char **arguments, int count) {
    for (int i = 0; i < count; i++) {
        if (strncmp(arguments[i], MONITOR_PREFIX, strlen(MONITOR_PREFIX)) == 0) {
            return (int)strtol(arguments[i] + strlen(MONITOR_PREFIX), NULL, 10);
        }
    }
    errx(EXIT_FAILURE, "this release of libvirt passes its monitor in an unknown way");
}

static void fetch(const char *path, int fds[HD_WRAPPER_FDS]) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int service = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (service < 0 || connect(service, (struct sockaddr *)&address, sizeof address) < 0) {
        err(EXIT_FAILURE, "user %d cannot reach Hotdesk at %s", (int)geteuid(), path);
    }
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(HD_WRAPPER_FDS * sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    const struct cmsghdr *header =
        recvmsg(service, &message, MSG_CMSG_CLOEXEC) == 1 ? CMSG_FIRSTHDR(&message) : NULL;
    if (!header || header->cmsg_len != CMSG_LEN(HD_WRAPPER_FDS * sizeof(int))) {
        errx(EXIT_FAILURE, "Hotdesk sent no descriptors");
    }
    memcpy(fds, CMSG_DATA(header), HD_WRAPPER_FDS * sizeof(int));

    /* Under Yama only ancestors may read a process's memory, and the service is none. */
    struct ucred peer;
    if (getsockopt(service, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0) {
        prctl(PR_SET_PTRACER, peer.pid, 0, 0, 0);
    }
    close(service);
}

static void arrange_descriptors(const char *socket_path, int monitor) {
    monitor = move_up(monitor);
    int fds[HD_WRAPPER_FDS];
    fetch(socket_path, fds);
    for (int i = 0; i < HD_WRAPPER_FDS; i++) {
        fds[i] = move_up(fds[i]);
    }
    for (int i = 0; i < HD_WRAPPER_INHERITED; i++) {
        place(fds[i], HD_WRAPPER_FIRST_FD + i);
    }
    place(monitor, MONITOR_FD);
    place(fds[HD_WRAPPER_INHERITED], STDOUT_FILENO);
    place(fds[HD_WRAPPER_INHERITED], STDERR_FILENO);
}

/* libvirt answers a guest's power-off with SIGTERM, and no setting stops it. QEMU must stay until
 * the service has seen that, or a restarted service would take the power-off for a crash. */
static void block_termination(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
}

static _Noreturn void become(const char *program, char **command) {
    execvp(program, command);
    err(EXIT_FAILURE, "cannot run %s", command[0]);
}

int main(int argc, char **argv) {
    /* libvirt lets a probe override file permissions. Where only root may open /dev/kvm, the answer
     * would then never match what a domain can do, and libvirt would probe again at every call. */
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    int mark = 1;
    while (mark < argc && strcmp(argv[mark], HD_WRAPPER_MARK) != 0) {
        mark++;
    }
    if (mark >= argc) { /* libvirt is asking what QEMU can do */
        argv[0] = HD_WRAPPER_PROBED_PROGRAM;
        become(argv[0], argv);
    }
    int count = argc - mark - 2;
    if (count < 1 || count > MAX_ARGUMENTS) {
        errx(EXIT_FAILURE, "expected a socket and a command after " HD_WRAPPER_MARK);
    }
    if (geteuid() == 0) {
        errx(EXIT_FAILURE, "libvirt would run QEMU as root: set `user` in its qemu.conf");
    }
    arrange_descriptors(argv[mark + 1], find_monitor(argv, mark));
    block_termination();

    char socket_option[80];
    snprintf(socket_option, sizeof socket_option, MONITOR_PREFIX "%d,server=on,wait=off",
             MONITOR_FD);
    char *monitor[] = {"-chardev", socket_option, "-mon",
                       "chardev=charmonitor,id=monitor,mode=control", NULL};
    char *command[MAX_ARGUMENTS + sizeof monitor / sizeof *monitor];
    memcpy(command, argv + mark + 2, (size_t)count * sizeof *command);
    memcpy(command + count, monitor, sizeof monitor);
    HdConfinePlan plan;
    hd_confine_plan(&plan, HD_CONFINE_FULLY, command[0], HD_WRAPPER_FIRST_FD, HD_WRAPPER_INHERITED);
    if (!hd_confine_enter(&plan)) {
        errx(EXIT_FAILURE, "cannot compile the seccomp filter");
    }
    putenv(HD_PRELOAD_VARIABLE);
    become(plan.program, command);
}

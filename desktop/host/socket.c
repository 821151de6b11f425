#include "desktop/host/socket.h"

#include "common/file.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

static int open_socket(const char *directory, const char *name, int type, bool listening,
                       GError **error) {
    hd_autofd int parent = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", parent, name);
    const struct sockaddr *generic = (const struct sockaddr *)&address;
    hd_autofd int fd = parent < 0 ? -1 : socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool ok = fd >= 0 && (listening ? bind(fd, generic, sizeof address) == 0 && listen(fd, 4) == 0
                                    : connect(fd, generic, sizeof address) == 0);
    if (!ok && !listening && (errno == ENOENT || errno == ECONNREFUSED)) {
        hd_error_set(error, HD_ERROR_MACHINE_FAILED, "nothing listens on the socket \"%s\"", name);
        return -1;
    }
    if (!ok) {
        hd_error_set_errno(error, "cannot %s the socket %s/%s", listening ? "make" : "reach",
                           directory, name);
        return -1;
    }
    return g_steal_fd(&fd);
}

int hd_socket_listen(const char *directory, const char *name, GError **error) {
    return open_socket(directory, name, SOCK_STREAM, true, error);
}

int hd_socket_connect(const char *directory, const char *name, GError **error) {
    return open_socket(directory, name, SOCK_STREAM, false, error);
}

int hd_socket_listen_packets(const char *directory, const char *name, GError **error) {
    return open_socket(directory, name, SOCK_SEQPACKET, true, error);
}

int hd_socket_connect_packets(const char *directory, const char *name, GError **error) {
    return open_socket(directory, name, SOCK_SEQPACKET, false, error);
}

bool hd_socket_pair(int *ours, int *theirs, GError **error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        return hd_fail_errno(error, "cannot make a pair of sockets");
    }
    *ours = ends[0];
    *theirs = ends[1];
    return true;
}

ssize_t hd_socket_send_with_fd(int socket, const void *data, size_t size, int fd) {
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(int))];
    } control = {.space = {0}};
    struct iovec part = {(void *)data, size};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    if (fd >= 0) {
        control.header.cmsg_len = CMSG_LEN(sizeof fd);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

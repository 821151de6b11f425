#include "desktop/keeper/wire.h"

#include "common/file.h"

#include <sys/socket.h>

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(HD_KEEPER_MAX_FDS * sizeof(int))];
} Control;

void hd_keeper_fds_clear(HdKeeperFds *fds) {
    while (fds->count > 0) {
        hd_fd_close(&fds->list[--fds->count]);
    }
}

bool hd_keeper_send(int socket, const json_t *message, const HdKeeperFds *fds) {
    g_autofree char *text = hd_json_dump(message);
    Control control = {.space = {0}};
    struct iovec part = {text, strlen(text)};
    struct msghdr packet = {.msg_iov = &part, .msg_iovlen = 1};
    if (fds && fds->count > 0) {
        size_t size = fds->count * sizeof(int);
        control.header.cmsg_len = CMSG_LEN(size);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), fds->list, size);
        packet.msg_control = &control;
        packet.msg_controllen = CMSG_SPACE(size);
    }
    return sendmsg(socket, &packet, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

HD_WAITS json_t *hd_keeper_receive(int socket, int64_t deadline_us, HdKeeperFds *fds) {
    if (!hd_task_wait_fd(socket, G_IO_IN, deadline_us)) {
        return NULL;
    }
    g_autofree char *text = g_malloc(HD_KEEPER_MAX_MESSAGE_BYTES);
    Control control = {.space = {0}};
    struct iovec part = {text, HD_KEEPER_MAX_MESSAGE_BYTES};
    struct msghdr packet = {.msg_iov = &part,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = fds ? sizeof control : 0};
    ssize_t size = recvmsg(socket, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (fds && control.header.cmsg_type == SCM_RIGHTS) {
        fds->count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(fds->list, CMSG_DATA(&control.header), fds->count * sizeof(int));
    }
    bool is_whole = size > 0 && !(packet.msg_flags & (MSG_TRUNC | MSG_CTRUNC));
    return is_whole ? hd_json_parse(text, (size_t)size, NULL) : NULL;
}

#include "service/systemd.h"

#include "common/file.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* One datagram, as sd_notify(3) describes it, is not worth a dependency on libsystemd. */
void hd_systemd_say_ready(void) {
    static const char message[] = "READY=1";
    const char *path = g_getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!path || strlen(path) >= sizeof address.sun_path) {
        return;
    }
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    if (*path == '@') {
        address.sun_path[0] = '\0';
    }
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + strlen(path);
    hd_autofd int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (sendto(fd, message, strlen(message), 0, (struct sockaddr *)&address, size) < 0) {
        g_warning("cannot tell the service manager that Hotdesk is ready: %s", g_strerror(errno));
    }
}

#include "api/transport/local_peer.h"

#include <glib.h>
#include <netinet/in.h>
#include <unistd.h>

/* `prefix` is how the table writes what comes before an IPv4 address. A socket that its program
 * has closed is listed as root's, so only one that has an inode counts. */
static bool is_listed(const char *path, const char *prefix, const struct sockaddr_in *from,
                      const struct sockaddr_in *to) {
    g_autofree char *table = NULL;
    if (!g_file_get_contents(path, &table, NULL, NULL)) {
        return false;
    }
    g_autofree char *row =
        g_strdup_printf("^ *\\d+: %s%08X:%04X %s%08X:%04X \\S+ \\S+ \\S+ \\S+ +%u +\\d+ [1-9]",
                        prefix, from->sin_addr.s_addr, ntohs(from->sin_port), prefix,
                        to->sin_addr.s_addr, ntohs(to->sin_port), geteuid());
    return g_regex_match_simple(row, table, G_REGEX_MULTILINE, 0);
}

bool hd_local_peer_is_same_user(int fd) {
    struct sockaddr_in own = {0}, peer = {0};
    socklen_t own_size = sizeof own, peer_size = sizeof peer;
    g_autofree char *mapped = g_strdup_printf("0000000000000000%08X", htonl(0xffff));
    return getsockname(fd, (struct sockaddr *)&own, &own_size) == 0 &&
           getpeername(fd, (struct sockaddr *)&peer, &peer_size) == 0 &&
           (is_listed("/proc/net/tcp", "", &peer, &own) ||
            is_listed("/proc/net/tcp6", mapped, &peer, &own));
}

/* Unix sockets in a directory whose path may be longer than a socket address can hold. */
#pragma once

#include "common/error.h"

#include <sys/types.h>

/* Each gives -1 on failure, which is HD_ERROR_MACHINE_FAILED only if surely nothing listens there.
 * A connected socket does not block. */
int hd_socket_listen(const char *directory, const char *name, GError **error);
int hd_socket_connect(const char *directory, const char *name, GError **error);

/* The same, for sockets that keep each message apart. */
int hd_socket_listen_packets(const char *directory, const char *name, GError **error);
int hd_socket_connect_packets(const char *directory, const char *name, GError **error);

/* Both ends block. */
bool hd_socket_pair(int *ours, int *theirs, GError **error);

/* As send, without blocking. A copy of `fd` travels with the data, unless it is -1. */
ssize_t hd_socket_send_with_fd(int socket, const void *data, size_t size, int fd);

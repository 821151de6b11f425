/* TLS, ended in front of a pair of sockets. All else then reads, writes and
 * shuts a plain descriptor, whether or not there is TLS. Loop thread only. */
#pragma once

#include "common/cipher_key.h"
#include "common/error.h"
#include "common/task.h"

#include <openssl/types.h>

typedef struct HdTls HdTls;

/* Reads a chain of certificates and its key, both PEM. They are read again when a file changes. */
HdTls *hd_tls_new(const char *certificate_path, const char *key_path, GError **error);

/* Without certificates: each side proves that it has this key (TLS 1.3's pre-shared key). */
HdTls *hd_tls_new_shared(const HdCipherKey *key);

void hd_tls_free(HdTls *tls);

/* Borrowed, until the next call. */
SSL_CTX *hd_tls_current(HdTls *tls);

typedef struct HdTlsTunnel HdTlsTunnel;

/* Takes `*fd`, a TCP socket, and replaces it with one for the plain text. Shutting either end
 * reaches the other. A failure gives NULL, and leaves `*fd` as it was. */
HdTlsTunnel *hd_tls_tunnel_new(HdTls *tls, int *fd);

/* The same for the side that has connected, which also waits for the handshake. */
HD_WAITS HdTlsTunnel *hd_tls_tunnel_dial(HdTls *tls, int *fd, int64_t deadline_us);

/* Sends what the kernel takes at once of the rest, and closes the TCP socket. */
void hd_tls_tunnel_free(HdTlsTunnel *tunnel);

/* The server's certificate and key, or a key that both sides share. */
#include "api/transport/tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/stat.h>
#include <unistd.h>

struct HdTls {
    HdCipherKey shared_key;
    char *certificate_path; /* NULL with a shared key */
    char *key_path;
    char *stamp; /* of the files when they were last read */
    SSL_CTX *context;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)

static bool check_readable(const char *what, const char *path, GError **error) {
    return access(path, R_OK) == 0 ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST, "cannot read the TLS %s %s: %s", what, path,
                   g_strerror(errno));
}

static bool fail(GError **error, const char *path, const char *advice) {
    const char *reason = ERR_reason_error_string(ERR_get_error());
    ERR_clear_error();
    return hd_fail(error, HD_ERROR_INVALID_REQUEST, "cannot use %s for TLS (%s): %s", path,
                   reason ? reason : "it does not fit", advice);
}

static bool read_files(const HdTls *tls, SSL_CTX *context, GError **error) {
    /* An empty passphrase, so that OpenSSL does not ask for one at the terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(context, "");
    if (SSL_CTX_use_PrivateKey_file(context, tls->key_path, SSL_FILETYPE_PEM) != 1) {
        return fail(error, tls->key_path, "give a private key as PEM, without a passphrase");
    }
    if (SSL_CTX_use_certificate_chain_file(context, tls->certificate_path) != 1) {
        return fail(error, tls->certificate_path,
                    "give the certificate as PEM, followed by its intermediates");
    }
    if (SSL_CTX_check_private_key(context) != 1) {
        ERR_clear_error();
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "the TLS key %s does not belong to the certificate %s", tls->key_path,
                       tls->certificate_path);
    }
    if (X509_cmp_current_time(X509_get0_notAfter(SSL_CTX_get0_certificate(context))) < 0) {
        g_warning("the TLS certificate %s has expired: renew it", tls->certificate_path);
    }
    return true;
}

static void tune(SSL_CTX *context) {
    /* HTTP and WebSocket say where each message ends, so an end without notice cuts none short. */
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
}

static SSL_CTX *load(const HdTls *tls, GError **error) {
    ERR_clear_error();
    g_autoptr(SSL_CTX) context = SSL_CTX_new(TLS_server_method());
    if (!context) {
        fail(error, "OpenSSL", "check its configuration");
        return NULL;
    }
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
    tune(context);
    bool ok = check_readable("certificate", tls->certificate_path, error) &&
              check_readable("key", tls->key_path, error) && read_files(tls, context, error);
    return ok ? g_steal_pointer(&context) : NULL;
}

static char *stamp_files(const HdTls *tls) {
    struct stat certificate = {0}, key = {0};
    stat(tls->certificate_path, &certificate);
    stat(tls->key_path, &key);
    return g_strdup_printf("%jd.%ld %jd.%ld", (intmax_t)certificate.st_ctim.tv_sec,
                           certificate.st_ctim.tv_nsec, (intmax_t)key.st_ctim.tv_sec,
                           key.st_ctim.tv_nsec);
}

HdTls *hd_tls_new(const char *certificate_path, const char *key_path, GError **error) {
    HdTls *tls = g_new(HdTls, 1);
    *tls = (HdTls){.certificate_path = g_strdup(certificate_path), .key_path = g_strdup(key_path)};
    tls->stamp = stamp_files(tls);
    tls->context = load(tls, error);
    if (!tls->context) {
        g_clear_pointer(&tls, hd_tls_free);
    }
    return tls;
}

static unsigned give_key(SSL *ssl, const char *identity, unsigned char *key, unsigned max_bytes) {
    const HdTls *tls = SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl));
    memcpy(key, tls->shared_key.bytes, sizeof tls->shared_key.bytes);
    return sizeof tls->shared_key.bytes;
}

static unsigned offer_key(SSL *ssl, const char *hint, char *identity, unsigned max_identity_bytes,
                          unsigned char *key, unsigned max_bytes) {
    g_strlcpy(identity, "hotdesk", max_identity_bytes);
    return give_key(ssl, identity, key, max_bytes);
}

/* A server has no certificate and a client trusts none, so only the key completes a handshake. */
HdTls *hd_tls_new_shared(const HdCipherKey *key) {
    HdTls *tls = g_new(HdTls, 1);
    *tls = (HdTls){*key, .context = SSL_CTX_new(TLS_method())};
    SSL_CTX_set_app_data(tls->context, tls);
    SSL_CTX_set_min_proto_version(tls->context, TLS1_3_VERSION);
    SSL_CTX_set_ciphersuites(tls->context, "TLS_AES_128_GCM_SHA256");
    SSL_CTX_set_num_tickets(tls->context, 0);
    SSL_CTX_set_psk_server_callback(tls->context, give_key);
    SSL_CTX_set_psk_client_callback(tls->context, offer_key);
    tune(tls->context);
    return tls;
}

void hd_tls_free(HdTls *tls) {
    SSL_CTX_free(tls->context);
    g_free(tls->certificate_path);
    g_free(tls->key_path);
    g_free(tls->stamp);
    g_free(tls);
}

SSL_CTX *hd_tls_current(HdTls *tls) {
    if (!tls->certificate_path) {
        return tls->context;
    }
    g_autofree char *earlier = tls->stamp;
    tls->stamp = stamp_files(tls);
    if (g_str_equal(earlier, tls->stamp)) {
        return tls->context;
    }
    g_autoptr(GError) failure = NULL;
    SSL_CTX *renewed = load(tls, &failure);
    if (renewed) {
        SSL_CTX_free(tls->context);
        tls->context = renewed;
    } else {
        g_warning("%s; the earlier certificate stays in use", failure->message);
    }
    return tls->context;
}

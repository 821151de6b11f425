#include "api/transport/pin.h"

#include <glib.h>
#include <openssl/pem.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)

char *hd_tls_pin(const char *certificate_path) {
    g_autoptr(BIO) file = BIO_new_file(certificate_path, "r");
    g_autoptr(X509) certificate = file ? PEM_read_bio_X509(file, NULL, NULL, NULL) : NULL;
    unsigned char *key = NULL;
    int size = certificate ? i2d_X509_PUBKEY(X509_get_X509_PUBKEY(certificate), &key) : 0;
    if (size <= 0) {
        return NULL;
    }
    unsigned char hash[SHA256_DIGEST_LENGTH];
    SHA256(key, (size_t)size, hash);
    OPENSSL_free(key);
    g_autofree char *text = g_base64_encode(hash, sizeof hash);
    return g_strconcat("sha256//", text, NULL);
}

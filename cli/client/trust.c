#include "cli/client/trust.h"

#include "common/file.h"
#include "common/home.h"

#include <limits.h>
#include <openssl/pem.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)

const char *hd_trust_authorities(const HdCall *call) {
    return hd_call_option_or_variable(call, "ca-cert", "HOTDESK_CA_CERT");
}

char *hd_trust_own_key(const HdCall *call) {
    g_autofree char *announcement = hd_home_path(hd_call_home(call), HD_HOME_CERTIFICATE);
    g_autoptr(GBytes) path = hd_file_read(announcement, PATH_MAX, NULL);
    g_autoptr(BIO) file = path ? BIO_new_file(g_bytes_get_data(path, NULL), "r") : NULL;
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

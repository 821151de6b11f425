#include "identity/master_key.h"

#include "common/file.h"
#include "common/home.h"
#include "identity/vault.h"

#include <sodium.h>

#define KEY_MAGIC "hotdesk master key 1\n"
#define FINGERPRINT_MAGIC "hotdesk master key fingerprint 1\n"
/* Part of the stored format. */
#define FINGERPRINT_CONTEXT "hd-print"

enum {
    FILE_MAX_BYTES = 4096,
    FINGERPRINT_BYTES = 16,
    FINGERPRINT_DIGITS = 2 * FINGERPRINT_BYTES,
};

typedef struct {
    char magic[sizeof KEY_MAGIC - 1];
    HdCipherKey key;
} KeyFile;

static char *fingerprint_of(const HdCipherKey *key) {
    unsigned char bytes[FINGERPRINT_BYTES];
    crypto_kdf_derive_from_key(bytes, sizeof bytes, 1, FINGERPRINT_CONTEXT, key->bytes);
    return sodium_bin2hex(g_malloc(FINGERPRINT_DIGITS + 1), FINGERPRINT_DIGITS + 1, bytes,
                          sizeof bytes);
}

char *hd_master_key_awaited(const char *home) {
    g_autofree char *path = hd_home_path(home, HD_HOME_MASTER_KEY);
    g_autoptr(GBytes) content = hd_file_read(path, FILE_MAX_BYTES, NULL);
    const char *text = content ? g_bytes_get_data(content, NULL) : NULL;
    if (!text || !g_str_has_prefix(text, FINGERPRINT_MAGIC)) {
        return NULL;
    }
    text += strlen(FINGERPRINT_MAGIC);
    return strspn(text, "0123456789abcdef") == FINGERPRINT_DIGITS
               ? g_strndup(text, FINGERPRINT_DIGITS)
               : NULL;
}

bool hd_master_key_read(const char *path, HdCipherKey *key, GError **error) {
    g_autoptr(GBytes) content = hd_file_read(path, FILE_MAX_BYTES, error);
    if (!content) {
        g_prefix_error(error, "the master key is out of reach: ");
        return false;
    }
    size_t size;
    const KeyFile *file = g_bytes_get_data(content, &size);
    if (size == sizeof *file && memcmp(file->magic, KEY_MAGIC, sizeof file->magic) == 0) {
        *key = file->key;
        return true;
    }
    return hd_cipher_key_parse((const char *)file, size, key) ||
           hd_fail(error, HD_ERROR_DAMAGED,
                   "%s is damaged, is no master key, or is from a later Hotdesk: put it back from "
                   "a backup",
                   path);
}

/* The identities that have a data key. The database is not asked, as it may have been lost. */
static GStrv list_key_holders(const char *home) {
    g_autofree char *parent = hd_home_path(home, HD_HOME_IDENTITIES);
    g_auto(GStrv) ids = hd_directory_list(parent);
    g_autoptr(GStrvBuilder) holders = g_strv_builder_new();
    for (GStrv id = ids; *id; id++) {
        g_autofree char *path = g_build_filename(parent, *id, HD_HOME_DATA_KEY, NULL);
        if (hd_id_is_valid(*id, "idn") && g_file_test(path, G_FILE_TEST_EXISTS)) {
            g_strv_builder_add(holders, *id);
        }
    }
    return g_strv_builder_end(holders);
}

static bool has_file(const char *home) {
    g_autofree char *path = hd_home_path(home, HD_HOME_MASTER_KEY);
    /* A link to a volume that is not mounted must not be replaced. */
    return g_file_test(path, G_FILE_TEST_EXISTS) || g_file_test(path, G_FILE_TEST_IS_SYMLINK);
}

bool hd_master_key_is_unset(const char *home) {
    g_auto(GStrv) holders = has_file(home) ? NULL : list_key_holders(home);
    return holders && !*holders;
}

/* One is enough, since another may be damaged. */
static bool opens_a_data_key(const char *home, const HdCipherKey *key) {
    g_auto(GStrv) holders = list_key_holders(home);
    bool opens = !*holders;
    for (GStrv id = holders; !opens && *id; id++) {
        g_auto(HdCipherKey) data_key = {0};
        opens = hd_vault_read_data_key(home, key, *id, &data_key, NULL);
    }
    return opens;
}

static bool load_inside(const char *home, HdCipherKey *key, GError **error) {
    g_autofree char *path = hd_home_path(home, HD_HOME_MASTER_KEY);
    g_autofree char *awaited = hd_master_key_awaited(home);
    if (awaited) {
        return hd_fail(error, HD_ERROR_DAMAGED,
                       "the master key of %s is kept outside it, and was not given: name the key "
                       "with the fingerprint %s by --master-key or a systemd credential",
                       home, awaited);
    }
    return has_file(home) ? hd_master_key_read(path, key, error)
                          : hd_fail(error, HD_ERROR_DAMAGED,
                                    "%s is missing, and this home's keys are encrypted with it: "
                                    "put it back from a backup, or give --master-key",
                                    path);
}

static bool load_outside(const char *home, const char *outside, HdCipherKey *key, GError **error) {
    g_autofree char *expected = hd_master_key_awaited(home);
    if (!expected && has_file(home)) {
        g_auto(HdCipherKey) inside = {0};
        if (!load_inside(home, &inside, error)) {
            return false;
        }
        expected = fingerprint_of(&inside);
    }
    if (!hd_master_key_read(outside, key, error)) {
        return false;
    }
    g_autofree char *found = fingerprint_of(key);
    if (!expected) {
        return opens_a_data_key(home, key) ||
               hd_fail(error, HD_ERROR_DAMAGED,
                       "%s is not the master key of %s: it opens none of that home's keys", outside,
                       home);
    }
    return g_str_equal(found, expected) ||
           hd_fail(error, HD_ERROR_DAMAGED,
                   "%s is not the master key of %s: its fingerprint is %s, and the home's is %s",
                   outside, home, found, expected);
}

bool hd_master_key_load(const char *home, const char *outside, HdCipherKey *key, GError **error) {
    return outside ? load_outside(home, outside, key, error) : load_inside(home, key, error);
}

static bool create_key(const char *path, HdCipherKey *key, GError **error) {
    randombytes_buf(key, sizeof *key);
    KeyFile file = {.key = *key};
    memcpy(file.magic, KEY_MAGIC, sizeof file.magic);
    bool ok = hd_file_replace(path, &file, sizeof file, 0600, error);
    hd_cipher_key_wipe(&file.key);
    return ok;
}

static bool note_fingerprint(const char *path, const HdCipherKey *key, GError **error) {
    g_autofree char *fingerprint = fingerprint_of(key);
    g_autofree char *text = g_strconcat(FINGERPRINT_MAGIC, fingerprint, "\n", NULL);
    return hd_file_replace(path, text, strlen(text), 0600, error);
}

bool hd_master_key_open(const char *home, const char *outside, bool is_first, HdCipherKey *key,
                        GError **error) {
    g_autofree char *path = hd_home_path(home, HD_HOME_MASTER_KEY);
    bool is_unset = hd_master_key_is_unset(home);
    if (is_unset && !is_first) {
        return load_inside(home, key, error); /* which says that it is missing */
    }
    if (is_unset && !outside) {
        return create_key(path, key, error);
    }
    return hd_master_key_load(home, outside, key, error) &&
           (has_file(home) || note_fingerprint(path, key, error));
}

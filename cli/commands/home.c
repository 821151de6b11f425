#include "cli/commands/home.h"

#include "cli/commands.h"
#include "cli/output.h"
#include "common/file.h"
#include "common/generation.h"
#include "common/home.h"
#include "identity/master_key.h"

#include <fcntl.h>
#include <sodium.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

bool hd_home_check_owner(const char *home, GError **error) {
    g_autofree char *path = hd_home_path(home, HD_HOME_MASTER_KEY);
    struct stat status;
    if (stat(path, &status) < 0) {
        return hd_fail_errno(error, "cannot find a home at %s; give the service's --home", home);
    }
    return status.st_uid == geteuid() ||
           hd_fail(error, HD_ERROR_FORBIDDEN,
                   "the home %s is another user's: run this as that one, with `sudo -u '#%u'`",
                   home, (unsigned)status.st_uid);
}

bool hd_home_try_lock(const char *home, int *fd, GError **error) {
    g_autofree char *path = hd_home_path(home, HD_HOME_LOCK);
    *fd = hd_file_open(path, O_RDWR | O_CREAT, error);
    bool is_open = *fd >= 0;
    if (is_open && flock(*fd, LOCK_EX | LOCK_NB) < 0) {
        hd_fd_close(fd);
    }
    return is_open;
}

bool hd_home_read_key(const HdCall *call, HdCipherKey *storage, const HdCipherKey **key,
                      GError **error) {
    const char *path = hd_call_option(call, "key-file", NULL);
    *key = path ? storage : NULL;
    return !path || hd_cipher_key_read(path, storage, error);
}

void hd_home_mention_master_key(const char *home) {
    g_autofree char *fingerprint = hd_master_key_awaited(home);
    if (fingerprint) {
        g_printerr("The master key is not in the backup. Serving a restored home takes the key "
                   "with the fingerprint %s.\n",
                   fingerprint);
    }
}

void hd_home_print(const HdCall *call, const json_t *manifest) {
    g_autoptr(json_t) summary = json_object();
    const char *const *shown =
        HD_STRINGS("created_at", "version", "desktops", "snapshots", "images");
    for (const char *const *field = shown; *field; field++) {
        json_object_set(summary, *field, json_object_get(manifest, *field));
    }
    hd_output_reply(call, summary, NULL);
}

static bool accept_database(HdCall *call, GError **error) {
    const char *home = hd_call_home(call);
    hd_autofd int lock = -1;
    if (!hd_home_check_owner(home, error) || !hd_home_try_lock(home, &lock, error) ||
        (lock < 0 && !hd_fail(error, HD_ERROR_CONFLICT, "first stop the service of %s", home)) ||
        !hd_generation_accept(home, error)) {
        return false;
    }
    g_printerr("The next start takes the database as it is.\n");
    return true;
}

/* It replaces no file, as that may be the only key of something. */
static bool new_key(HdCall *call, GError **error) {
    const char *path = hd_call_argument(call, 0);
    g_auto(HdCipherKey) key = {0};
    randombytes_buf(&key, sizeof key);
    g_autofree char *digits = hd_cipher_key_format(&key);
    g_autofree char *line = g_strconcat(digits, "\n", NULL);
    if (g_str_equal(path, "-")) {
        fputs(line, stdout);
        return true;
    }
    g_autofree char *directory = g_path_get_dirname(path);
    hd_autofd int fd = hd_file_open(path, O_WRONLY | O_CREAT | O_EXCL, error);
    return fd >= 0 && hd_fd_write(fd, line, strlen(line), path, error) &&
           hd_file_sync(path, error) && hd_file_sync(directory, error);
}

#define KEY_OF_BACKUP HD_OPTIONS({"key-file", "FILE", "The key that it is encrypted with"})

const HdCommand hd_commands_home[] = {
    {
        .name = "home backup",
        .summary = "Write all of a home, and the images, to one file",
        .arguments = "FILE",
        .details =
            "Run it on the service's host and as its user, whether or not it is running.\n"
            "Desktops run on, after a pause as for a snapshot. FILE may be - for a pipe.\n\n"
            "Without --key-file it is not encrypted. It holds every disk and, unless the\n"
            "master key is kept outside the home, every secret. No later erasure reaches it.",
        .options =
            HD_OPTIONS({"no-images", NULL, "Leave the images out, and keep them yourself"},
                       {"key-file", "FILE", "Encrypt it with this key, from `home new-key`"}),
        .uses = HD_USES_SERVICE | HD_USES_IMAGES | HD_USES_MASTER_KEY,
        .examples = HD_STRINGS("hotdesk home backup hotdesk.tar.zst",
                               "hotdesk home backup --key-file backup.key hotdesk.backup"),
        .run = hd_home_backup,
    },
    {
        .name = "home verify",
        .summary = "Check that a backup is whole, and say what it holds",
        .arguments = "FILE",
        .options = KEY_OF_BACKUP,
        .uses = HD_USES_JSON,
        .examples = HD_STRINGS("hotdesk home verify hotdesk.tar.zst"),
        .run = hd_home_verify,
    },
    {
        .name = "home restore",
        .summary = "Unpack a backup into an empty home",
        .arguments = "FILE",
        .details = "Images that --images lacks are added to it. Desktops that were running are\n"
                   "suspended, and resume when they are next used.",
        .options = KEY_OF_BACKUP,
        .uses = HD_USES_HOME | HD_USES_IMAGES | HD_USES_JSON,
        .examples = HD_STRINGS("hotdesk home restore hotdesk.tar.zst --home ./restored"),
        .run = hd_home_restore,
    },
    {
        .name = "home new-key",
        .summary = "Write a random key, for backups, archives or a new home",
        .arguments = "FILE",
        .details = "FILE must not exist, and may be - for standard output. Keep a copy elsewhere:\n"
                   "what a key encrypts cannot be opened without it.",
        .examples = HD_STRINGS("hotdesk home new-key backup.key"),
        .run = new_key,
    },
    {
        .name = "home accept-database",
        .summary = "Go on with a database that is too old, or without one",
        .details =
            "Use it only if the right database cannot be put back. What happened since the\n"
            "copy was made is forgotten, so revoked keys work again. Desktops, snapshots and\n"
            "images that the database does not know are kept: see `hotdesk quarantine`.",
        .uses = HD_USES_HOME,
        .examples = HD_STRINGS("hotdesk home accept-database"),
        .run = accept_database,
    },
    {NULL},
};

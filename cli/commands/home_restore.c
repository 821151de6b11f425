/* `home restore` and `home verify`. All is unpacked aside and checked before any is put in place.
 */
#include "cli/commands/home.h"

#include "common/file.h"
#include "common/home.h"
#include "common/task.h"
#include "images/homes.h"
#include "images/store.h"
#include "service/backup/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define ASIDE ".restoring"

typedef struct {
    HdBackupFile *file;
    const char *home;
    const char *images;
    char *home_aside;
    char *images_aside; /* NULL if the backup has none */
    GError **error;
    bool ok;
} Restore;

/* `*fd` must stay open as long as the result is used. */
static HdBackupFile *open_backup(const HdCall *call, int *fd, GError **error) {
    const char *path = hd_call_argument(call, 0);
    g_auto(HdCipherKey) storage = {0};
    const HdCipherKey *key;
    if (!hd_home_read_key(call, &storage, &key, error)) {
        return NULL;
    }
    *fd = g_str_equal(path, "-") ? dup(STDIN_FILENO) : hd_file_open(path, O_RDONLY, error);
    return *fd >= 0 ? hd_backup_file_open(*fd, key, error) : NULL;
}

/* The default folder of images lies in the default home. */
static bool check_empty(const Restore *restore, GError **error) {
    g_auto(GStrv) names = hd_directory_list(restore->home);
    for (GStrv name = names; *name; name++) {
        g_autofree char *path = g_build_filename(restore->home, *name, NULL);
        if (!g_strv_contains(HD_STRINGS(HD_HOME_LOCK, "lost+found", ASIDE), *name) &&
            !g_str_equal(path, restore->images)) {
            return hd_fail(error, HD_ERROR_CONFLICT,
                           "%s is not empty, as it holds %s: give --home a new folder",
                           restore->home, *name);
        }
    }
    return true;
}

/* What is restored whole or not at all: a version, or a file beside the versions. `name` starts
 * with the backup's folder of images. */
static char *unit_in_store(const Restore *restore, const char *name) {
    g_auto(GStrv) parts = g_strsplit(name, "/", 4);
    return g_strv_length(parts) > 2 && *parts[2]
               ? g_build_filename(restore->images, parts[1], parts[2], NULL)
               : NULL;
}

static bool is_in_store(const Restore *restore, const char *name) {
    g_autofree char *unit = unit_in_store(restore, name);
    return unit && g_file_test(unit, G_FILE_TEST_EXISTS);
}

/* Two builds of one version differ in their bytes, and in the names of their template's files. */
static bool check_same_builds(const Restore *restore, const json_t *names, GError **error) {
    for (size_t i = 0; json_is_string(json_array_get(names, i)); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        g_autofree char *unit = unit_in_store(restore, name);
        g_autofree char *path = g_build_filename(restore->images, strchr(name, '/'), NULL);
        if (is_in_store(restore, name) && !g_file_test(path, G_FILE_TEST_EXISTS)) {
            return hd_fail(error, HD_ERROR_CONFLICT,
                           "%s is another build than the backup's desktops stand on: give --images "
                           "a new folder, here and to `hotdesk serve`",
                           unit);
        }
    }
    return true;
}

static char *place(void *data, const char *name, bool *is_there) {
    const Restore *restore = data;
    const char *below = strchr(name, '/');
    if (g_str_has_prefix(name, HD_BACKUP_HOME "/")) {
        return g_build_filename(restore->home_aside, below, NULL);
    }
    if (!restore->images_aside || !g_str_has_prefix(name, HD_BACKUP_IMAGES "/")) {
        return NULL;
    }
    *is_there = is_in_store(restore, name);
    return g_build_filename(*is_there ? restore->images : restore->images_aside, below, NULL);
}

static bool sync_file_system(const char *path, GError **error) {
    hd_autofd int fd = hd_file_open(path, O_RDONLY, error);
    return fd >= 0 && (syncfs(fd) == 0 || hd_fail_errno(error, "cannot write to %s", path));
}

/* Moves what `to` lacks, and goes into the directories that both have. */
static bool move_into(const char *from, const char *to, GError **error) {
    g_auto(GStrv) names = hd_directory_list(from);
    bool ok = true;
    for (GStrv name = names; ok && *name; name++) {
        g_autofree char *source = g_build_filename(from, *name, NULL);
        g_autofree char *target = g_build_filename(to, *name, NULL);
        if (!g_file_test(target, G_FILE_TEST_EXISTS)) {
            ok = rename(source, target) == 0 || hd_fail_errno(error, "cannot make %s", target);
        } else if (g_file_test(source, G_FILE_TEST_IS_DIR)) {
            ok = move_into(source, target, error);
        }
    }
    return ok && hd_file_sync(to, error);
}

static bool make_aside(const char *path, GError **error) {
    return !path || (hd_file_remove(path, error) && hd_directory_make(path, error));
}

/* A service does not open a database without master.key, which is moved after it and its files. */
static bool unpack(Restore *restore, GError **error) {
    return make_aside(restore->home_aside, error) && make_aside(restore->images_aside, error) &&
           hd_backup_file_unpack(restore->file, place, restore, error) &&
           (!restore->images_aside || (sync_file_system(restore->images_aside, error) &&
                                       move_into(restore->images_aside, restore->images, error))) &&
           sync_file_system(restore->home_aside, error) &&
           move_into(restore->home_aside, restore->home, error);
}

static bool lock_home(const Restore *restore, int *fd, GError **error) {
    return check_empty(restore, error) && hd_directory_make(restore->home, error) &&
           hd_home_try_lock(restore->home, fd, error) &&
           (*fd >= 0 || hd_fail(error, HD_ERROR_CONFLICT, "%s is in use", restore->home));
}

static HD_WAITS void run(void *data) {
    Restore *restore = data;
    GError **error = restore->error;
    const json_t *names = json_object_get(hd_backup_file_manifest(restore->file), "image_files");
    bool has_images = json_array_size(names) > 0;
    hd_autofd int home_lock = -1, store_lock = -1;
    if (!check_same_builds(restore, names, error) || !lock_home(restore, &home_lock, error) ||
        (has_images && (store_lock = hd_store_lock(restore->images, NULL, NULL, error)) < 0)) {
        return;
    }
    g_autofree char *home_aside = g_build_filename(restore->home, ASIDE, NULL);
    g_autofree char *images_aside =
        has_images ? g_build_filename(restore->images, HD_STORE_BUILD_AREA, ASIDE, NULL) : NULL;
    restore->home_aside = home_aside;
    restore->images_aside = images_aside;
    restore->ok = unpack(restore, error);
    if (restore->ok) {
        hd_image_homes_add(restore->images, restore->home);
    }
    hd_file_remove(home_aside, NULL);
    if (images_aside) {
        hd_file_remove(images_aside, NULL);
    }
}

bool hd_home_restore(HdCall *call, GError **error) {
    hd_autofd int fd = -1;
    g_autoptr(HdBackupFile) file = open_backup(call, &fd, error);
    Restore restore = {file, hd_call_home(call), hd_call_images(call), .error = error};
    if (file) {
        hd_task_run(run, &restore);
    }
    if (restore.ok) {
        hd_home_mention_master_key(restore.home);
        hd_home_print(call, hd_backup_file_manifest(file));
    }
    return restore.ok;
}

static char *drop(void *data, const char *name, bool *is_there) {
    return NULL;
}

bool hd_home_verify(HdCall *call, GError **error) {
    hd_autofd int fd = -1;
    g_autoptr(HdBackupFile) file = open_backup(call, &fd, error);
    if (!file || !hd_backup_file_unpack(file, drop, NULL, error)) {
        return false;
    }
    hd_home_print(call, hd_backup_file_manifest(file));
    return true;
}

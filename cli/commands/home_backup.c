/* `home backup`: gets a home that holds still, and writes it out. */
#include "cli/commands/home.h"

#include "cli/client/client.h"
#include "cli/client/local_file.h"
#include "common/file.h"
#include "common/home.h"
#include "service/backup/backup.h"
#include "service/backup/file.h"
#include "service/service.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

typedef struct {
    HdCall *call;
    const char *home;
    int home_lock;
    HdId id;
    char *staged; /* the copy that a service makes; NULL if the home itself is read */
    int staged_lock;
    int64_t staged_entries;
} Source;

static void source_clear(Source *source) {
    if (source->staged) {
        hd_file_remove(source->staged, NULL);
    }
    g_free(source->staged);
    hd_fd_close(&source->staged_lock);
    hd_fd_close(&source->home_lock);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Source, source_clear)

static bool make_staging(Source *source, GError **error) {
    source->id = hd_id_new("bak");
    source->staged = hd_backup_directory(source->home, source->id.text);
    return hd_directory_make(source->staged, error) &&
           (source->staged_lock = hd_file_open(source->staged, O_RDONLY, error)) >= 0 &&
           (flock(source->staged_lock, LOCK_EX) == 0 ||
            hd_fail_errno(error, "cannot lock %s", source->staged));
}

static bool stage_by_service(Source *source, GError **error) {
    g_autoptr(HdCaller) caller = hd_caller_new(source->call, error);
    if (!caller || !make_staging(source, error)) {
        return false;
    }
    g_autoptr(json_t) body = json_pack("{s:s}", "id", source->id.text);
    g_autoptr(json_t) reply =
        hd_caller_send(caller, &(HdTransfer){"POST", "/v1/backups", .body = body}, error);
    source->staged_entries = json_integer_value(json_object_get(reply, "entries"));
    return reply != NULL;
}

static HD_WAITS bool stage_adopted(HdProvisioner *provisioner, void *data, GError **error) {
    Source *source = data;
    g_autoptr(HdBackup) backup =
        make_staging(source, error) ? hd_backup_new(provisioner, source->id.text, error) : NULL;
    bool ok = backup != NULL;
    for (HdDesktop *desktop; ok && (desktop = hd_backup_next_desktop(backup));) {
        ok = hd_backup_add_desktop(backup, desktop, error);
        hd_desktop_unref(desktop);
    }
    return ok && hd_backup_finish(backup, &source->staged_entries, error);
}

/* Desktops outlive their service, and only one that has adopted them can save them. */
static bool stage_as_service(Source *source, GError **error) {
    g_autofree char *path = hd_home_path(source->home, HD_HOME_LAUNCHER);
    g_autoptr(GBytes) flags = hd_file_read(path, PATH_MAX, error);
    if (!flags) {
        return false;
    }
    g_auto(GStrv) words = g_strsplit(g_bytes_get_data(flags, NULL), " ", 4);
    guint count = g_strv_length(words);
    HdServiceOptions options = {
        .provisioner = {source->home, hd_call_images(source->call)},
        .log.level = G_LOG_LEVEL_WARNING,
        .launcher = count > 1 ? words[1] : "qemu",
        .libvirt_uri = count > 3 ? words[3] : NULL,
        .master_key = hd_call_master_key(source->call),
        .errand = stage_adopted,
        .errand_data = source,
    };
    hd_fd_close(&source->home_lock);
    bool ok = hd_accel_choose(hd_call_option(source->call, "accel", "auto"),
                              &options.provisioner.accel, error) &&
              hd_service_run(&options, error);
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    signal(SIGHUP, SIG_DFL);
    return ok;
}

static bool hold_still(Source *source, GError **error) {
    if (!hd_home_try_lock(source->home, &source->home_lock, error)) {
        return false;
    }
    g_autofree char *path = hd_home_path(source->home, HD_HOME_MACHINES);
    g_auto(GStrv) machines = hd_directory_list(path);
    return source->home_lock < 0 ? stage_by_service(source, error)
                                 : !machines[0] || stage_as_service(source, error);
}

static bool add_below(GArray *tree, const char *directory, const char *prefix,
                      const char *const *names, GError **error) {
    for (const char *const *name = names; *name; name++) {
        g_autofree char *path = g_build_filename(directory, *name, NULL);
        g_autofree char *entry = g_build_filename(prefix, *name, NULL);
        if (**name != '.' && !hd_tree_add(tree, path, entry, error)) {
            return false;
        }
    }
    return true;
}

static bool add_home(GArray *tree, const Source *source, GError **error) {
    if (!source->staged) {
        return add_below(tree, source->home, HD_BACKUP_HOME,
                         HD_STRINGS(HD_HOME_DATABASE, HD_HOME_DATABASE_LOG, HD_HOME_MASTER_KEY,
                                    HD_HOME_ADMIN_TOKEN, HD_HOME_IDENTITIES),
                         error);
    }
    return hd_tree_add(tree, source->staged, HD_BACKUP_HOME, error) &&
           (tree->len == source->staged_entries ||
            hd_fail(error, HD_ERROR_CONFLICT,
                    "the service was restarted during the backup: run it again"));
}

/* A folder that holds none was named by mistake, and the backup could not be restored. */
static bool add_images(GArray *tree, const char *images, GError **error) {
    g_auto(GStrv) names = hd_directory_list(images);
    guint count_before = tree->len;
    return add_below(tree, images, HD_BACKUP_IMAGES, (const char *const *)names, error) &&
           (tree->len > count_before ||
            hd_fail(error, HD_ERROR_IMAGE_NOT_FOUND,
                    "there are no images in %s: give the service's --images, or --no-images",
                    images));
}

static json_t *describe(const GArray *tree) {
    json_int_t desktops = 0, snapshots = 0;
    json_t *images = json_array(), *image_files = json_array();
    for (guint i = 0; i < tree->len; i++) {
        const HdTreeEntry *entry = &g_array_index(tree, HdTreeEntry, i);
        g_auto(GStrv) parts = g_strsplit(entry->name, "/", -1);
        guint depth = g_strv_length(parts);
        if (g_str_equal(parts[0], HD_BACKUP_HOME)) {
            desktops += depth == 5 && g_str_equal(parts[3], HD_HOME_DESKTOPS);
            snapshots += depth == 5 && g_str_equal(parts[3], HD_HOME_SNAPSHOTS);
        } else if (depth > 3) {
            json_array_append_new(image_files, hd_json_text(entry->name, -1));
        } else if (depth == 3 && S_ISDIR(entry->status.st_mode)) {
            json_array_append_new(images, hd_json_text(strchr(entry->name, '/') + 1, -1));
        }
    }
    return json_pack("{s:o, s:s, s:I, s:I, s:o, s:o}", "created_at",
                     hd_json_time(hd_clock_now_ms()), "version", HD_VERSION, "desktops", desktops,
                     "snapshots", snapshots, "images", images, "image_files", image_files);
}

static bool pour(void *download, const void *bytes, size_t size, GError **error) {
    return hd_download_write(download, bytes, size, error);
}

bool hd_home_backup(HdCall *call, GError **error) {
    const char *path = hd_call_argument(call, 0);
    bool is_piped = g_str_equal(path, "-");
    if (is_piped && isatty(STDOUT_FILENO)) {
        return hd_call_misuse(call, error, "a backup is not for a terminal: name a file");
    }
    g_auto(HdCipherKey) storage = {0};
    const HdCipherKey *key;
    if (!hd_home_read_key(call, &storage, &key, error)) {
        return false;
    }
    umask(0077);
    g_auto(Source) source = {call, hd_call_home(call), .home_lock = -1, .staged_lock = -1};
    g_autoptr(HdDownload) output =
        hd_home_check_owner(source.home, error) ? hd_download_new(path, error) : NULL;
    g_autoptr(GArray) tree = hd_tree_new();
    if (!output || !hold_still(&source, error) || !add_home(tree, &source, error) ||
        (!hd_call_has(call, "no-images") && !add_images(tree, hd_call_images(call), error))) {
        return false;
    }
    g_autoptr(json_t) manifest = describe(tree);
    if (!hd_backup_file_write(manifest, tree, key, pour, output, error) ||
        !hd_download_finish(output, error)) {
        return false;
    }
    hd_home_mention_master_key(source.home);
    if (!is_piped) {
        hd_home_print(call, manifest);
    }
    return true;
}

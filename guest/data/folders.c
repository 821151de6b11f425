#include "guest/data/folders.h"

#include "guest/data/files.h"
#include "guest/data/reply.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_ENTRIES 1000
#define OPEN_FOLDER (O_PATH | O_DIRECTORY | O_CLOEXEC)
/* What an entry is called until it takes its place. It never outlasts a request. */
#define DRAFT_NAME ".hotdesk-draft"

static const char *text_at(const json_t *request, const char *name) {
    const char *text = json_string_value(json_object_get(request, name));
    return text ? text : "";
}

static json_t *valid_text(const char *bytes) {
    g_autofree char *text = g_utf8_make_valid(bytes, -1);
    return json_string(text);
}

/* NULL if it has gone. */
static json_t *describe(int folder, const char *name) {
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
        return NULL;
    }
    char target[PATH_MAX] = "";
    bool is_link = S_ISLNK(status.st_mode);
    bool is_readable = is_link ? readlinkat(folder, name, target, sizeof target - 1) > 0
                               : faccessat(folder, name, R_OK, 0) == 0;
    is_readable &= g_utf8_validate(name, -1, NULL) && g_utf8_validate(target, -1, NULL);
    const char *type = S_ISREG(status.st_mode)   ? "file"
                       : S_ISDIR(status.st_mode) ? "directory"
                       : is_link                 ? "symlink"
                                                 : "other";
    json_int_t modified_ms = MIN(MAX(status.st_mtim.tv_sec, 0), INT64_MAX / 1000 - 1) * 1000 +
                             status.st_mtim.tv_nsec / 1000000;
    return json_pack("{so ss sI sI si so* so*}", "name", valid_text(name), "type", type, "bytes",
                     (json_int_t)status.st_size, "modified_ms", modified_ms, "mode",
                     (int)(status.st_mode & 0777), "target", is_link ? valid_text(target) : NULL,
                     "unreadable", is_readable ? NULL : json_true());
}

static int compare_names(const void *first, const void *second, void *unused) {
    return strcmp(first, second);
}

/* Holds the first `count` names after `after`, as they are shown, each with its true bytes. */
static GTree *read_names(DIR *folder, const char *after, int count) {
    GTree *names = g_tree_new_full(compare_names, NULL, g_free, g_free);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        g_autofree char *shown = g_utf8_make_valid(entry->d_name, -1);
        if (strcmp(shown, after) > 0 && !g_str_equal(shown, ".") && !g_str_equal(shown, "..")) {
            g_tree_insert(names, g_steal_pointer(&shown), g_strdup(entry->d_name));
        }
        if (g_tree_nnodes(names) > count) {
            g_tree_remove(names, g_tree_node_key(g_tree_node_last(names)));
        }
    }
    return names;
}

bool hd_folder_list(const json_t *request, json_t *reply, GError **error) {
    int64_t count = 0;
    if (!hd_request_integer(request, "count", 1, MAX_ENTRIES, &count, error)) {
        return false;
    }
    const char *path = text_at(request, "path");
    g_autofree char *inside = *path ? g_strconcat(path, "/.", NULL) : g_strdup("");
    DIR *folder = opendir(inside); /* so that a folder which cannot be entered is refused too */
    if (!folder) {
        return hd_refuse_path(error, "list", path);
    }
    g_autoptr(GTree) names = read_names(folder, text_at(request, "after"), (int)count + 1);
    json_t *entries = json_array();
    GTreeNode *node = g_tree_node_first(names);
    for (; node && count > 0; node = g_tree_node_next(node), count--) {
        json_array_append_new(entries, describe(dirfd(folder), g_tree_node_value(node)));
    }
    closedir(folder);
    json_object_set_new(reply, "entries", entries);
    json_object_set_new(reply, "more", json_boolean(node != NULL));
    return true;
}

/* Opens the folder that holds `name` beneath `path`, and makes what is missing on the way. It
 * follows no link below `path`. Gives -1 on failure. */
static int open_parent(const char *path, const char *name, GError **error) {
    int folder = open(path, OPEN_FOLDER);
    if (folder < 0 && errno == ENOENT && g_mkdir_with_parents(path, 0755) == 0) {
        folder = open(path, OPEN_FOLDER);
    }
    if (folder < 0) {
        hd_refuse_path(error, "make the folder", path);
    }
    g_auto(GStrv) parts = g_strsplit(name, "/", -1);
    for (char **part = parts; folder >= 0 && part[0] && part[1]; part++) {
        int parent = folder;
        bool exists = mkdirat(parent, *part, 0755) == 0 || errno == EEXIST;
        bool climbs = g_str_equal(*part, "..");
        folder = exists && !climbs ? openat(parent, *part, OPEN_FOLDER | O_NOFOLLOW) : -1;
        if (folder < 0 && (climbs || errno == ENOTDIR)) {
            hd_refuse(error, HD_REFUSAL_INVALID_REQUEST,
                      "%.200s could escape the folder, as %.200s is a link or no folder", name,
                      *part);
        } else if (folder < 0) {
            hd_refuse_path(error, "make the folder of", name);
        }
        close(parent);
    }
    return folder;
}

static const char *last_part(const char *name) {
    return strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
}

static bool draft_file(int folder, const json_t *request, mode_t mode, GError **error) {
    bool is_begun = json_object_get(request, "handle") != NULL;
    int fd = is_begun ? hd_file_take(request, error)
                      : openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0) {
        return is_begun ? false : hd_refuse_path(error, "write", text_at(request, "name"));
    }
    g_autofree char *source = g_strdup_printf("/proc/self/fd/%d", fd);
    bool ok = (hd_file_write_payload(fd, request) && fchmod(fd, mode) == 0 &&
               linkat(AT_FDCWD, source, folder, DRAFT_NAME, AT_SYMLINK_FOLLOW) == 0) ||
              hd_refuse_path(error, "write", text_at(request, "name"));
    close(fd);
    return ok;
}

static bool draft_hard_link(int folder, const json_t *request, GError **error) {
    const char *target = text_at(request, "target");
    int source = open_parent(text_at(request, "path"), target, error);
    if (source < 0) {
        return false;
    }
    bool ok = linkat(source, last_part(target), folder, DRAFT_NAME, 0) == 0 ||
              hd_refuse_path(error, "link to", target);
    close(source);
    return ok;
}

static bool place_in(int folder, const json_t *request, GError **error) {
    const char *name = text_at(request, "name"), *type = text_at(request, "type");
    mode_t mode = json_integer_value(json_object_get(request, "mode")) & 0777;
    if (g_str_equal(type, "directory")) {
        struct stat status;
        /* Its entries are still to come, so it must be writable. */
        return !*name || mkdirat(folder, last_part(name), mode | 0700) == 0 ||
               (errno == EEXIST &&
                fstatat(folder, last_part(name), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                S_ISDIR(status.st_mode)) ||
               hd_refuse_path(error, "make the folder", name);
    }
    unlinkat(folder, DRAFT_NAME, 0);
    bool ok = g_str_equal(type, "file") ? draft_file(folder, request, mode, error)
              : g_str_equal(type, "link")
                  ? draft_hard_link(folder, request, error)
                  : symlinkat(text_at(request, "target"), folder, DRAFT_NAME) == 0 ||
                        hd_refuse_path(error, "make the link", name);
    json_int_t modified_ms = json_integer_value(json_object_get(request, "modified_ms"));
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                               {modified_ms / 1000, modified_ms % 1000 * 1000000}};
    utimensat(folder, DRAFT_NAME, times, AT_SYMLINK_NOFOLLOW);
    ok = ok && (renameat(folder, DRAFT_NAME, folder, last_part(name)) == 0 ||
                hd_refuse_path(error, "replace", name));
    unlinkat(folder, DRAFT_NAME, 0);
    return ok;
}

bool hd_folder_place(const json_t *request, json_t *reply, GError **error) {
    int folder = open_parent(text_at(request, "path"), text_at(request, "name"), error);
    if (folder < 0) {
        return false;
    }
    bool ok = place_in(folder, request, error);
    close(folder);
    return ok;
}

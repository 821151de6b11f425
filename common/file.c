#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

void hd_fd_close(int *fd) {
    if (*fd >= 0) {
        close(g_steal_fd(fd));
    }
}

int hd_file_open(const char *path, int flags, GError **error) {
    int fd = open(path, flags | O_CLOEXEC, 0600);
    if (fd < 0) {
        hd_error_set_errno(error, "cannot open %s", path);
    }
    return fd;
}

bool hd_fd_write_at(int fd, const void *data, size_t size, off_t offset, const char *what,
                    GError **error) {
    for (size_t done = 0; done < size;) {
        const char *rest = (const char *)data + done;
        ssize_t count = offset < 0 ? write(fd, rest, size - done)
                                   : pwrite(fd, rest, size - done, offset + (off_t)done);
        if (count < 0 && errno != EINTR) {
            return hd_fail_errno(error, "cannot write %s", what);
        }
        done += (size_t)MAX(count, 0);
    }
    return true;
}

bool hd_fd_write(int fd, const void *data, size_t size, const char *what, GError **error) {
    return hd_fd_write_at(fd, data, size, -1, what, error);
}

bool hd_fd_read_at(int fd, void *data, size_t size, off_t offset, const char *what,
                   GError **error) {
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(fd, (char *)data + done, size - done, offset + (off_t)done);
        if (count == 0) {
            return hd_fail(error, HD_ERROR_DAMAGED, "%s is damaged: it ends early", what);
        }
        if (count < 0 && errno != EINTR) {
            return hd_fail_errno(error, "cannot read %s", what);
        }
        done += (size_t)MAX(count, 0);
    }
    return true;
}

GBytes *hd_file_read(const char *path, size_t max_bytes, GError **error) {
    hd_autofd int fd = hd_file_open(path, O_RDONLY, error);
    if (fd < 0) {
        return NULL;
    }
    g_autoptr(GString) content = g_string_new(NULL);
    char chunk[65536];
    ssize_t count;
    while ((count = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk))) > 0) {
        if (content->len + (size_t)count > max_bytes) {
            hd_error_set(error, HD_ERROR_TOO_LARGE, "%s is over the limit of %zu bytes", path,
                         max_bytes);
            return NULL;
        }
        g_string_append_len(content, chunk, count);
    }
    if (count < 0) {
        hd_error_set_errno(error, "cannot read %s", path);
        return NULL;
    }
    return g_string_free_to_bytes(g_steal_pointer(&content));
}

bool hd_file_replace(const char *path, const void *data, size_t size, int mode, GError **error) {
    g_autofree char *temporary = g_strconcat(path, ".XXXXXX", NULL);
    hd_autofd int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, mode);
    if (fd < 0) {
        return hd_fail_errno(error, "cannot create %s", path);
    }
    bool ok = hd_fd_write(fd, data, size, path, error);
    if (ok && (fsync(fd) < 0 || rename(temporary, path) < 0)) {
        ok = hd_fail_errno(error, "cannot write %s", path);
    }
    if (!ok) {
        unlink(temporary);
        return false;
    }
    g_autofree char *directory = g_path_get_dirname(path);
    return hd_file_sync(directory, error);
}

bool hd_file_sync(const char *path, GError **error) {
    hd_autofd int fd = hd_file_open(path, O_RDONLY, error);
    return fd >= 0 && (fsync(fd) == 0 || hd_fail_errno(error, "cannot sync %s", path));
}

bool hd_directory_make(const char *path, GError **error) {
    return g_mkdir_with_parents(path, 0700) == 0 ||
           hd_fail_errno(error, "cannot make the directory %s", path);
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

GStrv hd_directory_list(const char *path) {
    GPtrArray *names = g_ptr_array_new();
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    const char *name;
    while (directory && (name = g_dir_read_name(directory))) {
        g_ptr_array_add(names, g_strdup(name));
    }
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, FALSE);
}

int64_t hd_file_system_free_bytes(const char *path) {
    struct statvfs space;
    return statvfs(path, &space) == 0 ? (int64_t)(space.f_bavail * space.f_frsize) : 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    return remove(path) == 0 || errno == ENOENT ? 0 : -1;
}

bool hd_file_remove(const char *path, GError **error) {
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0 || errno == ENOENT ||
           hd_fail_errno(error, "cannot remove %s", path);
}

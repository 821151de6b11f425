#include "snapshots/files.h"

#include "common/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    STATE_MAX_BYTES = 1024 * 1024 * 1024
};

char *hd_files_name(const char *id) {
    const char *ending = g_str_has_prefix(id, "lyr_")   ? ".qcow2"
                         : g_str_has_prefix(id, "pck_") ? ".pages"
                                                        : ".state";
    return g_strconcat(id, ending, NULL);
}

char *hd_files_path(const char *directory, const char *id) {
    g_autofree char *name = hd_files_name(id);
    return g_build_filename(directory, name, NULL);
}

int hd_files_open(const char *directory, const char *id, GError **error) {
    g_autofree char *path = hd_files_path(directory, id);
    if (access(path, F_OK) < 0 && errno == ENOENT) {
        g_autofree char *name = hd_files_name(id);
        hd_error_set(error, HD_ERROR_DAMAGED, "the saved state is damaged: %s is missing", name);
        return -1;
    }
    return hd_file_open(path, O_RDONLY, error);
}

HdState *hd_files_read_state(const char *directory, const char *id, GError **error) {
    hd_autofd int fd = hd_files_open(directory, id, error);
    if (fd < 0) {
        return NULL;
    }
    size_t size = (size_t)CLAMP(lseek(fd, 0, SEEK_END), 0, STATE_MAX_BYTES);
    void *content = g_malloc(size);
    g_autoptr(GBytes) bytes = g_bytes_new_take(content, size);
    g_autoptr(HdState) state = hd_fd_read_at(fd, content, size, 0, "the saved state", error)
                                   ? hd_state_decode(bytes, error)
                                   : NULL;
    if (state && !g_str_equal(state->id.text, id)) {
        hd_error_set(error, HD_ERROR_DAMAGED, "the saved state is damaged: the file of %s holds %s",
                     id, state->id.text);
        return NULL;
    }
    return g_steal_pointer(&state);
}

/* A `pages_offset` of 0 means that nothing was begun. */
bool hd_files_finish_state(const char *directory, const HdState *state, size_t pages_offset,
                           GError **error) {
    g_autofree char *path = hd_files_path(directory, state->id.text);
    g_autoptr(GPtrArray) pieces = hd_state_encode(state, pages_offset);
    hd_autofd int fd = hd_file_open(path, O_WRONLY | (pages_offset ? 0 : O_CREAT | O_EXCL), error);
    bool ok = fd >= 0;
    for (size_t i = 0, offset = 0, size; ok && i < pieces->len; i++, offset += size) {
        const void *data = g_bytes_get_data(pieces->pdata[i], &size);
        bool is_written = data == state->pages->data && offset == pages_offset;
        ok = is_written || hd_fd_write_at(fd, data, size, (off_t)offset, "the saved state", error);
    }
    return ok;
}

bool hd_files_write_state(const char *directory, const HdState *state, GError **error) {
    return hd_files_finish_state(directory, state, 0, error);
}

bool hd_files_begin_state(const char *directory, const HdState *state, size_t *pages_offset,
                          GError **error) {
    *pages_offset = hd_state_place_pages(state);
    g_autofree char *path = hd_files_path(directory, state->id.text);
    hd_autofd int fd = hd_file_open(path, O_WRONLY | O_CREAT | O_EXCL, error);
    return fd >= 0 && hd_fd_write_at(fd, state->pages->data, state->pages->len * sizeof(HdPage),
                                     (off_t)*pages_offset, "the saved state", error);
}

GPtrArray *hd_files_of(const HdState *state) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(names, hd_files_name(state->id.text));
    for (guint i = 0; i < state->packs->len; i++) {
        g_ptr_array_add(names, hd_files_name(g_array_index(state->packs, HdId, i).text));
    }
    for (guint i = 0; i < state->layers->len; i++) {
        g_ptr_array_add(names, hd_files_name(g_array_index(state->layers, HdLayer, i).id.text));
    }
    return names;
}

bool hd_files_link(const HdState *state, const char *from, const char *to, GError **error) {
    hd_autofd int source = hd_directory_make(to, error) ? hd_file_open(from, O_PATH, error) : -1;
    hd_autofd int target = source < 0 ? -1 : hd_file_open(to, O_PATH, error);
    if (target < 0) {
        return false;
    }
    g_autoptr(GPtrArray) names = hd_files_of(state);
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        if (linkat(source, name, target, name, 0) == 0 || errno == EEXIST) {
            continue;
        }
        return errno == ENOENT ? hd_fail(error, HD_ERROR_DAMAGED,
                                         "the saved state is damaged: %s is missing", name)
                               : hd_fail_errno(error, "cannot link %s into %s", name, to);
    }
    return true;
}

bool hd_files_sync(const char *directory, GError **error) {
    g_auto(GStrv) names = hd_directory_list(directory);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(directory, *name, NULL);
        hd_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd < 0 ? errno != ENOENT : fdatasync(fd) < 0) {
            return hd_fail_errno(error, "cannot sync %s", path);
        }
    }
    g_autofree char *parent = g_path_get_dirname(directory);
    return hd_file_sync(directory, error) && hd_file_sync(parent, error);
}

void hd_files_sweep(const char *directory, const GPtrArray *keep) {
    g_auto(GStrv) names = hd_directory_list(directory);
    for (char **name = names; *name; name++) {
        if (!g_ptr_array_find_with_equal_func((GPtrArray *)keep, *name, g_str_equal, NULL)) {
            g_autofree char *path = g_build_filename(directory, *name, NULL);
            hd_file_remove(path, NULL);
        }
    }
}

static int64_t allocated_bytes(const char *directory, const char *name) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_blocks * 512 : 0;
}

int64_t hd_files_total_bytes(const char *directory) {
    g_auto(GStrv) names = hd_directory_list(directory);
    int64_t bytes = 0;
    for (char **name = names; *name; name++) {
        bytes += allocated_bytes(directory, *name);
    }
    return bytes;
}

int64_t hd_files_bytes(const char *directory, const char *id) {
    g_autofree char *name = hd_files_name(id);
    return allocated_bytes(directory, name);
}

#include "cli/client/local_file.h"

#include "common/file.h"
#include "common/id.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 64 * 1024,
    TEXT_MAX_BYTES = 16 << 20,
};

struct HdDownload {
    char *path;
    char *partial_path; /* NULL when writing in place */
    bool has_name;      /* the partial file is under that path */
    int fd;
};

static FILE *spool(FILE *source, const char *path, int64_t *size_bytes, GError **error) {
    g_autoptr(FILE) copy = tmpfile();
    char piece[PIECE_BYTES];
    *size_bytes = 0;
    for (size_t size; copy && !ferror(copy) && (size = fread(piece, 1, sizeof piece, source));) {
        *size_bytes += (int64_t)fwrite(piece, 1, size, copy);
    }
    if (ferror(source)) {
        hd_error_set_errno(error, "cannot read %s", path);
        return NULL;
    }
    if (!copy || ferror(copy) || fseek(copy, 0, SEEK_SET) != 0) {
        hd_error_set_errno(error, "cannot copy %s to a temporary file", path);
        return NULL;
    }
    return g_steal_pointer(&copy);
}

FILE *hd_upload_open(const char *path, int64_t *size_bytes, GError **error) {
    if (strcmp(path, "-") == 0) {
        return spool(stdin, "standard input", size_bytes, error);
    }
    g_autoptr(FILE) file = fopen(path, "re");
    struct stat status;
    if (!file || fstat(fileno(file), &status) < 0) {
        hd_error_set_errno(error, "cannot read %s", path);
        return NULL;
    }
    /* Files in /proc say that they are empty. */
    if (!S_ISREG(status.st_mode) || status.st_size == 0) {
        return spool(file, path, size_bytes, error);
    }
    *size_bytes = status.st_size;
    return g_steal_pointer(&file);
}

GString *hd_standard_input_read(GError **error) {
    g_autoptr(GString) text = g_string_new(NULL);
    char piece[PIECE_BYTES];
    for (size_t size;
         text->len <= TEXT_MAX_BYTES && (size = fread(piece, 1, sizeof piece, stdin));) {
        g_string_append_len(text, piece, (gssize)size);
    }
    if (ferror(stdin)) {
        hd_error_set_errno(error, "cannot read standard input");
    } else if (text->len > TEXT_MAX_BYTES) {
        hd_error_set(error, HD_ERROR_TOO_LARGE, "standard input holds more than 16 MiB");
    } else if (!g_utf8_validate_len(text->str, text->len, NULL)) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST, "standard input is not UTF-8 text");
    } else {
        return g_steal_pointer(&text);
    }
    return NULL;
}

/* A file without a name goes with the process, so Ctrl-C leaves nothing. Not every file system has
 * those. */
static void open_partial(HdDownload *download, mode_t mode) {
    g_autofree char *directory = g_path_get_dirname(download->path);
    download->partial_path = g_strdup_printf("%s/hotdesk-%s", directory, hd_id_new("tmp").text);
    download->fd = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (download->fd < 0) {
        download->fd = open(download->partial_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
        download->has_name = download->fd >= 0;
    }
}

static bool give_name(HdDownload *download) {
    g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", download->fd);
    download->has_name =
        download->has_name ||
        linkat(AT_FDCWD, self, AT_FDCWD, download->partial_path, AT_SYMLINK_FOLLOW) == 0;
    return download->has_name;
}

HdDownload *hd_download_new(const char *path, GError **error) {
    g_autoptr(HdDownload) download = g_new(HdDownload, 1);
    *download = (HdDownload){.path = g_strdup(path), .fd = -1};
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (strcmp(path, "-") == 0) {
        download->fd = dup(STDOUT_FILENO);
    } else if (exists && !S_ISREG(status.st_mode)) {
        download->fd = open(path, O_WRONLY | O_CLOEXEC);
    } else {
        /* A link stays a link. */
        g_autofree char *target = exists ? realpath(path, NULL) : NULL;
        if (target) {
            g_free(download->path);
            download->path = g_steal_pointer(&target);
        }
        open_partial(download, exists ? status.st_mode & 0777 : 0666);
    }
    if (download->fd < 0) {
        hd_error_set_errno(error, "cannot write %s", path);
        return NULL;
    }
    return g_steal_pointer(&download);
}

bool hd_download_write(HdDownload *download, const void *data, size_t size, GError **error) {
    return hd_fd_write(download->fd, data, size, download->path, error);
}

bool hd_download_finish(HdDownload *download, GError **error) {
    if (download->partial_path && (fsync(download->fd) < 0 || !give_name(download) ||
                                   rename(download->partial_path, download->path) < 0)) {
        return hd_fail_errno(error, "cannot write %s", download->path);
    }
    download->has_name = false;
    return true;
}

void hd_download_free(HdDownload *download) {
    if (download->has_name) {
        unlink(download->partial_path);
    }
    hd_fd_close(&download->fd);
    g_free(download->partial_path);
    g_free(download->path);
    g_free(download);
}

#include "guest/data/files.h"

#include "guest/daemon/port.h"
#include "guest/data/reply.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

#define MAX_FILES 256

typedef struct {
    json_int_t handle; /* 0 for a free place */
    int fd;
    int64_t used_at_us;
} File;

static File files[MAX_FILES];

/* A host that has gone never closes its files, so a new one displaces the least recently used. */
static File *make_room(void) {
    File *oldest = files;
    for (File *file = files; file < files + MAX_FILES; file++) {
        oldest = file->used_at_us < oldest->used_at_us ? file : oldest;
    }
    if (oldest->handle) {
        close(oldest->fd);
    }
    return oldest;
}

static File *find(const json_t *request, GError **error) {
    json_int_t handle = json_integer_value(json_object_get(request, "handle"));
    for (File *file = files; handle && file < files + MAX_FILES; file++) {
        if (file->handle == handle) {
            file->used_at_us = g_get_monotonic_time();
            return file;
        }
    }
    hd_fail(error, "the file is no longer open");
    return NULL;
}

bool hd_file_open(const json_t *request, json_t *reply, GError **error) {
    const char *path = json_string_value(json_object_get(request, "path"));
    const char *mode = json_string_value(json_object_get(request, "mode"));
    int flags = g_strcmp0(mode, "wb") == 0      ? O_WRONLY | O_CREAT | O_TRUNC
                : g_strcmp0(mode, "draft") == 0 ? O_WRONLY | O_TMPFILE
                                                : O_RDONLY;
    /* A pipe or a terminal must not hold up every other request. */
    int fd = open(path ? path : "", flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0600);
    if (fd < 0) {
        return hd_refuse_path(error, "open", path ? path : "");
    }
    /* Random, so that a handle from before a restart of this program names nothing. */
    uint32_t number = 0;
    if (getrandom(&number, sizeof number, GRND_INSECURE) < 0) {
        close(fd);
        return hd_fail(error, "cannot make a handle: %s", g_strerror(errno));
    }
    File *file = make_room();
    *file = (File){(json_int_t)number * MAX_FILES + (file - files) + 1, fd, g_get_monotonic_time()};
    json_object_set_new(reply, "handle", json_integer(file->handle));
    return true;
}

bool hd_file_seek(const json_t *request, json_t *reply, GError **error) {
    File *file = find(request, error);
    int64_t offset = 0;
    return file && hd_request_integer(request, "offset", 0, INT64_MAX, &offset, error) &&
           (lseek(file->fd, offset, SEEK_SET) >= 0 ||
            hd_fail(error, "cannot seek in the file: %s", g_strerror(errno)));
}

bool hd_file_read(const json_t *request, json_t *reply, GError **error) {
    static char piece[HD_PORT_MAX_PAYLOAD_BYTES];
    File *file = find(request, error);
    int64_t count = 0;
    if (!file || !hd_request_integer(request, "count", 1, sizeof piece, &count, error)) {
        return false;
    }
    ssize_t size = read(file->fd, piece, count);
    if (size < 0) {
        return hd_fail(error, "cannot read the file: %s", g_strerror(errno));
    }
    json_object_set_new(reply, "payload", json_stringn_nocheck(piece, size));
    return true;
}

bool hd_file_write_payload(int fd, const json_t *request) {
    const json_t *payload = json_object_get(request, "payload");
    size_t size = json_string_length(payload);
    for (size_t written = 0; written < size;) {
        ssize_t count = write(fd, json_string_value(payload) + written, size - written);
        if (count < 0) {
            return false;
        }
        written += count;
    }
    return true;
}

bool hd_file_write(const json_t *request, json_t *reply, GError **error) {
    File *file = find(request, error);
    size_t size = json_string_length(json_object_get(request, "payload"));
    json_object_set_new(reply, "count", json_integer((json_int_t)size));
    return file && (hd_file_write_payload(file->fd, request) ||
                    hd_fail(error, "cannot write the file: %s", g_strerror(errno)));
}

int hd_file_take(const json_t *request, GError **error) {
    File *file = find(request, error);
    if (!file) {
        return -1;
    }
    int fd = file->fd;
    *file = (File){0};
    return fd;
}

bool hd_file_close(const json_t *request, json_t *reply, GError **error) {
    int fd = hd_file_take(request, error);
    return fd >= 0 &&
           (close(fd) == 0 || hd_fail(error, "cannot close the file: %s", g_strerror(errno)));
}

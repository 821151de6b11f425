/* Files and descriptors. These block: keep large ones off the loop. */
#pragma once

#include "common/error.h"

#include <stdint.h>
#include <sys/types.h>

/* Closes `*fd` unless it is -1, and leaves -1. */
void hd_fd_close(int *fd);
#define hd_autofd __attribute__((cleanup(hd_fd_close)))

/* Opens with O_CLOEXEC; a new file gets mode 0600. Gives -1 on failure. */
int hd_file_open(const char *path, int flags, GError **error);

/* `what` names the file in an error. A file that ends early is reported as damaged. */
bool hd_fd_write(int fd, const void *data, size_t size, const char *what, GError **error);
bool hd_fd_write_at(int fd, const void *data, size_t size, off_t offset, const char *what,
                    GError **error);
bool hd_fd_read_at(int fd, void *data, size_t size, off_t offset, const char *what, GError **error);

/* NULL if the file is unreadable or longer than `max_bytes`. A NUL follows the data. */
GBytes *hd_file_read(const char *path, size_t max_bytes, GError **error);

/* Replaces the file whole or not at all, and waits until that would survive a power cut. */
bool hd_file_replace(const char *path, const void *data, size_t size, int mode, GError **error);

/* Waits until the file's content, or the directory's entries, would survive a power cut. */
bool hd_file_sync(const char *path, GError **error);

/* Makes the directory and its parents, with mode 0700. */
bool hd_directory_make(const char *path, GError **error);

/* The names in a directory, sorted; none if it is missing. */
GStrv hd_directory_list(const char *path);

/* What an ordinary user may still write on the file system that holds `path`; 0 on failure. */
int64_t hd_file_system_free_bytes(const char *path);

/* Removes a file or a tree without following links or entering mounts. Missing is no error. */
bool hd_file_remove(const char *path, GError **error);

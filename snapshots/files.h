/* A saved state's files in a directory. These block, and may run on any thread. */
#pragma once

#include "snapshots/state.h"

/* The file of a state, pack or layer: its id, and an ending that says which. */
char *hd_files_name(const char *id);
char *hd_files_path(const char *directory, const char *id);

/* Opens one for reading. One that is missing is reported as damage. Gives -1 on failure. */
int hd_files_open(const char *directory, const char *id, GError **error);

HdState *hd_files_read_state(const char *directory, const char *id, GError **error);

/* Writes a new file, and does not sync it. */
bool hd_files_write_state(const char *directory, const HdState *state, GError **error);

/* The same in two steps. The first writes the list of pages, which can be
 * long, before the state has its layers and parts. */
bool hd_files_begin_state(const char *directory, const HdState *state, size_t *pages_offset,
                          GError **error);
bool hd_files_finish_state(const char *directory, const HdState *state, size_t pages_offset,
                           GError **error);

/* The names of the state's own file and of all that it needs. */
GPtrArray *hd_files_of(const HdState *state);

/* Hard-links the state's files into `to`, which is made if need be. Those already there stay. */
bool hd_files_link(const HdState *state, const char *from, const char *to, GError **error);

/* Waits until the directory and all in it would survive a power cut. */
bool hd_files_sync(const char *directory, GError **error);

/* Removes every file whose name is not in `keep`. */
void hd_files_sweep(const char *directory, const GPtrArray *keep);

/* The disk space that all of a directory's files take. */
int64_t hd_files_total_bytes(const char *directory);

/* The disk space that a file takes; 0 if it is missing. */
int64_t hd_files_bytes(const char *directory, const char *id);

/* A run's upload, under its identity's key; and its pictures and fetched files, under their
 * desktop's. A file is listed before it is made and after it is removed, and never changes. */
#pragma once

#include "api/api.h"

/* Of one identity: files and rows together. */
#define HD_JOBS_MAX_BYTES ((int64_t)2 << 30)

typedef struct {
    const char *identity_id;
    const char *desktop_id; /* NULL for an upload */
    const char *name;       /* NULL unless the run's files are to list it */
    GBytes *content;
} HdJobFile;

/* Fails unless the disk and the identity's limit have room for that much more. */
bool hd_job_files_check_room(HdApi *api, const char *identity_id, size_t bytes, GError **error);

/* Gives its id, or the empty one on failure. Then give it to a run, without waiting in between. */
HD_WAITS HdId hd_job_file_write(HdApi *api, HdJobFile file, GError **error);
bool hd_job_file_give(HdApi *api, HdId id, const char *run_id, GError **error);

/* `id` may be NULL. With `run_id`, it must be one that this run lists. */
bool hd_job_file_exists(HdApi *api, const char *id, const char *run_id);
HD_WAITS GBytes *hd_job_file_read(HdApi *api, const char *id, GError **error);

/* {items, next}, of {id, name, bytes}. */
json_t *hd_job_files_list(HdApi *api, const char *run_id, int64_t cursor, int limit,
                          GError **error);

/* Removes those that belong to no run. At a start, call the second first. */
HD_WAITS bool hd_job_files_sweep(HdApi *api, GError **error);
void hd_job_files_give_up_unfinished(HdApi *api);

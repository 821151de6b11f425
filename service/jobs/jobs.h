/* Jobs: stored flows that the service runs (docs/guides/jobs.md). Each run has a process of its
 * own, which is a client of the API; the service keeps its journal. Loop thread only. */
#pragma once

#include "api/api.h"

/* It lasts until the process exits, as must `api`. Nothing runs yet. */
HdJobs *hd_jobs_new(HdApi *api, GError **error);

typedef struct {
    const char *url;         /* that the service listens at */
    const char *certificate; /* the path of its own, or NULL */
    const char *webhook;     /* may be NULL */
} HdJobsOptions;

/* Takes up the runs that an earlier service left, and follows the schedules. */
void hd_jobs_start(HdJobs *jobs, HdJobsOptions options);

/* Gives the rows in flight a little time to end. The next service goes on with their runs. */
HD_WAITS void hd_jobs_close(HdJobs *jobs);

/* Ends the processes of erased identities, and removes the files of erased desktops. */
HD_WAITS bool hd_jobs_erase(HdJobs *jobs, GError **error);

/* For a backup's copy of the database. The service goes on keying after the copy, so no run may
 * start from it by itself, or trust that a pending row is. Any thread. */
bool hd_jobs_outdate(HdDatabase *copy, GError **error);

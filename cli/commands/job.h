/* What the commands of jobs and runs share. */
#pragma once

#include "cli/client/remote.h"

/* job_runner.c */
bool hd_job_runner_run(HdCall *call, GError **error);

/* run.c. Follows the run to its end, shows it, and sets the exit code as `flow run` does. */
bool hd_run_await(HdCall *call, const char *id, GError **error);

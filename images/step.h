/* Running builder/step.sh. */
#pragma once

#include "images/build.h"

typedef struct {
    const char *directory; /* the build area, with the plan written into its work/ */
    int lock_fd;           /* shared with the step, so that the lock is held until all have ended */
    HdBuildProgress progress;
    void *data;
} HdStepContext;

/* Runs a step as root of namespaces of its own: real root, or the caller's user with its
 * subordinate ids. `arguments` ends with NULL. Every process of the step dies with the caller. A
 * failure quotes the end of the output. */
HD_WAITS bool hd_step_run(const HdStepContext *context, const char *const *arguments,
                          GError **error);

/* The same for a step that runs apt. On failure, the names of the packages that apt did not find
 * are added to `unknown_packages`, which must free them. */
HD_WAITS bool hd_step_install(const HdStepContext *context, const char *const *arguments,
                              GPtrArray *unknown_packages, GError **error);

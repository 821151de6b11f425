/* Keying a plan's pending rows. A row is in the journal as running before its first step is sent,
 * and only a pending row is ever begun: so no crash can have one keyed twice. */
#pragma once

#include "flows/journal.h"
#include "flows/remote.h"

typedef enum {
    HD_SETUP_IF_NEEDED, /* unless these rows were begun on this desktop, after their set-up */
    HD_SETUP_ALWAYS,
    HD_SETUP_NEVER,
} HdSetupRule;

typedef struct {
    const HdFlow *flow;
    HdFlowRemote remote;
    HdJournal *journal;
    GPtrArray *rows; /* after hd_plan_make */
    const char *desktop_id;
    const char *place; /* from hd_row_place */
    const char *files_directory;
    HdSetupRule setup;
    const char *run_id;  /* if not NULL, a set-up is needed once for each of these */
    int64_t limit;       /* of rows to work on; 0 for all */
    int64_t patience_ms; /* with a service that has gone away */

    void (*report)(const char *line, void *data); /* progress, for people */
    bool (*is_stopped)(void *data);               /* asked between rows */
    /* Asked before each step, and stops the run with false. May be NULL. */
    bool (*allows)(const char *step, void *data);
    void *data;
} HdJob;

/* Blocks. There is one of `jobs` for each desktop. They share the flow, the rows and the limit, and
 * each has a thread and facts of its own. Rows that fail or are held are no failure: it fails when
 * a desktop cannot go on, once the others have keyed the rest. */
bool hd_job_run(const HdJob *jobs, size_t count, GError **error);

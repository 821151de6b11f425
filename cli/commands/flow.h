/* What the commands of flows share. */
#pragma once

#include "cli/client/client.h"
#include "flows/check.h"
#include "flows/job.h"

#include <gio/gio.h>

/* Rows are open, and the rest are done. */
#define HD_EXIT_NEEDS_PERSON 3

/* --journal, else the directory that is named after the first argument, the flow. */
char *hd_flow_journal_directory(const HdCall *call);

/* Prints the rows that a person should see to, or all of them, and how many are in each state, and
 * writes --results. `*open` is how many need that person. A `limit` above 0 is how many pending
 * rows are listed. */
bool hd_flow_report(const HdCall *call, HdJournal *journal, bool lists_all, int64_t limit,
                    unsigned *open, GError **error);

bool hd_flow_run(HdCall *call, GError **error);
bool hd_flow_decide(HdCall *call, GError **error);

/* flow_desktop.c. The desktop of a run. Start from zeroes, and `call` or `service`. */
typedef struct {
    HdCall *call;
    const HdDestination *service;
    HdCaller *caller; /* NULL after the service went away */
    char *id;
    json_t *shown; /* by the API, when it was found */
    char *place;   /* from hd_row_place */
    HdFlowTarget target;
    GSocket *lock;
} HdFlowDesktop;

bool hd_flow_desktop_find(HdFlowDesktop *desktop, const char *name, GError **error);
HdFlowRemote hd_flow_desktop_remote(HdFlowDesktop *desktop);

/* Fails unless its identity has every secret that the flow types. */
bool hd_flow_desktop_check_secrets(HdFlowDesktop *desktop, const HdFlow *flow, GError **error);

/* A file of the guest, in memory. */
GBytes *hd_flow_desktop_read_file(HdFlowDesktop *desktop, const char *path, GError **error);

/* Keeps the other runs on this host away from it, until it is cleared. */
bool hd_flow_desktop_claim(HdFlowDesktop *desktop, GError **error);
void hd_flow_desktop_clear(HdFlowDesktop *desktop);

/* What the commands of flows share. */
#pragma once

#include "cli/command.h"
#include "flows/journal.h"

/* Rows were held or have failed, and the rest are done. */
#define HD_EXIT_NEEDS_PERSON 3

/* --journal, else the directory that is named after the first argument, the flow. */
char *hd_flow_journal_directory(const HdCall *call);

/* Prints the rows that a person should see to, or all of them, and how many are in each state.
 * Gives how many need that person. */
unsigned hd_flow_print_report(const HdCall *call, HdJournal *journal, bool lists_all);

bool hd_flow_run(HdCall *call, GError **error);

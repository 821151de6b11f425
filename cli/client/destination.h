/* Which service a command calls, as whom, and whose certificate it trusts. */
#pragma once

#include "cli/command.h"

typedef struct {
    char *url; /* without a final slash */
    char *token;
    char *authorities; /* a path, or NULL */
    char *pinned_key;  /* or NULL */
    bool is_loopback;
} HdDestination;

/* From the options, the environment or the home. Start from zeroes, and clear it even on failure.
 */
bool hd_destination_find(HdDestination *destination, const HdCall *call, GError **error);
void hd_destination_clear(HdDestination *destination);

/* What the host knows of names and addresses. The work is done off the loop. */
#pragma once

#include "common/task.h"
#include "desktop/network/dns.h"

#define HD_RESOLVED_MAX_COUNT 4

typedef struct {
    HdDnsStatus status;
    unsigned count;
    uint32_t addresses[HD_RESOLVED_MAX_COUNT];
} HdResolved;

/* Resolves as any program on the host would, /etc/hosts included. */
HD_WAITS HdResolved hd_resolve(const char *name);

/* Whether the address is one of the host's own right now. True if that cannot be learnt. */
HD_WAITS bool hd_is_host_address(uint32_t address);

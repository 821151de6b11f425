/* Which headers pass between a client and a guest's server (docs/guides/ports.md). The guest is
 * hostile: it must learn no credential, and gain no say over this service's origin. */
#pragma once

#include "api/transport/request.h"

bool hd_header_may_reach_guest(const char *name);
bool hd_header_may_leave_guest(const char *name);

/* What every reply from a guest carries. */
extern const HdField hd_guest_reply_headers[];

/* How the kernel tells us which pages a guest has written since its last capture. */
#pragma once

#include "common/error.h"

/* The best comes last. */
typedef enum {
    HD_TRACKING_OFF,
    HD_TRACKING_SOFT_DIRTY,
    HD_TRACKING_USERFAULTFD,
} HdTracking;

const char *hd_tracking_name(HdTracking tracking);

/* `choice` is one of those names, or "auto". Fails for a mechanism that this host lacks. */
bool hd_tracking_choose(const char *choice, HdTracking *tracking, GError **error);

/* The process that speaks RFB to one viewer. Loop thread only. */
#pragma once

#include "provisioner/desktop.h"
#include "streaming/rfb/feed.h"

typedef struct {
    int viewer_fd;  /* its RFB; the caller may take it */
    int service_fd; /* its reports */
    int process_fd;
    int log_fd;
    HdRfbFeed *feed;
} HdVncProcess;

/* Whatever it returns, hd_vnc_process_finish must follow. */
HD_WAITS bool hd_vnc_process_start(HdVncProcess *process, const HdDesktop *desktop, GError **error);

/* Ends it, and gives what it had to say of its end, which is often nothing. */
HD_WAITS char *hd_vnc_process_finish(HdVncProcess *process);

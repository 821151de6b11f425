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

/* Task only, though it does not wait. Whatever it returns, hd_vnc_process_finish must follow. */
bool hd_vnc_process_start(HdVncProcess *process, const HdDesktop *desktop, GError **error);

/* Task only. Ends it, and gives what it had to say of its end, which is often nothing. */
char *hd_vnc_process_finish(HdVncProcess *process);

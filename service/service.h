/* The service, put together from its parts. */
#pragma once

#include "api/api.h"
#include "common/log.h"
#include "fleet/fleet.h"

typedef struct {
    const char *name;
    const char *advertise; /* the URL at which routers reach it; NULL for where it listens */
    int64_t lease_s;
    bool waits_for_machines; /* another container runs the keeper */
    HdFleet fleet;           /* not yet opened */
    bool is_rejoining;       /* an earlier lease of this process has ended */
    bool must_rejoin;        /* set by hd_service_run: the program is to be started anew */
} HdWorkerOptions;

typedef struct {
    HdProvisionerOptions provisioner; /* all but its launcher */
    HdRecorderOptions recorder;
    HdLogOptions log;
    const char *launcher;    /* "qemu" or "libvirt" */
    const char *libvirt_uri; /* NULL for the embedded driver */
    HdServerOptions server;  /* all but its handlers */
    HdEdge edge;
    const HdAddress *public_address; /* may be NULL */
    const char *help_webhook;        /* may be NULL */
    const char *job_webhook;         /* may be NULL */
    HdSignOn *sign_on;               /* may be NULL */
    const char *master_key;          /* its file; NULL if it is in the home */
    int64_t audit_retention_s;       /* 0 is for ever */
    bool ends_desktops;              /* suspend them all and return, without serving */
    HdWorkerOptions *worker;         /* NULL on one host */

    /* Unless NULL, runs as a task in place of serving, once the desktops have been adopted. */
    bool (*errand)(HdProvisioner *provisioner, void *data, GError **error);
    void *errand_data;
} HdServiceOptions;

/* Serves until SIGTERM, SIGINT or SIGHUP. The process must exit next. */
bool hd_service_run(const HdServiceOptions *options, GError **error);

typedef enum {
    HD_STOP,
    HD_STOP_AND_END_DESKTOPS,
    HD_STOP_AND_REJOIN,
} HdStop;

/* Stops the service whose API this is, soon. */
void hd_service_stop(HdApi *api, HdStop how);

/* The process of the service that has this home; 0 if there is none, or no telling. */
pid_t hd_service_pid(const char *home);

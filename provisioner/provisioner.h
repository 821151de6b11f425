/* The desktops of one home, and all that keeps them: images in use, pools, limits and recovery.
 * Loop thread only. Nothing here authorises: callers pass hd_authorize first. */
#pragma once

#include "audit/audit.h"
#include "identity/identity.h"
#include "provisioner/desktop.h"

typedef struct {
    const char *home;
    const char *images;
    HdAccel accel;
    HdTracking tracking;
    HdLauncher *launcher;
    HdAudit *audit;
    char *cgroup;                 /* that hd_cgroup_take has taken, or NULL */
    int pool_size;                /* desktops kept ready for each image */
    int64_t memory_limit_bytes;   /* for all machines together; 0 leaves it to the host's */
    int64_t disk_reserve_bytes;   /* that must stay free */
    int64_t idle_suspend_s;       /* the default for new desktops; 0 is never */
    int64_t snapshot_retention_s; /* the default for new snapshots; 0 is for ever */
    bool database_is_verified;    /* as hd_generation_open says */
} HdProvisionerOptions;

typedef enum {
    HD_DESKTOP_CREATED,
    HD_DESKTOP_STATE_CHANGED,
    HD_DESKTOP_RESTORED,
    HD_DESKTOP_DELETED,
    HD_DESKTOP_ARRIVED,  /* from another home */
    HD_DESKTOP_DEPARTED, /* for another home; here it counts as deleted */
} HdDesktopEvent;

typedef void (*HdDesktopListener)(HdDesktop *desktop, HdDesktopEvent event, void *data);

/* Removes what an earlier service left half done, and begins to adopt the machines that still run.
 * All that it is given must outlive it. The caller holds the home's lock. */
HD_WAITS HdProvisioner *hd_provisioner_open(const HdProvisionerOptions *options,
                                            HdDatabase *database, HdIdentityStore *identities,
                                            GError **error);

/* Lets operations under way finish, for a few seconds at most, and ends the pooled machines.
 * Desktops run on, or with `suspend` are saved to disk; false if one could not be. The process must
 * exit next: operations that were waiting stay so. */
HD_WAITS bool hd_provisioner_close(HdProvisioner *provisioner, bool suspend, GError **error);

/* The one listener, which must not wait. */
void hd_provisioner_listen(HdProvisioner *provisioner, HdDesktopListener listener, void *data);

/* These borrow. The array is oldest first. */
const char *hd_provisioner_home(const HdProvisioner *provisioner);
HdDatabase *hd_provisioner_database(const HdProvisioner *provisioner);
const GPtrArray *hd_provisioner_desktops(const HdProvisioner *provisioner);
HdDesktop *hd_provisioner_find(const HdProvisioner *provisioner, const char *id);

/* Whether the images directory has one of this name. */
bool hd_provisioner_has_image(const HdProvisioner *provisioner, const char *name);

/* Its current images, each with the state of its pool. */
json_t *hd_provisioner_images(HdProvisioner *provisioner);

/* Moves these files or directories away at once, and removes them in the background. */
void hd_provisioner_discard(HdProvisioner *provisioner, const char *const *paths);

/* What callers do to a desktop as a whole. Each takes the desktop's lock, and a failure leaves the
 * desktop as it was. Input must not be under way on it: session/ sees to that. */
#pragma once

#include "provisioner/provisioner.h"

#define HD_FORK_MAX_COUNT 100

typedef struct {
    const char *identity_id;
    const char *name;
    const char *image;          /* either this */
    const HdSnapshot *snapshot; /* or this */
    const json_t *settings;     /* as hd_desktop_record_apply takes them */
} HdCreate;

/* Gives a new reference. If the identity has a desktop of that name and image, gives that one as it
 * is, with `*created` false. With neither an image nor a snapshot, any desktop of that name will
 * do, and a new one is of the image `desktop`. */
HD_WAITS HdDesktop *hd_desktop_create(HdProvisioner *provisioner, const HdCreate *request,
                                      bool *created, GError **error);

/* Makes `count` desktops from the request's snapshot, with generated names: all of them, or none.
 */
HD_WAITS GPtrArray *hd_desktop_fork(HdProvisioner *provisioner, const HdCreate *request,
                                    unsigned count, GError **error);

HD_WAITS bool hd_desktop_update(HdDesktop *desktop, const json_t *settings, GError **error);

/* Waits for no other operation: it ends them. Its snapshots stay. A legal hold stops it. */
HD_WAITS bool hd_desktop_delete(HdDesktop *desktop, GError **error);

/* The same whatever holds there are. */
HD_WAITS bool hd_desktop_destroy(HdDesktop *desktop, GError **error);

/* Saves it durably and ends its process. Suspending twice is no error. */
HD_WAITS bool hd_desktop_suspend(HdDesktop *desktop, GError **error);

/* Also sets going one that is paused, for want of disk or from outside. */
HD_WAITS bool hd_desktop_resume(HdDesktop *desktop, GError **error);

/* Boots a stopped or failed desktop from its disk, and resumes a suspended one unless told to
 * discard its memory. Returns while it is still starting. */
HD_WAITS bool hd_desktop_start(HdDesktop *desktop, bool discard_memory, GError **error);

/* Presses the power button and waits for the guest; with `force`, pulls the plug. */
HD_WAITS bool hd_desktop_stop(HdDesktop *desktop, bool force, GError **error);

/* Puts it back to its image's current version, as if new. */
HD_WAITS bool hd_desktop_reset(HdDesktop *desktop, GError **error);

/* A desktop: what a caller holds. Machines come and go behind it; its id, screen and sockets stay.
 * Loop thread only. A task that uses one across a wait holds a reference. */
#pragma once

#include "desktop/network/network.h"
#include "input/performer.h"
#include "provisioner/record.h"
#include "snapshots/volume.h"

typedef struct HdProvisioner HdProvisioner;
typedef struct HdStandby HdStandby;
typedef struct HdStock HdStock;

/* What disk_watch.c last saw of a desktop's top layer. */
typedef struct {
    HdId layer_id;
    int64_t layer_bytes;
    int64_t recent_bytes; /* that it has grown by; forgotten over time while there is room */
} HdWrites;

typedef struct {
    /* Other folders may read these, and use the screen and the performer. */
    HdDesktopRecord record;
    HdScreen *screen;
    HdPerformer *performer;
    HdNetwork *network;
    HdMachine *machine; /* NULL without one; a caller reaches the guest through hd_desktop_use */
    bool deleted;
    bool spares_clipboard; /* and clear this: see hd_desktop_doom_clipboard */

    /* The rest is this folder's. */
    HdProvisioner *provisioner;
    char *directory;
    HdLock lock;         /* held by whatever saves, replaces or prepares its machine */
    HdCondition changed; /* its state, or the end of a merge */
    HdStock *stock;
    HdVolume *volume;
    GPtrArray *parent_files; /* the names of its parent state's files; NULL if not known */
    char *input_at_load;     /* what HD_PENDING_RELEASE lets go of; NULL for everything */
    bool has_booted;         /* or may have, since its parent state */
    unsigned machine_events; /* a bit for each HdMachineEvent that is yet to be handled */
    bool is_adopting;        /* while callers should wait for that */
    int64_t unmetered_ms;    /* for which it ran without a service */
    int64_t booted_at_us;    /* 0 if its machine was loaded */
    HdWrites writes;
    unsigned users;
    int64_t used_at_us;
    int64_t revision; /* that it was last stored with; 0 until then */
    bool upkeep_is_due;
    HdLock capturing; /* from a capture's start until its disk is tidied */
    HdId merging_into;
    HdStandby *standby;
    int64_t expects_restores_until_us;
    HdCause shortage;         /* hold.c: of disk or memory, for which its machine is paused */
    unsigned limit_tasks;     /* hold.c */
    int64_t suspend_after_us; /* hold.c */
} HdDesktop;

HdDesktop *hd_desktop_ref(HdDesktop *desktop);
void hd_desktop_unref(HdDesktop *desktop);

/* An empty array that owns a reference to each desktop in it. */
GPtrArray *hd_desktops_new(void);

/* As the API shows it. */
json_t *hd_desktop_to_json(const HdDesktop *desktop);

/* Task only. Its clipboard is emptied before its next use once `spares_clipboard` is false, which
 * this sets and a restart of the service clears. */
bool hd_desktop_doom_clipboard(HdDesktop *desktop, GError **error);

/* Fails whatever waits for its guest program, which may be stuck. */
void hd_desktop_interrupt(HdDesktop *desktop);

/* Task only. Returns once it has left the state "starting", and fails unless it then runs. */
bool hd_desktop_await_boot(HdDesktop *desktop, GError **error);

/* A desktop in use, which is not suspended for being idle. All zeroes is an empty one. */
typedef struct {
    HdDesktop *desktop;
    HdMachine *machine;
} HdUse;

/* Task only. Resumes a suspended desktop, and returns once its clock, randomness and names are
 * right: the way by which every caller reaches a guest. */
bool hd_desktop_use(HdDesktop *desktop, HdUse *use, GError **error);

/* Task only. The same for one who only looks, and so need not wait for any of that but a resume. */
bool hd_desktop_watch(HdDesktop *desktop, HdUse *use, GError **error);

void hd_use_clear(HdUse *use);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdDesktop, hd_desktop_unref)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdUse, hd_use_clear)

/* What the files of this folder share. */
#pragma once

#include "provisioner/cache/template_cache.h"
#include "provisioner/lifecycle/lifecycle.h"
#include "provisioner/limits/enforce.h"
#include "provisioner/limits/quota.h"
#include "snapshots/capture.h"

typedef struct HdSupply HdSupply;

struct HdProvisioner {
    HdProvisionerOptions options;
    HdDatabase *database;
    HdIdentityStore *identities;
    HdMachineHost host;
    char *pool_directory;  /* the disks of pooled machines */
    char *trash_directory; /* what is on its way out */

    GPtrArray *desktops;
    GHashTable *desktops_by_id;
    GHashTable *quarantined_machines; /* the id of each, by that of its desktop */
    GQueue deleted_directories;       /* disposal.c */
    HdLock disposing;
    GPtrArray *caches;
    HdLock opening_cache;
    GHashTable *layouts; /* by name */
    HdSupply *supply;    /* supply.c; NULL without a supplier */

    int64_t promised_bytes;    /* of memory, to machines that are admitted and not yet loaded */
    unsigned loads;            /* that callers are waiting for */
    unsigned background_tasks; /* background tasks that start or end machines */
    HdCondition changed;       /* `loads` fell, or it is closing */
    int standbys;
    bool closing;
    int64_t adopted_at_us; /* when the last attempt at an adoption ended */

    const HdSharedQuota *shared_quota; /* NULL on one host */
    HdDesktopListener listener;
    void *listener_data;
};

/* Borrowed. */
HdLayout *hd_provisioner_layout(HdProvisioner *provisioner, const char *name, GError **error);

/* HOME/identities/IDENTITY/KIND/ID. */
char *hd_provisioner_directory(HdProvisioner *provisioner, const char *identity_id,
                               const char *kind, const char *id);

/* background.c. Runs a task that closing waits for. */
void hd_provisioner_run_in_background(HdProvisioner *provisioner, HdTaskFunc func, void *data);

/* Takes the machine, and ends it in the background. */
void hd_provisioner_retire(HdProvisioner *provisioner, HdMachine *machine);

/* Waits until the directory and the database would survive a power cut. */
HD_WAITS bool hd_provisioner_sync(HdProvisioner *provisioner, const char *directory,
                                  GError **error);

/* Reads a state off the loop. */
HD_WAITS HdState *hd_provisioner_read_state(const char *directory, const char *id, GError **error);

/* recovery.c */
HD_WAITS bool hd_provisioner_recover(HdProvisioner *provisioner, GError **error);

/* adoption.c. Whether its record names a machine that this service has not reached yet. */
bool hd_desktop_awaits_adoption(const HdDesktop *desktop);

/* If that machine has surely ended, marks the desktop as lost. */
bool hd_desktop_give_up_if_gone(HdDesktop *desktop);

/* Does not wait. hd_desktop_lock then waits for the adoption, unless that takes too long. */
void hd_desktop_adopt_soon(HdDesktop *desktop);

/* Tasks that run for as long as the provisioner, each in the file of its name. */
HD_WAITS void hd_periodic_run(void *provisioner);
HD_WAITS void hd_disk_watch_run(void *provisioner);
HD_WAITS void hd_memory_watch_run(void *provisioner);

/* desktop.c. A new desktop is listed at once, and stored only by its first hd_desktop_store. */
HdDesktop *hd_desktop_new(HdProvisioner *provisioner, const HdDesktopRecord *record,
                          GError **error);
/* The same for one that is stored already. `layers` is an array of HdLayer. */
HdDesktop *hd_desktop_new_stored(HdProvisioner *provisioner, const HdDesktopRecord *record,
                                 const GArray *layers, GError **error);
HdDesktop *hd_desktop_find_by_name(HdProvisioner *provisioner, const char *identity_id,
                                   const char *name);
void hd_desktop_unlist(HdDesktop *desktop, HdDesktopEvent why);
bool hd_desktop_store(HdDesktop *desktop, GError **error);
void hd_desktop_announce(HdDesktop *desktop, HdDesktopEvent event);

/* Stores and announces it. `detail` is NULL for the cause's usual reason. */
void hd_desktop_enter(HdDesktop *desktop, HdPhase phase, HdCause cause, const char *detail);

/* Takes its lock; NULL if it was deleted meanwhile. */
HD_WAITS HdLock *hd_desktop_lock(HdDesktop *desktop, GError **error);

bool hd_desktop_fail_not_running(const HdDesktop *desktop, GError **error);

/* Makes sure that it has `cache` and `volume`, which adoption leaves for later. */
HD_WAITS bool hd_desktop_open_volume(HdDesktop *desktop, GError **error);

/* lifecycle.c. The second deletes its record and unlists it. */
bool hd_desktop_remove(HdDesktop *desktop, GError **error);

/* Deletion whatever holds there are. It reads only the id. */
bool hd_snapshot_destroy(HdProvisioner *provisioner, const HdSnapshot *snapshot, GError **error);

/* Deletes a snapshot that is old or surplus, unless it is held. The audit record says so. */
void hd_snapshot_expire(HdProvisioner *provisioner, const HdSnapshot *snapshot);

/* What a desktop's next machine loads. */
typedef struct {
    HdTemplateCache *cache;
    const HdState *state;  /* NULL for the template */
    const char *directory; /* where the state's files are */
    HdId snapshot_id;      /* its place in the tree from then on */
    bool disk_only;        /* boot from the state's disk, and drop its memory */
} HdSource;

/* A snapshot, read and ready to load. All zeroes is an empty one. */
typedef struct {
    HdSource source;
    HdState *state;
    char *directory;
} HdOpenSnapshot;

/* snapshot.c */
HD_WAITS bool hd_snapshot_open(HdProvisioner *provisioner, const HdSnapshot *snapshot,
                               HdOpenSnapshot *open, GError **error);
void hd_open_snapshot_clear(HdOpenSnapshot *open);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdOpenSnapshot, hd_open_snapshot_clear)

/* For a failure of something that used the snapshot. If the snapshot was deleted meanwhile, makes
 * that the error, and gives true. */
bool hd_snapshot_blame_if_gone(HdProvisioner *provisioner, const HdSnapshot *snapshot,
                               GError **error);

/* Fills in the rest from `open->directory`. */
HD_WAITS bool hd_open_snapshot_read(HdProvisioner *provisioner, const char *state_id,
                                    HdOpenSnapshot *open, GError **error);

/* commit.c. The current version of an image of any kind. One that the identity may not use fails as
 * one that is missing does. */
HD_WAITS bool hd_image_source_open(HdProvisioner *provisioner, const char *identity_id,
                                   const char *name, HdOpenSnapshot *open, GError **error);

/* The rest need the desktop's lock. */

/* machine_events.c. Puts a machine behind the desktop and follows its events; takes it. NULL
 * leaves none. */
void hd_desktop_set_machine(HdDesktop *desktop, HdMachine *machine);

/* Ends its machine at once, adopted or not. It needs no lock. */
HD_WAITS void hd_desktop_end_machine(HdDesktop *desktop);

/* Gives it the state that goes with a run state of QEMU's that we did not ask for. */
HD_WAITS void hd_desktop_follow_status(HdDesktop *desktop, const char *status);

/* Sets its paused machine going, and gives it back the state that it had. */
HD_WAITS bool hd_desktop_continue(HdDesktop *desktop, GError **error);

/* Ends its machine, with all that the guest wrote on disk, and leaves it in `phase`. */
HD_WAITS void hd_desktop_halt(HdDesktop *desktop, HdPhase phase, HdCause cause, const char *detail);

/* Marks it as starting, and as running once the guest is ready. */
void hd_desktop_follow_boot(HdDesktop *desktop);

/* prepare.c. Does what `record.pending` lists. */
HD_WAITS bool hd_desktop_prepare(HdDesktop *desktop, GError **error);
void hd_desktop_prepare_soon(HdDesktop *desktop);

/* Resumes it if it is suspended, and prepares it. Fails unless it then runs. */
HD_WAITS bool hd_desktop_wake(HdDesktop *desktop, GError **error);

/* replace.c. Loads the source into a fresh machine, and only then puts that behind the desktop. On
 * failure the desktop is as it was. */
HD_WAITS bool hd_desktop_replace_machine(HdDesktop *desktop, const HdSource *source,
                                         GError **error);

/* Boots a fresh machine from the desktop's disk. */
HD_WAITS bool hd_desktop_boot(HdDesktop *desktop, GError **error);

/* lifecycle.c */
HD_WAITS bool hd_desktop_suspend_locked(HdDesktop *desktop, HdCause cause, GError **error);
HD_WAITS bool hd_desktop_require_guest_program(const HdDesktop *desktop, GError **error);

/* Ends the machine of a removed desktop, and drops its directory. */
HD_WAITS void hd_desktop_remove_files(HdDesktop *desktop);

/* capture.c. Captures its machine into its own directory, and makes that state its parent. */
HD_WAITS HdState *hd_desktop_capture(HdDesktop *desktop, bool stay_paused, HdCaptureReport *report,
                                     GError **error);

/* writeback.c. Learns `parent_files`, which stays NULL if its parent state cannot be read. */
HD_WAITS void hd_desktop_read_parent_files(HdDesktop *desktop);

/* The names of the files in its directory that its record names, and of those that it does not. */
GPtrArray *hd_desktop_needed_files(const HdDesktop *desktop);
GStrv hd_desktop_list_spare_files(const HdDesktop *desktop);

/* Removes the spare ones, unless its parent state cannot be read. */
void hd_desktop_remove_spare_files(HdDesktop *desktop);

/* These two need no lock. In the background, the first syncs its files and removes the spare ones;
 * the second merges its layers, if there are many. */
void hd_desktop_write_back_soon(HdDesktop *desktop);
void hd_desktop_merge_soon(HdDesktop *desktop);

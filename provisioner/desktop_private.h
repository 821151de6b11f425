/* A desktop's members, which only this folder sees. */
#pragma once

#include "provisioner/desktop.h"

typedef struct HdStandby HdStandby;
typedef struct HdTemplateCache HdTemplateCache;

/* What disk_watch.c last saw of a desktop's top layer. */
typedef struct {
    HdId layer_id;
    int64_t layer_bytes;
    int64_t recent_bytes; /* that it has grown by; forgotten over time while there is room */
} HdWrites;

struct HdDesktop {
    HdDesktopRecord record;
    HdScreen *screen;
    HdPerformer *performer;
    HdNetwork *network;
    HdMachine *machine; /* NULL without one; a caller reaches the guest through hd_desktop_use */
    bool deleted;
    bool keeps_clipboard; /* see hd_desktop_clear_clipboard_later */
    HdProvisioner *provisioner;
    char *directory;
    HdLock lock;         /* held by whatever saves, replaces or prepares its machine */
    HdCondition changed; /* its state, or the end of a merge */
    HdTemplateCache *cache;
    HdVolume *volume;
    GPtrArray *parent_files; /* the names of its parent state's files; NULL if not known */
    char *input_at_load;     /* what HD_PENDING_RELEASE lets go of; NULL for everything */
    bool has_booted;         /* or may have, since its parent state */
    unsigned machine_events; /* a bit for each HdMachineEvent that is yet to be handled */
    int64_t booted_at_us;    /* 0 if its machine was loaded */
    HdWrites writes;
    unsigned users;
    int64_t used_at_us;
    int64_t revision; /* that it was last stored with; 0 until then */
    bool write_back_is_due;
    HdLock capturing; /* from a capture's start until its disk is tidied */
    HdId merging_into;
    HdStandby *standby;
    int64_t expects_restores_until_us;
    bool has_restored;
    HdCause shortage;         /* enforce.c: of disk or memory, for which its machine is paused */
    unsigned limit_tasks;     /* enforce.c */
    int64_t suspend_after_us; /* enforce.c */
};

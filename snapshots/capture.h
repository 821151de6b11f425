/* Saving a running machine as the difference from the state that it last saved or loaded.
 *
 * There are two ways, which write one format. "Private pages" reads the pages that the guest has
 * written straight from the process (desktop/tracking/tracker.h). "Migration" lets QEMU send all
 * memory while the guest runs, and drops what has not changed; it takes longer, and works on any
 * host. */
#pragma once

#include "snapshots/freeze.h"

typedef struct {
    HdMachine *machine;
    HdVolume *volume; /* the files go into its directory */
    HdVolumeStore store_volume;
    void *data;
    HdId id;
    HdId parent_id; /* of a state in that directory; empty for the template */
    json_t *notes;  /* may be NULL */
    /* Must be set if the machine may have booted since its parent: that changes firmware memory,
     * which only a migration reads. */
    bool by_migration;
    bool stay_paused;
    int64_t reserve_bytes; /* of the disk, which the saved memory must leave free */
    /* Asked, with `data`, before a migration. After a refusal, private pages serve if they can. */
    bool (*admit_migration)(void *data, GError **error);
} HdCapture;

typedef struct {
    bool by_migration;
    int64_t stored_bytes; /* memory, devices and disk that the parent did not have */
    int64_t pause_us;
    int64_t pages_read;
} HdCaptureReport;

/* Writes the state without syncing it. After a failure the machine runs on, and the directory may
 * hold files that nothing names. Either way the caller owes it a hd_volume_tidy. */
HD_WAITS HdState *hd_capture(const HdCapture *request, HdCaptureReport *report, GError **error);

/* Fails with HD_ERROR_DISK_FULL unless more than the reserve is free where `path` is. */
bool hd_capture_check_reserve(const char *path, int64_t reserve_bytes, GError **error);

/* What the recorder's files share. */
#pragma once

#include "common/fair_queue.h"
#include "common/tally.h"
#include "recording/coalescer.h"
#include "recording/index.h"
#include "recording/summary.h"

#define HD_NO_STEP (-1)
#define HD_REST_TIMEOUT_MS 10000

struct HdRecorder {
    HdRecorderOptions options;
    HdDatabase *database;
    HdIdentityStore *identities;
    HdAudit *audit;
    HdProvisioner *provisioner;
    GHashTable *tracks; /* by desktop id */
    bool is_closed;
    HdFairQueue exports;
    HdFairQueue readers; /* of pictures and pages, each of which holds a part in memory */

    HdLock disk;           /* held to write, open or remove a part */
    GQueue waiting;        /* the tracks that have a backlog, each with a reference */
    HdCondition has_work;  /* a track has joined them */
    HdTally backlog_bytes; /* by identity */
    bool is_failing;       /* and has said so */
};

/* One desktop while it is recorded. Reference counted. */
typedef struct {
    HdRecorder *recorder;
    HdId id; /* its recording's */
    HdId identity_id;
    HdSession *session;
    bool has_ended;

    /* track.c */
    int64_t next_step;
    GHashTable *running; /* by an action's number: its step's index */
    bool is_private;
    int64_t lacks_after;      /* the step that has no `after` yet, or HD_NO_STEP */
    int64_t resting_since_us; /* when that step ended; 0 while it runs */
    bool is_settling;
    HdCancel settling;
    HdCondition rested;
    bool is_watched;
    HdCoalescer coalescer;
    json_t *open_input; /* the step of the coalescer's open action */
    HdFrame *open_input_before;
    int64_t input_at_us;
    json_t *restorer; /* who asked for the restore that is under way */
    HdFrame *restore_before;

    /* backlog.c */
    GQueue backlog;
    bool is_waiting;
    HdFrame *last_frame; /* in the backlog, or written */
    int64_t lost_steps;  /* that the index does not know of yet */
    HdPartWriter *writer;
    HdListedPart part;
    int64_t part_began_ms;
} HdTrack;

/* track.c */
HdTrack *hd_track_new(HdRecorder *recorder, HdSession *session, const HdRecording *recording);
void hd_track_unref(void *track);
void hd_track_feed(HdTrack *track, const char *name, const json_t *event);

/* Makes a step of what a person has done so far. */
void hd_track_finish_input(HdTrack *track);

/* Takes the last picture, and records no more. */
void hd_track_end(HdTrack *track);

/* backlog.c. Takes `fields`; `frame` may be NULL. False if the frame was left out. */
bool hd_backlog_add(HdTrack *track, int64_t index, json_t *fields, HdFrame *frame);

/* Has the track looked at soon, even with nothing to write. */
void hd_backlog_schedule(HdTrack *track);

/* Writes the backlog until the process ends. */
HD_WAITS void hd_backlog_run(void *recorder);

/* With the disk lock: nothing more goes into the track's part. */
void hd_backlog_drop_part(HdTrack *track);

/* files.c. The caller frees paths. */
char *hd_recording_directory(HdRecorder *recorder, HdId identity_id, HdId id);
char *hd_part_path(HdRecorder *recorder, const HdListedPart *part);
HdPartWriter *hd_part_create(HdRecorder *recorder, const HdListedPart *part, GError **error);
HdPartReader *hd_part_open(HdRecorder *recorder, const HdListedPart *part, GError **error);

/* Call it with the disk lock. Expiry is for one identity, or for all with NULL. */
HD_WAITS bool hd_part_remove(HdRecorder *recorder, const HdListedPart *part, GError **error);
HD_WAITS void hd_recorder_recover(HdRecorder *recorder);
HD_WAITS void hd_recorder_expire(HdRecorder *recorder, const char *identity_id, int64_t now_ms);

/* recorder.c. Stores every step so far of one desktop, or of all for NULL. */
HD_WAITS void hd_recorder_flush(HdRecorder *recorder, const char *desktop_id);

/* The track that writes this recording, or NULL. */
HdTrack *hd_recorder_track(HdRecorder *recorder, const char *recording_id);

/* read.c. A walk through a recording's steps, one part in memory at a time. */
typedef struct {
    HdRecorder *recorder;
    HdId id;
    int64_t next; /* the least index that is yet to come */
    int64_t end;
    HdPartReader *reader; /* has the step that was given last */
    HdListedPart part;
    size_t position;
    GError *damage;    /* that follows the reader's steps */
    bool skips_damage; /* as HdStepFilter's does */
    json_t *gap;       /* the step that stands for the damage */
} HdWalk;

/* It ends with the last step so far. With `rests`, waits for that one's `after`. */
HD_WAITS HdWalk hd_walk_begin(HdRecorder *recorder, const HdRecording *recording, int64_t from,
                              bool rests);

/* Borrowed; NULL at the end, or with an error. */
HD_WAITS json_t *hd_walk_next(HdWalk *walk, GError **error);
void hd_walk_clear(HdWalk *walk);

/* A picture of the step that was given last; it blocks. If the walk skips damage, a picture that
 * cannot be read sets `*is_damaged` in place of the error. */
HdFrame *hd_walk_picture(const HdWalk *walk, int64_t index, HdWhen when, bool *is_damaged,
                         GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdWalk, hd_walk_clear)

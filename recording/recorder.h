/* The recorder: every step of every desktop, with the screen before and after it
 * (docs/guides/recordings.md). Loop thread only. Nothing here authorises. */
#pragma once

#include "recording/part.h"
#include "session/hub.h"
#include "streaming/picture.h"

typedef struct HdRecorder HdRecorder;

typedef struct {
    bool is_off;         /* nothing new is recorded; the rest can be read, and still expires */
    int64_t retention_s; /* 0 is for ever */
    int64_t limit_bytes; /* for each identity; 0 is none */
    int64_t disk_reserve_bytes;
} HdRecorderOptions;

/* A plain value. */
typedef struct {
    int64_t position; /* in lists */
    HdId id;
    HdId identity_id;
    HdId desktop_id; /* which may be gone */
    char name[HD_NAME_MAX_BYTES + 1];
    int64_t started_ms;
    int64_t ended_ms; /* 0 while its desktop exists */
    int64_t steps;    /* that are kept */
    int64_t lost_steps;
    int64_t next_step;
    int64_t bytes;
} HdRecording;

typedef struct {
    const char *identity_id; /* NULL for any */
    const char *desktop_id;  /* NULL for any */
    int64_t after;           /* a position */
    int limit;
    const char *visible_ids; /* from hd_actor_visible_ids */
} HdRecordingFilter;

/* Takes up what an earlier service left. It lasts until the process exits. */
HD_WAITS HdRecorder *hd_recorder_new(HdHub *hub, const HdRecorderOptions *options, GError **error);

/* Stores all that is pending, and records no more. */
HD_WAITS void hd_recorder_close(HdRecorder *recorder);

/* Call it just before a restore or a reset. The event that tells of one comes too late for the
 * screen before it, and does not say who asked. */
void hd_recorder_expect_restore(HdRecorder *recorder, HdSession *session, const HdActor *actor);

bool hd_recording_find(HdRecorder *recorder, const char *id, HdRecording *recording);

/* The rest first waits until every step so far is stored. */

/* {items, next}, oldest first. These two count a person's step that is under way, and let it go on.
 */
HD_WAITS json_t *hd_recording_list(HdRecorder *recorder, HdRecordingFilter filter);
HD_WAITS json_t *hd_recording_show(HdRecorder *recorder, const HdRecording *recording,
                                   GError **error);

typedef struct {
    int64_t from;       /* an index */
    const char *search; /* may be NULL */
    int limit;
    bool skips_damage; /* one step of the kind "damaged" stands for those that cannot be read */
} HdStepFilter;

/* These two take turns with the others of `reader_id`, the identity that asks. */

/* {items, next}. Unless damage is skipped, a page ends before it, and the next one reports it. */
HD_WAITS json_t *hd_recording_steps(HdRecorder *recorder, HdId reader_id,
                                    const HdRecording *recording, HdStepFilter filter,
                                    GError **error);

/* Waits for an `after` while the screen comes to rest. The options have no region. */
HD_WAITS GBytes *hd_recording_picture(HdRecorder *recorder, HdId reader_id,
                                      const HdRecording *recording, int64_t index, HdWhen when,
                                      const HdPictureOptions *options, GError **error);

/* If its desktop exists, the next step there starts a new recording. A legal hold stops it. */
HD_WAITS bool hd_recording_delete(HdRecorder *recorder, const HdRecording *recording,
                                  GError **error);

/* Deletes the desktop's recording, if it has one, whatever holds there are. */
HD_WAITS bool hd_recorder_erase(HdRecorder *recorder, const char *desktop_id, GError **error);

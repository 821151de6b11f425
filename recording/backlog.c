/* The steps that are yet to be stored. One task writes them, on one worker at a time, a little
 * after they come: so an action neither waits for the disk nor shares its moment with the work. */
#include "recording/private.h"

#include "common/file.h"
#include "recording/delta.h"

#include <sys/statvfs.h>

enum {
    DELAY_MS = 100,
    /* Over the first, steps lose their pictures; over the second, they are lost. */
    MAX_BYTES_WITH_PICTURES = 256 * 1024 * 1024,
    MAX_BYTES = 320 * 1024 * 1024,
    /* An identity with less than this part of either loses nothing, whatever others have. */
    ASSURED_PART = 8,
    ENTRY_OVERHEAD_BYTES = 1024,
    PART_MAX_BYTES = 4 * 1024 * 1024,
    PART_MAX_SPAN_MS = 60 * 60 * 1000,
    PARTS_IN_A_LIMIT = 8,
    /* A result can only be added to a step of the same part, so that grows while an action runs. */
    MAX_FULLNESS = 4,
};

typedef struct {
    HdPartEntry stored;
    bool actions_run; /* from earlier steps */
    size_t bytes;
} Entry;

static void drop_first(const HdTrack *track, GQueue *entries) {
    g_autofree Entry *entry = g_queue_pop_head(entries);
    hd_tally_add(&track->recorder->backlog_bytes, track->identity_id.text, -(int64_t)entry->bytes);
    g_free(entry->stored.json);
    g_clear_pointer(&entry->stored.frame, hd_frame_unref);
}

static void warn_once(HdRecorder *recorder, const char *why) {
    if (!recorder->is_failing) {
        g_warning("recordings are losing steps or pictures: %s", why);
    }
    recorder->is_failing = true;
}

void hd_backlog_schedule(HdTrack *track) {
    if (!track->is_waiting) {
        track->is_waiting = true;
        g_queue_push_tail(&track->recorder->waiting, g_rc_box_acquire(track));
        hd_condition_notify(&track->recorder->has_work);
    }
}

static bool is_over(const HdTrack *track, int64_t limit_bytes) {
    const HdTally *backlog = &track->recorder->backlog_bytes;
    return backlog->total > limit_bytes &&
           hd_tally_get(backlog, track->identity_id.text) > limit_bytes / ASSURED_PART;
}

bool hd_backlog_add(HdTrack *track, int64_t index, json_t *fields, HdFrame *frame) {
    G_GNUC_UNUSED g_autoptr(json_t) owned = fields;
    HdRecorder *recorder = track->recorder;
    bool begins_step = json_object_get(fields, "kind") != NULL;
    hd_backlog_schedule(track);
    if (is_over(track, MAX_BYTES_WITH_PICTURES)) {
        warn_once(recorder, "they come faster than they can be stored");
        frame = NULL;
    }
    if (is_over(track, MAX_BYTES)) {
        track->lost_steps += begins_step;
        return false;
    }
    json_object_set_new(fields, "index", json_integer(index));
    Entry *entry = g_new(Entry, 1);
    *entry =
        (Entry){{index, begins_step, hd_json_dump(fields)}, g_hash_table_size(track->running) > 0};
    entry->bytes = ENTRY_OVERHEAD_BYTES + strlen(entry->stored.json);
    if (frame) {
        entry->stored.frame = hd_frame_ref(frame);
        entry->bytes += hd_frame_delta_unshared_bytes(track->last_frame, frame);
        g_clear_pointer(&track->last_frame, hd_frame_unref);
        track->last_frame = hd_frame_ref(frame);
    }
    hd_tally_add(&recorder->backlog_bytes, track->identity_id.text, (int64_t)entry->bytes);
    g_queue_push_tail(&track->backlog, entry);
    return frame != NULL;
}

static int64_t within(int64_t most, int64_t limit) {
    return limit ? CLAMP(limit / PARTS_IN_A_LIMIT, 1, most) : most;
}

static bool needs_new_part(const HdTrack *track, const Entry *entry) {
    if (!track->writer || !entry->stored.begins_step) {
        return !track->writer;
    }
    const HdRecorderOptions *options = &track->recorder->options;
    double by_size =
        hd_part_writer_fullness(track->writer, within(PART_MAX_BYTES, options->limit_bytes));
    double by_age = (double)(hd_clock_now_ms() - track->part_began_ms) /
                    (double)within(PART_MAX_SPAN_MS, options->retention_s * 1000);
    return hd_part_writer_extent(track->writer).steps > 0 &&
           MAX(by_size, by_age) >= (entry->actions_run ? MAX_FULLNESS : 1);
}

/* Of the track, the worker touches only what the disk lock guards. */
typedef struct {
    const HdTrack *track;
    const GQueue *entries;
    const char *directory;
    unsigned written;
    GError **error;
} Batch;

static bool check_room(const Batch *batch) {
    struct statvfs disk;
    return statvfs(batch->directory, &disk) < 0 ||
           (int64_t)(disk.f_bavail * disk.f_frsize) >=
               batch->track->recorder->options.disk_reserve_bytes ||
           hd_fail(batch->error, HD_ERROR_DISK_FULL, "less than --disk-reserve is free");
}

static void write_batch(void *data) {
    Batch *batch = data;
    HdPartWriter *writer = batch->track->writer;
    const GList *link = check_room(batch) ? batch->entries->head : NULL;
    for (; link && (batch->written == 0 || !needs_new_part(batch->track, link->data));
         link = link->next) {
        if (!hd_part_writer_append(writer, &((const Entry *)link->data)->stored, batch->error)) {
            break;
        }
        batch->written++;
    }
    hd_part_writer_rest(writer);
}

void hd_backlog_drop_part(HdTrack *track) {
    g_clear_pointer(&track->writer, hd_part_writer_free);
}

static void sync_file(void *path) {
    hd_file_sync(path, NULL);
}

static HD_WAITS void close_part(HdTrack *track) {
    HdRecorder *recorder = track->recorder;
    if (!track->writer) {
        return;
    }
    hd_backlog_drop_part(track);
    if (track->part.extent.steps == 0) {
        hd_part_remove(recorder, &track->part, NULL);
        return;
    }
    g_autofree char *path = hd_part_path(recorder, &track->part);
    hd_task_offload(sync_file, path);
    hd_index_put_part(recorder->database, &track->part, 0, false, NULL);
    hd_recorder_expire(recorder, track->identity_id.text, hd_clock_now_ms());
}

/* Writes those of the entries that go into one part. */
static HD_WAITS bool write_some(HdTrack *track, GQueue *entries, GError **error) {
    HdRecorder *recorder = track->recorder;
    const Entry *first = entries->head->data;
    if (!track->writer && !first->stored.begins_step) {
        drop_first(track, entries);
        return true;
    }
    if (needs_new_part(track, first)) {
        close_part(track);
        int64_t index = first->stored.index;
        track->part = (HdListedPart){track->id, track->identity_id, index, {.next_step = index}};
        track->part_began_ms = hd_clock_now_ms();
        track->writer = hd_part_create(recorder, &track->part, error);
        if (!track->writer) {
            return false;
        }
    }
    g_autofree char *directory = hd_recording_directory(recorder, track->identity_id, track->id);
    Batch batch = {track, entries, directory, .error = error};
    hd_task_offload(write_batch, &batch);
    for (unsigned i = 0; i < batch.written; i++) {
        drop_first(track, entries);
    }
    track->part.extent = hd_part_writer_extent(track->writer);
    return (batch.written == 0 ||
            hd_index_put_part(recorder->database, &track->part, hd_clock_now_ms(), true,
                              *error ? NULL : error)) &&
           !*error;
}

/* One that has ended, or has no machine, keeps no picture in memory. */
static bool is_dormant(const HdTrack *track) {
    return g_queue_is_empty((GQueue *)&track->backlog) &&
           (track->has_ended ||
            (hd_desktop_state(hd_session_desktop(track->session)) != HD_DESKTOP_RUNNING &&
             g_hash_table_size(track->running) == 0 && track->lacks_after == HD_NO_STEP));
}

static HD_WAITS void write_track(HdTrack *track) {
    HdRecorder *recorder = track->recorder;
    GQueue entries = track->backlog;
    g_queue_init(&track->backlog);
    track->is_waiting = false;
    HdRecording recording;
    bool exists =
        !track->has_ended || hd_index_find(recorder->database, track->id.text, &recording);
    g_autoptr(GError) failure = NULL;
    while (exists && entries.head && write_some(track, &entries, &failure)) {
        recorder->is_failing = recorder->is_failing && recorder->backlog_bytes.total > 0;
    }
    for (; entries.head; drop_first(track, &entries)) {
        track->lost_steps += ((const Entry *)entries.head->data)->stored.begins_step;
    }
    if (track->lost_steps && hd_index_count_lost(recorder->database, track->id.text,
                                                 track->lost_steps, track->next_step)) {
        track->lost_steps = 0;
    }
    if (failure && !hd_error_is(failure, HD_ERROR_NOT_FOUND)) { /* which is its erasure */
        warn_once(recorder, failure->message);
    }
    if (exists && (failure || is_dormant(track))) {
        g_clear_pointer(&track->last_frame, hd_frame_unref);
        close_part(track);
    }
}

HD_WAITS void hd_backlog_write(HdRecorder *recorder) {
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&recorder->disk);
    for (guint count = recorder->waiting.length; count > 0; count--) {
        HdTrack *track = g_queue_pop_head(&recorder->waiting);
        write_track(track);
        hd_track_unref(track);
    }
}

HD_WAITS void hd_backlog_run(void *data) {
    HdRecorder *recorder = data;
    while (true) {
        while (g_queue_is_empty(&recorder->waiting)) {
            hd_condition_wait(&recorder->has_work, HD_NO_DEADLINE);
        }
        if (recorder->backlog_bytes.total < MAX_BYTES_WITH_PICTURES / 4) {
            hd_task_sleep_ms(DELAY_MS);
        }
        hd_backlog_write(recorder);
    }
}

#include "recording/private.h"

enum {
    CLEAN_UP_EVERY_MS = 60 * 1000
};

static void end_recording(HdRecorder *recorder, const char *desktop_id) {
    HdTrack *track = g_hash_table_lookup(recorder->tracks, desktop_id);
    if (track) {
        hd_track_end(track);
        g_hash_table_remove(recorder->tracks, desktop_id);
    }
    hd_index_end(recorder->database, desktop_id, hd_clock_now_ms());
}

/* A desktop has states before it is created, and may never be: those start no recording. */
static HdTrack *start_track(HdRecorder *recorder, HdSession *session, const char *event_name) {
    const HdDesktopRecord *desktop = hd_desktop_record(hd_session_desktop(session));
    HdRecording recording;
    if (!hd_index_find(recorder->database, desktop->id.text, &recording)) {
        recording = (HdRecording){.id = hd_id_new("rec"),
                                  .identity_id = desktop->identity_id,
                                  .desktop_id = desktop->id,
                                  .started_ms = hd_clock_now_ms()};
        g_strlcpy(recording.name, desktop->name, sizeof recording.name);
        g_autoptr(GError) failure = NULL;
        if (g_strv_contains(HD_STRINGS("state", "display", "resized"), event_name)) {
            return NULL;
        }
        if (!hd_index_add(recorder->database, &recording, &failure)) {
            g_warning("cannot record %s: %s", desktop->id.text, failure->message);
            return NULL;
        }
    } else if (recording.ended_ms) { /* when its desktop left the worker that had it before */
        hd_index_reopen(recorder->database, recording.id.text);
    }
    HdTrack *track = hd_track_new(recorder, session, &recording);
    g_hash_table_insert(recorder->tracks, g_strdup(desktop->id.text), track);
    return track;
}

static void on_event(HdSession *session, const json_t *event, void *data) {
    HdRecorder *recorder = data;
    const char *desktop_id = hd_desktop_id(hd_session_desktop(session));
    const char *name = json_string_value(json_object_get(event, "event"));
    if (g_str_equal(name, "closed")) {
        end_recording(recorder, desktop_id);
    } else if (!recorder->options.is_off && !recorder->is_closed) {
        HdTrack *track = g_hash_table_lookup(recorder->tracks, desktop_id);
        track = track ? track : start_track(recorder, session, name);
        if (track) {
            hd_track_feed(track, name, event);
        }
    }
}

void hd_recorder_expect_restore(HdRecorder *recorder, HdSession *session, const HdActor *actor) {
    if (!hd_desktop_is_deleted(hd_session_desktop(session))) {
        g_autoptr(json_t) event =
            json_pack("{s:s, s:o}", "event", "restoring", "actor", hd_actor_to_json(actor));
        on_event(session, event, recorder);
    }
}

/* A desktop that nobody has touched since the service started goes without an event. */
static HD_WAITS void clean_up(HdRecorder *recorder) {
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&recorder->disk);
    g_autoptr(GArray) unended = hd_index_list_unended(recorder->database);
    for (guint i = 0; i < unended->len; i++) {
        const char *desktop_id = g_array_index(unended, HdRecording, i).desktop_id.text;
        if (!hd_provisioner_find(recorder->provisioner, desktop_id)) {
            end_recording(recorder, desktop_id);
        }
    }
    hd_recorder_expire(recorder, NULL, hd_clock_now_ms());
}

static HD_WAITS void clean_up_periodically(void *data) {
    HdRecorder *recorder = data;
    int64_t retention_ms = recorder->options.retention_s * 1000;
    int64_t pause_ms = retention_ms ? MIN(retention_ms / 4, CLEAN_UP_EVERY_MS) : CLEAN_UP_EVERY_MS;
    for (hd_task_sleep_ms(pause_ms); !recorder->is_closed; hd_task_sleep_ms(pause_ms)) {
        clean_up(recorder);
    }
}

HD_WAITS HdRecorder *hd_recorder_new(HdHub *hub, const HdRecorderOptions *options, GError **error) {
    const HdHubOptions *parts = hd_hub_options(hub);
    if (!hd_index_migrate(parts->database, error)) {
        return NULL;
    }
    HdRecorder *recorder = g_new(HdRecorder, 1);
    *recorder = (HdRecorder){
        *options,           parts->database,
        parts->identities,  parts->audit,
        parts->provisioner, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, hd_track_unref)};
    hd_recorder_recover(recorder);
    clean_up(recorder);
    hd_hub_tap(hub, on_event, recorder);
    hd_task_start(hd_backlog_run, recorder);
    hd_task_start(clean_up_periodically, recorder);
    return recorder;
}

static gboolean end_track(void *desktop_id, void *track, void *unused) {
    hd_track_end(track);
    return TRUE;
}

HD_WAITS void hd_recorder_close(HdRecorder *recorder) {
    recorder->is_closed = true;
    g_hash_table_foreach_remove(recorder->tracks, end_track, NULL);
    hd_backlog_write(recorder);
}

static void finish_input(void *desktop_id, void *track, void *wanted) {
    if (!wanted || g_str_equal(desktop_id, wanted)) {
        hd_track_finish_input(track);
    }
}

HD_WAITS void hd_recorder_flush(HdRecorder *recorder, const char *desktop_id) {
    g_hash_table_foreach(recorder->tracks, finish_input, (void *)desktop_id);
    hd_backlog_write(recorder);
}

static gboolean writes(void *desktop_id, void *track, void *recording_id) {
    return g_str_equal(((const HdTrack *)track)->id.text, recording_id);
}

HdTrack *hd_recorder_track(HdRecorder *recorder, const char *recording_id) {
    return g_hash_table_find(recorder->tracks, writes, (void *)recording_id);
}

bool hd_recording_find(HdRecorder *recorder, const char *id, HdRecording *recording) {
    return hd_id_is_valid(id, "rec") && hd_index_find(recorder->database, id, recording);
}

json_t *hd_recording_to_json(HdRecorder *recorder, const HdRecording *recording) {
    const HdTrack *track = g_hash_table_lookup(recorder->tracks, recording->desktop_id.text);
    int open_steps = track && track->open_input;
    HdIdentity identity = {0};
    hd_identity_get(recorder->identities, recording->identity_id.text, &identity, NULL);
    return json_pack("{s:s, s:s, s:s, s:s, s:o, s:o, s:I, s:I, s:I, s:I}", "id", recording->id.text,
                     "desktop", recording->desktop_id.text, "identity", identity.name, "name",
                     recording->name, "started_at", hd_json_time(recording->started_ms), "ended_at",
                     hd_json_time(recording->ended_ms), "steps",
                     (json_int_t)recording->steps + open_steps, "next_step",
                     (json_int_t)recording->next_step + open_steps, "lost_steps",
                     (json_int_t)recording->lost_steps, "bytes", (json_int_t)recording->bytes);
}

HD_WAITS json_t *hd_recording_list(HdRecorder *recorder, HdRecordingFilter filter) {
    hd_backlog_write(recorder);
    guint limit = (guint)filter.limit++;
    g_autoptr(GArray) recordings = hd_index_list(recorder->database, filter);
    json_t *items = json_array();
    for (guint i = 0; i < MIN(recordings->len, limit); i++) {
        json_array_append_new(
            items, hd_recording_to_json(recorder, &g_array_index(recordings, HdRecording, i)));
    }
    json_t *next = recordings->len > limit
                       ? json_sprintf("%" G_GINT64_FORMAT,
                                      g_array_index(recordings, HdRecording, limit - 1).position)
                       : json_null();
    return json_pack("{s:o, s:o}", "items", items, "next", next);
}

HD_WAITS json_t *hd_recording_show(HdRecorder *recorder, const HdRecording *recording,
                                   GError **error) {
    HdRecording present;
    hd_backlog_write(recorder);
    if (!hd_recording_find(recorder, recording->id.text, &present)) {
        hd_error_set(error, HD_ERROR_NOT_FOUND, "there is no recording %s", recording->id.text);
        return NULL;
    }
    return hd_recording_to_json(recorder, &present);
}

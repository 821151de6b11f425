/* Where parts lie, and their recovery and removal. */
#include "recording/private.h"

#include "common/file.h"
#include "common/home.h"
#include "identity/legal_hold.h"

char *hd_recording_directory(HdRecorder *recorder, HdId identity_id, HdId id) {
    g_autofree char *home = hd_identity_directory(recorder->identities, identity_id.text);
    return hd_home_path(home, HD_HOME_RECORDINGS, id.text);
}

char *hd_part_path(HdRecorder *recorder, const HdListedPart *part) {
    g_autofree char *directory =
        hd_recording_directory(recorder, part->identity_id, part->recording_id);
    return g_strdup_printf("%s/%012" G_GINT64_FORMAT ".part", directory, part->first_step);
}

static bool load_key(HdRecorder *recorder, const HdListedPart *part, bool may_create,
                     HdCipherKey *key, GError **error) {
    HdRecording recording;
    if (!hd_index_find(recorder->database, part->recording_id.text, &recording)) {
        return hd_fail(error, HD_ERROR_NOT_FOUND, "there is no recording %s",
                       part->recording_id.text);
    }
    const char *desktop_id = recording.desktop_id.text;
    return may_create ? hd_vault_ensure_desktop_key(recorder->identities, part->identity_id.text,
                                                    desktop_id, key, error)
                      : hd_vault_load_desktop_key(recorder->identities, desktop_id, key, error);
}

HdPartWriter *hd_part_create(HdRecorder *recorder, const HdListedPart *part, GError **error) {
    g_autofree char *path = hd_part_path(recorder, part);
    g_autofree char *directory = g_path_get_dirname(path);
    HdPartAddress address = {path, part->recording_id, part->first_step};
    bool ok = load_key(recorder, part, true, &address.key, error) &&
              hd_index_put_part(recorder->database, part, hd_clock_now_ms(), true, error) &&
              hd_directory_make(directory, error);
    HdPartWriter *writer = ok ? hd_part_writer_new(&address) : NULL;
    hd_cipher_key_wipe(&address.key);
    return writer;
}

HdPartReader *hd_part_open(HdRecorder *recorder, const HdListedPart *part, GError **error) {
    g_autofree char *path = hd_part_path(recorder, part);
    HdPartAddress address = {path, part->recording_id, part->first_step};
    if (!load_key(recorder, part, false, &address.key, error)) {
        return NULL;
    }
    HdPartReader *reader = hd_part_reader_new(&address);
    hd_cipher_key_wipe(&address.key);
    return reader;
}

typedef struct {
    const char *path;
    GError **error;
    bool ok;
} Removal;

static void run_removal(void *data) {
    Removal *removal = data;
    removal->ok = hd_file_remove(removal->path, removal->error);
}

static HD_WAITS bool remove_path(const char *path, GError **error) {
    Removal removal = {path, error};
    hd_task_offload(run_removal, &removal);
    return removal.ok;
}

HD_WAITS bool hd_part_remove(HdRecorder *recorder, const HdListedPart *part, GError **error) {
    g_autofree char *path = hd_part_path(recorder, part);
    return remove_path(path, error) && hd_index_remove_part(recorder->database, part, error);
}

static HD_WAITS bool remove_recording(HdRecorder *recorder, const HdRecording *recording,
                                      GError **error) {
    g_autofree char *directory =
        hd_recording_directory(recorder, recording->identity_id, recording->id);
    return remove_path(directory, error) &&
           hd_index_remove(recorder->database, recording->id.text, error);
}

HD_WAITS bool hd_recording_delete(HdRecorder *recorder, const HdRecording *recording,
                                  GError **error) {
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&recorder->disk);
    HdTarget target = {recording->identity_id.text, recording->desktop_id.text};
    if (!hd_legal_hold_check(recorder->identities, target, error) ||
        !remove_recording(recorder, recording, error)) {
        return false;
    }
    HdTrack *track = hd_recorder_track(recorder, recording->id.text);
    if (track) {
        hd_track_end(track);
        g_hash_table_remove(recorder->tracks, recording->desktop_id.text);
    }
    return hd_database_sync(recorder->database, error);
}

HD_WAITS bool hd_recorder_erase(HdRecorder *recorder, const char *desktop_id, GError **error) {
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&recorder->disk);
    HdRecording recording;
    while (hd_index_find(recorder->database, desktop_id, &recording)) {
        if (!remove_recording(recorder, &recording, error)) {
            return false;
        }
    }
    return true;
}

typedef struct {
    HdPartReader *reader;
    HdPartExtent *extent;
} Recovery;

static void run_recovery(void *data) {
    const Recovery *recovery = data;
    *recovery->extent = hd_part_reader_recover(recovery->reader, *recovery->extent);
}

HD_WAITS void hd_recorder_recover(HdRecorder *recorder) {
    g_autoptr(GArray) parts = hd_index_list_open_parts(recorder->database);
    for (guint i = 0; i < parts->len; i++) {
        HdListedPart *part = &g_array_index(parts, HdListedPart, i);
        g_autoptr(HdPartReader) reader = hd_part_open(recorder, part, NULL);
        if (!reader) {
            continue;
        }
        hd_task_offload(run_recovery, &(Recovery){reader, &part->extent});
        if (part->extent.steps == 0) {
            hd_part_remove(recorder, part, NULL);
        } else {
            hd_index_put_part(recorder->database, part, 0, false, NULL);
        }
    }
}

static bool may_expire(HdRecorder *recorder, const char *id) {
    HdRecording recording;
    return hd_index_find(recorder->database, id, &recording) &&
           hd_audit_allow_expiry(recorder->audit,
                                 (HdTarget){recording.identity_id.text, recording.desktop_id.text},
                                 "recording.expire", id, NULL);
}

static HD_WAITS bool expire_part(HdRecorder *recorder, const HdListedPart *part, GError **error) {
    if (!may_expire(recorder, part->recording_id.text)) {
        return true;
    }
    HdTrack *track = hd_recorder_track(recorder, part->recording_id.text);
    if (track && track->part.first_step == part->first_step) {
        hd_backlog_drop_part(track);
    }
    HdRecording recording;
    if (!hd_part_remove(recorder, part, error)) {
        return false;
    }
    bool is_spent = hd_index_find(recorder->database, part->recording_id.text, &recording) &&
                    recording.ended_ms && recording.bytes == 0;
    return !is_spent || remove_recording(recorder, &recording, error);
}

HD_WAITS void hd_recorder_expire(HdRecorder *recorder, const char *identity_id, int64_t now_ms) {
    const HdRecorderOptions *options = &recorder->options;
    int64_t oldest_ms = options->retention_s ? now_ms - options->retention_s * 1000 : 0;
    g_autoptr(GArray) parts =
        hd_index_list_old_parts(recorder->database, identity_id, oldest_ms,
                                options->limit_bytes ? options->limit_bytes : INT64_MAX);
    g_autoptr(GError) failure = NULL;
    for (guint i = 0; i < parts->len; i++) {
        expire_part(recorder, &g_array_index(parts, HdListedPart, i), failure ? NULL : &failure);
    }
    g_autoptr(GArray) spent =
        identity_id ? NULL : hd_index_list_spent(recorder->database, oldest_ms);
    for (guint i = 0; spent && i < spent->len; i++) {
        remove_recording(recorder, &g_array_index(spent, HdRecording, i),
                         failure ? NULL : &failure);
    }
    if (failure) {
        g_warning("cannot remove an old recording: %s", failure->message);
    }
}

#include "recording/position.h"

#include "recording/private.h"

HdStepPosition hd_recorder_position(HdRecorder *recorder, const char *desktop_id) {
    const HdTrack *track = g_hash_table_lookup(recorder->tracks, desktop_id);
    HdRecording recording;
    if (track) {
        return (HdStepPosition){track->id, track->next_step};
    }
    return !recorder->options.is_off && hd_index_find(recorder->database, desktop_id, &recording)
               ? (HdStepPosition){recording.id, recording.next_step}
               : (HdStepPosition){0};
}

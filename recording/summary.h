/* What lists show of a recording. */
#pragma once

#include "recording/recorder.h"

/* It counts only the steps that are stored, and a person's that is under way. */
json_t *hd_recording_to_json(HdRecorder *recorder, const HdRecording *recording);

/* Waits until every step so far is stored. */
HD_WAITS void hd_backlog_write(HdRecorder *recorder);

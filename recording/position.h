/* Where in its recording a desktop is. */
#pragma once

#include "recording/recorder.h"

typedef struct {
    HdId recording_id; /* empty if the desktop is not recorded */
    int64_t step;      /* the index that its next step will have */
} HdStepPosition;

HdStepPosition hd_recorder_position(HdRecorder *recorder, const char *desktop_id);

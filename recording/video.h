/* A recording as MP4, through ffmpeg. */
#pragma once

#include "recording/export.h"

/* Task only. */
bool hd_video_export(HdRecorder *recorder, const HdRecording *recording, HdExportSink sink,
                     GError **error);

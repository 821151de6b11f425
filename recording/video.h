/* A recording as MP4, through ffmpeg. */
#pragma once

#include "recording/export.h"

HD_WAITS bool hd_video_export(HdRecorder *recorder, const HdRecording *recording, HdExportSink sink,
                              GError **error);

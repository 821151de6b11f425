/* A recording as MP4, through ffmpeg. */
#pragma once

#include "recording/export.h"
#include "recording/private.h"

/* `start` is a walk that has not yet given a step. */
HD_WAITS bool hd_video_export(HdWalk start, HdExportSink sink, GError **error);

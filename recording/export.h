/* A recording as one file, made as it is sent: nothing of it touches the disk. */
#pragma once

#include "recording/recorder.h"

#define HD_EXPORT_MAX_AT_ONCE 4
#define HD_EXPORT_MAX_FOR_IDENTITY 2

typedef enum {
    HD_EXPORT_MP4,
    HD_EXPORT_JSON_LINES,
} HdExportFormat;

/* Takes the next piece. It may wait. */
typedef struct {
    bool (*write)(const void *piece, size_t size, void *data, GError **error);
    void *data;
} HdExportSink;

/* It counts against `reader_id`, the identity that asks. With `skips_damage`, it marks what cannot
 * be read, and goes on. */
HD_WAITS bool hd_recording_export(HdRecorder *recorder, HdId reader_id,
                                  const HdRecording *recording, HdExportFormat format,
                                  bool skips_damage, HdExportSink sink, GError **error);

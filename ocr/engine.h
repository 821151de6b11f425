/* One `hotdesk-ocr` process, which reads lines of text in one language. Private to this folder. */
#pragma once

#include "common/error.h"
#include "common/task.h"
#include "ocr/page.h"

typedef struct HdOcrEngine HdOcrEngine;

/* A language that the host lacks is HD_ERROR_UNSUPPORTED, with its Debian package. */
HD_WAITS HdOcrEngine *hd_ocr_engine_start(const char *language, GError **error);
HD_WAITS void hd_ocr_engine_stop(HdOcrEngine *engine);

/* False too once its process has ended. It does not wait. */
bool hd_ocr_engine_has_language(const HdOcrEngine *engine, const char *language);

/* A page with the words of one line's ink, placed as in that. After a failure, stop the engine. */
HD_WAITS GArray *hd_ocr_engine_read(HdOcrEngine *engine, GBytes *ink, int width, int height,
                                    GError **error);

/* Base64 from a caller. GLib skips whatever is not base64, which would give wrong bytes without a
 * word. */
#pragma once

#include "common/error.h"

/* Only white space is skipped. The error names the field `name`. */
GBytes *hd_base64_decode(const char *text, size_t length, const char *name, GError **error);

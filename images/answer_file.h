/* The answer file that 64-bit Windows Setup finds on a disc. It holds no secret, since every
 * identity can read an image's discs. */
#pragma once

#include "common/error.h"

#define HD_ANSWER_FILE_NAME "autounattend.xml"

/* `locale` is a language tag such as "de-DE", and `keyboard` an XKB layout. The guest expects a
 * clock that shows UTC. */
GBytes *hd_answer_file_new(const char *user, const char *locale, const char *keyboard,
                           GError **error);

/* Images of CDs and DVDs. These block. */
#pragma once

#include "common/error.h"

/* Fails for a file that is no disc, or is cut short. `name` is for the error. */
bool hd_iso_check(int fd, const char *name, bool must_boot, GError **error);

/* Makes a disc of `files`, which are GBytes by their paths. */
bool hd_iso_write(const char *path, const char *label, GHashTable *files, GError **error);

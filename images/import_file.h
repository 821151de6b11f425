/* The user's files that an import reads. These block. */
#pragma once

#include "common/error.h"

/* Gives -1 unless it is a regular file. */
int hd_import_file_open(const char *path, GError **error);

/* Makes a file that anyone may read, and that has the same holes. */
bool hd_import_file_copy(int from, const char *to, GError **error);

/* The local end of an upload or a download. "-" is standard input or output. */
#pragma once

#include "common/error.h"

#include <stdint.h>
#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* Opens a file and measures it. A pipe is first copied to a temporary file, since the service
 * needs to know the length. */
FILE *hd_upload_open(const char *path, int64_t *size_bytes, GError **error);

/* All of standard input, which must be UTF-8 of at most 16 MiB. */
GString *hd_standard_input_read(GError **error);

typedef struct HdDownload HdDownload;

HdDownload *hd_download_new(const char *path, GError **error);
bool hd_download_write(HdDownload *download, const void *data, size_t size, GError **error);

/* Puts the file in place. Without this, freeing leaves what was there before. */
bool hd_download_finish(HdDownload *download, GError **error);
void hd_download_free(HdDownload *download);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdDownload, hd_download_free)

/* An archive: a tar file under zstd, with a manifest first and every file's checksum last
 * (docs/internals/storage.md). It is encrypted if `key` is not NULL. These block, and may run on
 * any thread. */
#pragma once

#include "common/cipher_key.h"
#include "common/json.h"

/* `files` maps each name in the archive to a path. A name is made of [a-z0-9_.-], in at most two
 * directories. */
bool hd_archive_write(int fd, const HdCipherKey *key, const json_t *manifest, const json_t *files,
                      GError **error);

/* Unpacks into `directory`, checks all against its checksums, and gives the manifest. Whatever the
 * archive says, only plain files are made, all below `directory`, and of `max_bytes` together. */
json_t *hd_archive_read(int fd, const HdCipherKey *key, const char *directory, int64_t max_bytes,
                        GError **error);

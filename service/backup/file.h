/* A backup's file: a tar file under zstd that keeps hard links, with a manifest first and one
 * checksum of everything last (docs/internals/storage.md). It is encrypted if `key` is not NULL.
 * These block, and may run on any thread. */
#pragma once

#include "common/json.h"
#include "snapshots/envelope.h"
#include "snapshots/tree.h"

/* `tree` is of HdTreeEntry. Entries share content only if their names start with the same folder. A
 * file may grow meanwhile, and is kept as far as it went when it was listed. */
bool hd_backup_file_write(const json_t *manifest, const GArray *tree, const HdCipherKey *key,
                          HdEnvelopeSink sink, void *data, GError **error);

typedef struct HdBackupFile HdBackupFile;

/* Reads as far as the manifest. `fd` stays the caller's. */
HdBackupFile *hd_backup_file_open(int fd, const HdCipherKey *key, GError **error);
void hd_backup_file_free(HdBackupFile *file);
const json_t *hd_backup_file_manifest(const HdBackupFile *file);

/* Gives the path for an entry, whose name is relative and has no "." or "..". With `*is_there` set,
 * that is taken to exist already, and is not written. NULL drops the entry. */
typedef char *(*HdBackupPlace)(void *data, const char *name, bool *is_there);

/* Makes only directories, plain files and hard links. Until it has succeeded, nothing is known of
 * whether what it wrote is whole. */
bool hd_backup_file_unpack(HdBackupFile *file, HdBackupPlace place, void *data, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdBackupFile, hd_backup_file_free)

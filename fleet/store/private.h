/* What the files of this folder share. */
#pragma once

#include "common/id.h"
#include "fleet/store/s3.h"
#include "fleet/store/store.h"

#include <sys/stat.h>

#define HD_STORE_CHUNK_BYTES ((int64_t)8 * 1024 * 1024)
#define HD_STORE_CONNECTIONS 8

typedef struct {
    HdLock lock;
    HdS3 *s3;
} HdStoreConnection;

struct HdStore {
    HdFleet *fleet;
    HdIdentityStore *identities;
    int64_t disk_reserve_bytes;
    HdStoreConnection connections[HD_STORE_CONNECTIONS];
};

/* A file of the store, and the local one that it is read from or written to. */
typedef struct {
    const char *id;
    const char *name;
    int64_t bytes;
    HdCipherKey key;
    int fd;
    struct stat status; /* of one that is read, when its checksum was taken */
} HdStoreFile;

void hd_store_file_clear(HdStoreFile *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdStoreFile, hd_store_file_clear)

/* The key that wraps the keys of an identity's files, or for the empty id those of the fleet's. */
bool hd_store_owner_key(HdStore *store, const char *identity_id, HdCipherKey *key, GError **error);

/* A new key for the row of `store_files` that is described, wrapped as its column `key`. */
json_t *hd_store_new_file_key(const HdCipherKey *owner_key, const json_t *row);

/* Takes from such a row all that it says. The file borrows from it. */
bool hd_store_file_from_row(const HdCipherKey *owner_key, const json_t *row, HdStoreFile *file,
                            GError **error);

/* Blocks. The caller frees it. */
char *hd_store_checksum(int fd, const char *name, GError **error);

/* chunks.c. These block, and move one chunk of a file. */
typedef bool (*HdChunkFunc)(HdS3 *s3, const HdStoreFile *file, int64_t index, GError **error);
bool hd_chunk_send(HdS3 *s3, const HdStoreFile *file, int64_t index, GError **error);
bool hd_chunk_fetch(HdS3 *s3, const HdStoreFile *file, int64_t index, GError **error);
bool hd_chunk_delete(HdS3 *s3, const HdStoreFile *file, int64_t index, GError **error);

/* Runs on a task before each chunk, and may stop the rest. */
typedef struct {
    bool (*func)(void *data, GError **error);
    void *data;
} HdChunkGuard;

/* Runs `func` for each of the file's chunks, off the loop and several at once. `guard` may be NULL.
 */
HD_WAITS bool hd_chunks_run(HdStore *store, const HdStoreFile *file, HdChunkFunc func,
                            const HdChunkGuard *guard, GError **error);

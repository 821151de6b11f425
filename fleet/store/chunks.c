/* A file is stored in chunks, each compressed and then encrypted by itself. So no object is large,
 * a failure repeats little, and a file moves over several connections. */
#include "fleet/store/private.h"

#include "common/file.h"
#include "identity/vault.h"

#include <inttypes.h>
#include <zstd.h>

enum {
    CHUNKS_AT_ONCE = 4,
    COMPRESSION_LEVEL = 1,
    SEAL_MAX_BYTES = 64,
    HOLE_BYTES = 64 * 1024,
};

static char *object_name(const HdStoreFile *file, int64_t index) {
    return g_strdup_printf("v1/%s/%" PRId64, file->id, index);
}

static size_t chunk_bytes(const HdStoreFile *file, int64_t index) {
    return (size_t)MIN(HD_STORE_CHUNK_BYTES, file->bytes - index * HD_STORE_CHUNK_BYTES);
}

/* Another worker may be sending the same file to the same objects, so nothing else may reach them.
 */
static bool check_unchanged(const HdStoreFile *file, GError **error) {
    struct stat now;
    return (fstat(file->fd, &now) == 0 && now.st_size == file->status.st_size &&
            now.st_mtim.tv_sec == file->status.st_mtim.tv_sec &&
            now.st_mtim.tv_nsec == file->status.st_mtim.tv_nsec) ||
           hd_fail(error, HD_ERROR_CONFLICT, "%s changed while it was sent to the store",
                   file->name);
}

bool hd_chunk_send(HdS3 *s3, const HdStoreFile *file, int64_t index, GError **error) {
    size_t size = chunk_bytes(file, index), room = ZSTD_compressBound(size);
    g_autofree void *plain = g_malloc(size);
    if (!hd_fd_read_at(file->fd, plain, size, index * HD_STORE_CHUNK_BYTES, file->name, error) ||
        !check_unchanged(file, error)) {
        return false;
    }
    g_autofree void *packed = g_malloc(room);
    size_t packed_bytes = ZSTD_compress(packed, room, plain, size, COMPRESSION_LEVEL);
    if (ZSTD_isError(packed_bytes)) {
        return hd_fail(error, HD_ERROR_INTERNAL, "cannot compress %s: %s", file->name,
                       ZSTD_getErrorName(packed_bytes));
    }
    g_autofree char *name = object_name(file, index);
    g_autoptr(GBytes) sealed = hd_vault_seal(&file->key, name, packed, packed_bytes);
    return hd_s3_put(s3, name, sealed, error);
}

/* The file has its size already, so zeroes stay holes. */
static bool write_sparsely(const HdStoreFile *file, const char *data, size_t size, off_t offset,
                           GError **error) {
    static const char zeroes[HOLE_BYTES];
    bool ok = true;
    for (size_t done = 0; ok && done < size; done += HOLE_BYTES) {
        size_t count = MIN(HOLE_BYTES, size - done);
        ok = memcmp(data + done, zeroes, count) == 0 ||
             hd_fd_write_at(file->fd, data + done, count, offset + (off_t)done, file->name, error);
    }
    return ok;
}

bool hd_chunk_fetch(HdS3 *s3, const HdStoreFile *file, int64_t index, GError **error) {
    size_t size = chunk_bytes(file, index);
    g_autofree char *name = object_name(file, index);
    g_autoptr(GBytes) sealed =
        hd_s3_get(s3, name, ZSTD_compressBound(size) + SEAL_MAX_BYTES, error);
    if (!sealed) {
        return false;
    }
    g_autoptr(GBytes) packed = hd_vault_open(&file->key, name, sealed, NULL);
    g_autofree char *plain = g_malloc(size);
    if (!packed || ZSTD_decompress(plain, size, g_bytes_get_data(packed, NULL),
                                   g_bytes_get_size(packed)) != size) {
        return hd_fail(error, HD_ERROR_DAMAGED, "the object %s in the fleet's store is damaged",
                       name);
    }
    return write_sparsely(file, plain, size, index * HD_STORE_CHUNK_BYTES, error);
}

bool hd_chunk_delete(HdS3 *s3, const HdStoreFile *file, int64_t index, GError **error) {
    g_autofree char *name = object_name(file, index);
    return hd_s3_delete(s3, name, error);
}

typedef struct {
    HdStore *store;
    const HdStoreFile *file;
    HdChunkFunc func;
    const HdChunkGuard *guard;
    int64_t count;
    int64_t next;
    int64_t tasks;
    HdCondition finished;
    GError *failure;
} Run;

typedef struct {
    const Run *run;
    int64_t index;
    HdS3 *s3;
    GError *failure;
} Chunk;

static void move_chunk(void *data) {
    Chunk *chunk = data;
    chunk->run->func(chunk->s3, chunk->run->file, chunk->index, &chunk->failure);
}

static HdStoreConnection *least_busy(HdStore *store) {
    HdStoreConnection *best = store->connections;
    for (int i = 1; i < HD_STORE_CONNECTIONS; i++) {
        if (hd_lock_demand(&store->connections[i].lock) < hd_lock_demand(&best->lock)) {
            best = &store->connections[i];
        }
    }
    return best;
}

static HD_WAITS void move_chunks(void *data) {
    Run *run = data;
    while (!run->failure && run->next < run->count) {
        HdStoreConnection *connection = least_busy(run->store);
        Chunk chunk = {run, run->next++, connection->s3};
        g_autoptr(HdLock) held = hd_lock_acquire(&connection->lock);
        if (!run->failure && (!run->guard || run->guard->func(run->guard->data, &chunk.failure))) {
            hd_task_offload(move_chunk, &chunk);
        }
        if (!run->failure) {
            run->failure = g_steal_pointer(&chunk.failure);
        }
        g_clear_error(&chunk.failure);
    }
    run->tasks--;
    hd_condition_notify(&run->finished);
}

HD_WAITS bool hd_chunks_run(HdStore *store, const HdStoreFile *file, HdChunkFunc func,
                            const HdChunkGuard *guard, GError **error) {
    int64_t count = (file->bytes + HD_STORE_CHUNK_BYTES - 1) / HD_STORE_CHUNK_BYTES;
    Run run = {store, file, func, guard, count, .tasks = MIN(count, CHUNKS_AT_ONCE)};
    for (int64_t i = 0; i < run.tasks; i++) {
        hd_task_start(move_chunks, &run);
    }
    while (run.tasks > 0) {
        hd_condition_wait(&run.finished, HD_NO_DEADLINE);
    }
    if (run.failure) {
        g_propagate_error(error, run.failure);
    }
    return !run.failure;
}

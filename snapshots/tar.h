/* The container of archives and backups: a tar file under zstd that starts with a manifest in JSON.
 * It is encrypted if `key` is not NULL. Private to this folder. These block, and may run on any
 * thread. */
#pragma once

#include "common/json.h"
#include "snapshots/envelope.h"

#include <sys/types.h>
#include <xxhash.h>

#define HD_TAR_CHUNK_BYTES ((size_t)128 * 1024)

typedef struct {
    const char *noun; /* for errors */
    bool is_pax;      /* else GNU's headers */
    /* How a failure to write is reported, unless it is the sink's. */
    HdErrorCode write_code;
    const char *write_verb;
} HdTarFormat;

typedef struct {
    const char *name;
    const char *link; /* the earlier entry that this is a hard link to, or NULL */
    mode_t mode;      /* with the type */
    int64_t size;
    time_t modified_s;
} HdTarEntry;

/* For writers and readers alike, `hash` may be NULL. It takes each entry's name, link and size, on
 * a line each, and then the content. */
typedef struct HdTarWriter HdTarWriter;

HdTarWriter *hd_tar_writer_new(const HdTarFormat *format, XXH3_state_t *hash,
                               const HdCipherKey *key, HdEnvelopeSink sink, void *data,
                               GError **error);

/* The content is the first `entry->size` bytes of `fd`, which `what` names in an error. */
bool hd_tar_put(HdTarWriter *writer, const HdTarEntry *entry, int fd, const char *what,
                GError **error);
bool hd_tar_put_json(HdTarWriter *writer, const char *name, const json_t *json, GError **error);

/* A file that is freed without being finished is left cut short, so that nobody takes it for whole.
 */
bool hd_tar_writer_finish(HdTarWriter *writer, GError **error);
void hd_tar_writer_free(HdTarWriter *writer);

typedef struct HdTarReader HdTarReader;

/* `fd` stays the caller's. */
HdTarReader *hd_tar_reader_new(const HdTarFormat *format, XXH3_state_t *hash,
                               const HdCipherKey *key, int fd, GError **error);

/* Call after the last entry: an encrypted file is whole only if this succeeds. */
bool hd_tar_reader_finish(HdTarReader *reader, GError **error);
void hd_tar_reader_free(HdTarReader *reader);

/* The next entry, valid until the next call. The end of the file is an error, as is an entry that
 * `is_plain` refuses. */
const HdTarEntry *hd_tar_next(HdTarReader *reader, bool (*is_plain)(const HdTarEntry *entry),
                              GError **error);

/* Reads on in that entry. Gives fewer than `size` bytes only at its end, and -1 on failure. */
ssize_t hd_tar_read(HdTarReader *reader, void *buffer, size_t size, GError **error);

/* Fails unless the manifest's "format" is `version`. */
bool hd_tar_check_version(const HdTarReader *reader, const json_t *manifest, int version,
                          GError **error);

/* Reports the file as damaged, or why no more of it could be read. Returns false. */
bool hd_tar_fail(const HdTarReader *reader, const char *why, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdTarWriter, hd_tar_writer_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdTarReader, hd_tar_reader_free)

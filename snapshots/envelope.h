/* What an archive or a backup travels in: nothing, or libsodium's secretstream under a key
 * (docs/internals/storage.md). These block, and may run on any thread. */
#pragma once

#include "common/cipher_key.h"

#include <sys/types.h>

typedef bool (*HdEnvelopeSink)(void *data, const void *bytes, size_t size, GError **error);

typedef struct HdEnvelopeWriter HdEnvelopeWriter;

/* With a `key` of NULL, bytes pass as they are. */
HdEnvelopeWriter *hd_envelope_writer_new(const HdCipherKey *key, HdEnvelopeSink sink, void *data);
bool hd_envelope_write(HdEnvelopeWriter *writer, const void *bytes, size_t size, GError **error);

/* Without this, a reader finds an encrypted file cut short. */
bool hd_envelope_writer_finish(HdEnvelopeWriter *writer, GError **error);
void hd_envelope_writer_free(HdEnvelopeWriter *writer);

typedef struct HdEnvelopeReader HdEnvelopeReader;

/* Fails unless `key` is the file's, or is NULL for a plain file: anyone could have put a plain file
 * in an encrypted one's place. `noun` names the file in errors. It and `fd` stay the caller's. */
HdEnvelopeReader *hd_envelope_reader_new(int fd, const HdCipherKey *key, const char *noun,
                                         GError **error);

/* Points to the next bytes, which are valid until the next call, and gives their count: 0 at the
 * end, and -1 on failure. What it decrypts is authentic before it is given. */
ssize_t hd_envelope_read(HdEnvelopeReader *reader, const void **bytes, GError **error);

/* Checks that the rest of an encrypted file is whole, and that nothing follows it. */
bool hd_envelope_reader_finish(HdEnvelopeReader *reader, GError **error);
void hd_envelope_reader_free(HdEnvelopeReader *reader);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdEnvelopeWriter, hd_envelope_writer_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdEnvelopeReader, hd_envelope_reader_free)

#include "snapshots/envelope.h"

#include <errno.h>
#include <inttypes.h>
#include <sodium.h>
#include <unistd.h>

#define STREAM(name) crypto_secretstream_xchacha20poly1305_##name
#define MAGIC_STEM "hotdesk encrypted "
#define MAGIC MAGIC_STEM "1\n"

enum {
    /* Of every message but the last, which is shorter. */
    MESSAGE_BYTES = 64 * 1024,
    SEALED_BYTES = MESSAGE_BYTES + STREAM(ABYTES),
};

typedef struct {
    unsigned char magic[sizeof MAGIC - 1];
    unsigned char header[STREAM(HEADERBYTES)];
    /* An empty message, by which a wrong key is told from damage further on. */
    unsigned char key_check[STREAM(ABYTES)];
} Head;

typedef struct {
    bool is_encrypted;
    STREAM(state) state;
    Head head;
    size_t pending_head_bytes; /* that have yet to be passed on */
    unsigned char plain[MESSAGE_BYTES];
    unsigned char sealed[SEALED_BYTES];
} Stream;

struct HdEnvelopeWriter {
    Stream stream;
    HdEnvelopeSink sink;
    void *data;
    size_t plain_bytes;
};

struct HdEnvelopeReader {
    Stream stream;
    int fd;
    const char *noun;
    int64_t offset;
    bool has_ended;
};

HdEnvelopeWriter *hd_envelope_writer_new(const HdCipherKey *key, HdEnvelopeSink sink, void *data) {
    HdEnvelopeWriter *writer = g_new0(HdEnvelopeWriter, 1);
    writer->sink = sink;
    writer->data = data;
    if (key) {
        Stream *stream = &writer->stream;
        Head *head = &stream->head;
        stream->is_encrypted = true;
        stream->pending_head_bytes = sizeof *head;
        memcpy(head->magic, MAGIC, sizeof head->magic);
        STREAM(init_push)(&stream->state, head->header, key->bytes);
        (void)STREAM(push)(&stream->state, head->key_check, NULL, stream->plain, 0, head->magic,
                           sizeof head->magic, STREAM(TAG_MESSAGE));
    }
    return writer;
}

static bool push(HdEnvelopeWriter *writer, unsigned char tag, GError **error) {
    Stream *stream = &writer->stream;
    size_t head_bytes = stream->pending_head_bytes, size = writer->plain_bytes;
    stream->pending_head_bytes = writer->plain_bytes = 0;
    STREAM(push)(&stream->state, stream->sealed, NULL, stream->plain, size, NULL, 0, tag);
    return (!head_bytes || writer->sink(writer->data, &stream->head, head_bytes, error)) &&
           writer->sink(writer->data, stream->sealed, size + STREAM(ABYTES), error);
}

bool hd_envelope_write(HdEnvelopeWriter *writer, const void *bytes, size_t size, GError **error) {
    if (!writer->stream.is_encrypted) {
        return writer->sink(writer->data, bytes, size, error);
    }
    for (size_t done = 0; done < size;) {
        size_t count = MIN(size - done, MESSAGE_BYTES - writer->plain_bytes);
        memcpy(writer->stream.plain + writer->plain_bytes, (const char *)bytes + done, count);
        writer->plain_bytes += count;
        done += count;
        if (writer->plain_bytes == MESSAGE_BYTES && !push(writer, STREAM(TAG_MESSAGE), error)) {
            return false;
        }
    }
    return true;
}

bool hd_envelope_writer_finish(HdEnvelopeWriter *writer, GError **error) {
    return !writer->stream.is_encrypted || push(writer, STREAM(TAG_FINAL), error);
}

void hd_envelope_writer_free(HdEnvelopeWriter *writer) {
    sodium_memzero(&writer->stream, sizeof writer->stream);
    g_free(writer);
}

/* Gives fewer than `size` bytes only at the file's end. */
static ssize_t fill(HdEnvelopeReader *reader, void *buffer, size_t size, GError **error) {
    size_t done = 0;
    for (ssize_t count = 1; count > 0 && done < size; done += (size_t)count) {
        count = TEMP_FAILURE_RETRY(read(reader->fd, (char *)buffer + done, size - done));
        if (count < 0) {
            hd_error_set_errno(error, "cannot read the %s", reader->noun);
            return -1;
        }
    }
    reader->offset += (int64_t)done;
    return (ssize_t)done;
}

static bool fail_as_cut(const HdEnvelopeReader *reader, GError **error) {
    return hd_fail(error, HD_ERROR_DAMAGED,
                   "the encrypted %s is cut short: it ends after %" PRId64 " bytes", reader->noun,
                   reader->offset);
}

static bool open_head(HdEnvelopeReader *reader, const HdCipherKey *key, GError **error) {
    Stream *stream = &reader->stream;
    const Head *head = &stream->head;
    if (reader->offset < (int64_t)sizeof *head) {
        return fail_as_cut(reader, error);
    }
    if (memcmp(head->magic, MAGIC, sizeof head->magic) != 0) {
        return hd_fail(error, HD_ERROR_INCOMPATIBLE,
                       "the %s was encrypted by a later Hotdesk: upgrade", reader->noun);
    }
    if (!key) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "the %s is encrypted: give its key, with --key-file on the command line",
                       reader->noun);
    }
    return (STREAM(init_pull)(&stream->state, head->header, key->bytes) == 0 &&
            STREAM(pull)(&stream->state, stream->plain, NULL, NULL, head->key_check,
                         sizeof head->key_check, head->magic, sizeof head->magic) == 0) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "the key is wrong for this %s, or the file's first bytes are damaged",
                   reader->noun);
}

HdEnvelopeReader *hd_envelope_reader_new(int fd, const HdCipherKey *key, const char *noun,
                                         GError **error) {
    g_autoptr(HdEnvelopeReader) reader = g_new0(HdEnvelopeReader, 1);
    Stream *stream = &reader->stream;
    reader->fd = fd;
    reader->noun = noun;
    if (fill(reader, &stream->head, sizeof stream->head, error) < 0) {
        return NULL;
    }
    stream->is_encrypted = memcmp(stream->head.magic, MAGIC_STEM, strlen(MAGIC_STEM)) == 0;
    if (stream->is_encrypted) {
        return open_head(reader, key, error) ? g_steal_pointer(&reader) : NULL;
    }
    if (key) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "a key was given, but this is no encrypted %s: if it is meant to be plain, "
                     "leave the key out",
                     noun);
        return NULL;
    }
    stream->pending_head_bytes = (size_t)reader->offset;
    return g_steal_pointer(&reader);
}

/* Bytes that were appended are read as a part of the last message, which then fails. */
static ssize_t pull(HdEnvelopeReader *reader, GError **error) {
    Stream *stream = &reader->stream;
    int64_t start = reader->offset;
    ssize_t size = fill(reader, stream->sealed, SEALED_BYTES, error);
    if (size < 0 || (size < (ssize_t)STREAM(ABYTES) && !fail_as_cut(reader, error))) {
        return -1;
    }
    unsigned char tag = 0;
    reader->has_ended = size < SEALED_BYTES;
    if (STREAM(pull)(&stream->state, stream->plain, NULL, &tag, stream->sealed, (size_t)size, NULL,
                     0) != 0 ||
        tag != (reader->has_ended ? STREAM(TAG_FINAL) : STREAM(TAG_MESSAGE))) {
        hd_error_set(error, HD_ERROR_DAMAGED,
                     "the encrypted %s was changed%s between bytes %" PRId64 " and %" PRId64,
                     reader->noun, reader->has_ended ? " or cut short" : "", start, reader->offset);
        return -1;
    }
    return size - (ssize_t)STREAM(ABYTES);
}

ssize_t hd_envelope_read(HdEnvelopeReader *reader, const void **bytes, GError **error) {
    Stream *stream = &reader->stream;
    size_t head_bytes = stream->pending_head_bytes;
    if (head_bytes > 0) {
        stream->pending_head_bytes = 0;
        *bytes = &stream->head;
        return (ssize_t)head_bytes;
    }
    *bytes = stream->plain;
    if (!stream->is_encrypted) {
        return fill(reader, stream->plain, MESSAGE_BYTES, error);
    }
    return reader->has_ended ? 0 : pull(reader, error);
}

bool hd_envelope_reader_finish(HdEnvelopeReader *reader, GError **error) {
    bool ok = true;
    while (ok && reader->stream.is_encrypted && !reader->has_ended) {
        ok = pull(reader, error) >= 0;
    }
    return ok;
}

void hd_envelope_reader_free(HdEnvelopeReader *reader) {
    sodium_memzero(&reader->stream, sizeof reader->stream);
    g_free(reader);
}

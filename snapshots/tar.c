#include "snapshots/tar.h"

#include "common/file.h"

#include <archive.h>
#include <archive_entry.h>
#include <inttypes.h>
#include <sys/stat.h>

typedef struct archive_entry Header;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Header, archive_entry_free)

struct HdTarWriter {
    const HdTarFormat *format;
    XXH3_state_t *hash;
    HdEnvelopeWriter *envelope; /* NULL once the file is given up */
    struct archive *tar;
    GError *failure; /* the sink's */
};

struct HdTarReader {
    const HdTarFormat *format;
    XXH3_state_t *hash;
    HdEnvelopeReader *envelope;
    struct archive *tar;
    HdTarEntry entry;
    GError *failure; /* the envelope's */
};

static void hash_bytes(XXH3_state_t *hash, const void *bytes, size_t size) {
    if (hash) {
        XXH3_64bits_update(hash, bytes, size);
    }
}

/* A directory's name is read back with a slash that it was not written with. */
static void hash_header(XXH3_state_t *hash, const HdTarEntry *entry) {
    int length = (int)strlen(entry->name) - g_str_has_suffix(entry->name, "/");
    g_autofree char *lines = g_strdup_printf("%.*s\n%s\n%" PRId64 "\n", length, entry->name,
                                             entry->link ? entry->link : "", entry->size);
    hash_bytes(hash, lines, strlen(lines));
}

static const char *words_of(struct archive *tar) {
    return archive_error_string(tar) ? archive_error_string(tar) : "it ends early";
}

static la_ssize_t pour(struct archive *tar, void *data, const void *bytes, size_t size) {
    HdTarWriter *writer = data;
    return writer->envelope && !writer->failure &&
                   hd_envelope_write(writer->envelope, bytes, size, &writer->failure)
               ? (la_ssize_t)size
               : -1;
}

static bool fail_writing(HdTarWriter *writer, GError **error) {
    if (writer->failure) {
        g_propagate_error(error, g_error_copy(writer->failure));
        return false;
    }
    const HdTarFormat *format = writer->format;
    return hd_fail(error, format->write_code, "cannot %s the %s: %s", format->write_verb,
                   format->noun, words_of(writer->tar));
}

HdTarWriter *hd_tar_writer_new(const HdTarFormat *format, XXH3_state_t *hash,
                               const HdCipherKey *key, HdEnvelopeSink sink, void *data,
                               GError **error) {
    g_autoptr(HdTarWriter) writer = g_new(HdTarWriter, 1);
    *writer =
        (HdTarWriter){format, hash, hd_envelope_writer_new(key, sink, data), archive_write_new()};
    archive_write_set_format(writer->tar, format->is_pax ? ARCHIVE_FORMAT_TAR_PAX_RESTRICTED
                                                         : ARCHIVE_FORMAT_TAR_GNUTAR);
    archive_write_add_filter_zstd(writer->tar);
    archive_write_set_options(writer->tar, "zstd:compression-level=1");
    archive_write_set_bytes_per_block(writer->tar, 0);
    return archive_write_open(writer->tar, writer, NULL, pour, NULL) == ARCHIVE_OK ||
                   fail_writing(writer, error)
               ? g_steal_pointer(&writer)
               : NULL;
}

static bool put_header(HdTarWriter *writer, const HdTarEntry *entry, GError **error) {
    g_autoptr(Header) header = archive_entry_new();
    archive_entry_set_pathname(header, entry->name);
    archive_entry_set_mode(header, entry->mode);
    archive_entry_set_mtime(header, entry->modified_s, 0);
    archive_entry_set_size(header, entry->size);
    if (entry->link) {
        archive_entry_set_hardlink(header, entry->link);
    }
    hash_header(writer->hash, entry);
    return archive_write_header(writer->tar, header) == ARCHIVE_OK || fail_writing(writer, error);
}

static bool put_bytes(HdTarWriter *writer, const void *bytes, size_t size, GError **error) {
    hash_bytes(writer->hash, bytes, size);
    return archive_write_data(writer->tar, bytes, size) == (la_ssize_t)size ||
           fail_writing(writer, error);
}

bool hd_tar_put(HdTarWriter *writer, const HdTarEntry *entry, int fd, const char *what,
                GError **error) {
    g_autofree char *chunk = g_malloc(HD_TAR_CHUNK_BYTES);
    bool ok = put_header(writer, entry, error);
    for (off_t offset = 0; ok && offset < entry->size; offset += HD_TAR_CHUNK_BYTES) {
        size_t count = MIN((size_t)(entry->size - offset), HD_TAR_CHUNK_BYTES);
        ok = hd_fd_read_at(fd, chunk, count, offset, what, error) &&
             put_bytes(writer, chunk, count, error);
    }
    return ok;
}

bool hd_tar_put_json(HdTarWriter *writer, const char *name, const json_t *json, GError **error) {
    g_autofree char *text = hd_json_dump(json);
    HdTarEntry entry = {name, NULL, S_IFREG | 0600, (int64_t)strlen(text)};
    return put_header(writer, &entry, error) && put_bytes(writer, text, strlen(text), error);
}

bool hd_tar_writer_finish(HdTarWriter *writer, GError **error) {
    return (archive_write_close(writer->tar) == ARCHIVE_OK && !writer->failure &&
            hd_envelope_writer_finish(writer->envelope, &writer->failure)) ||
           fail_writing(writer, error);
}

void hd_tar_writer_free(HdTarWriter *writer) {
    /* First, or closing would go on to pad a file that was cut short. */
    g_clear_pointer(&writer->envelope, hd_envelope_writer_free);
    archive_write_close(writer->tar);
    archive_write_free(writer->tar);
    g_clear_error(&writer->failure);
    g_free(writer);
}

bool hd_tar_fail(const HdTarReader *reader, const char *why, GError **error) {
    if (reader->failure) {
        g_propagate_error(error, g_error_copy(reader->failure));
        return false;
    }
    return hd_fail(error, HD_ERROR_DAMAGED, "this is not a whole Hotdesk %s: %s",
                   reader->format->noun, why);
}

static la_ssize_t draw(struct archive *tar, void *data, const void **bytes) {
    HdTarReader *reader = data;
    return reader->failure ? -1 : hd_envelope_read(reader->envelope, bytes, &reader->failure);
}

HdTarReader *hd_tar_reader_new(const HdTarFormat *format, XXH3_state_t *hash,
                               const HdCipherKey *key, int fd, GError **error) {
    HdEnvelopeReader *envelope = hd_envelope_reader_new(fd, key, format->noun, error);
    if (!envelope) {
        return NULL;
    }
    g_autoptr(HdTarReader) reader = g_new(HdTarReader, 1);
    *reader = (HdTarReader){format, hash, envelope, archive_read_new()};
    archive_read_support_format_tar(reader->tar);
    archive_read_support_filter_zstd(reader->tar);
    return archive_read_open(reader->tar, reader, NULL, draw, NULL) == ARCHIVE_OK ||
                   hd_tar_fail(reader, words_of(reader->tar), error)
               ? g_steal_pointer(&reader)
               : NULL;
}

bool hd_tar_reader_finish(HdTarReader *reader, GError **error) {
    return reader->failure ? hd_tar_fail(reader, NULL, error)
                           : hd_envelope_reader_finish(reader->envelope, error);
}

void hd_tar_reader_free(HdTarReader *reader) {
    archive_read_free(reader->tar);
    hd_envelope_reader_free(reader->envelope);
    g_clear_error(&reader->failure);
    g_free(reader);
}

const HdTarEntry *hd_tar_next(HdTarReader *reader, bool (*is_plain)(const HdTarEntry *entry),
                              GError **error) {
    Header *header = NULL;
    if (archive_read_next_header(reader->tar, &header) != ARCHIVE_OK) {
        hd_tar_fail(reader, words_of(reader->tar), error);
        return NULL;
    }
    reader->entry = (HdTarEntry){archive_entry_pathname(header), archive_entry_hardlink(header),
                                 archive_entry_mode(header), archive_entry_size(header),
                                 archive_entry_mtime(header)};
    if (!reader->entry.name || !is_plain(&reader->entry)) {
        hd_tar_fail(reader, "it holds something other than plain files with plain names", error);
        return NULL;
    }
    hash_header(reader->hash, &reader->entry);
    return &reader->entry;
}

ssize_t hd_tar_read(HdTarReader *reader, void *buffer, size_t size, GError **error) {
    la_ssize_t count = archive_read_data(reader->tar, buffer, size);
    if (count < 0) {
        hd_tar_fail(reader, words_of(reader->tar), error);
        return -1;
    }
    hash_bytes(reader->hash, buffer, (size_t)count);
    return count;
}

bool hd_tar_check_version(const HdTarReader *reader, const json_t *manifest, int version,
                          GError **error) {
    return json_integer_value(json_object_get(manifest, "format")) == version ||
           hd_fail(error, HD_ERROR_INCOMPATIBLE, "the %s was written by a later Hotdesk: upgrade",
                   reader->format->noun);
}

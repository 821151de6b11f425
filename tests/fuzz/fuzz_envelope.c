/* The input as a key's text, as a file, and as what is encrypted: that must come back whole, and
 * not at all once the file is cut or a byte of it is changed. */
#include "snapshots/envelope.h"
#include "tests/fuzz/support.h"

static const HdCipherKey key = {{1}};

static bool append(void *array, const void *bytes, size_t size, GError **error) {
    g_byte_array_append(array, bytes, (guint)size);
    return true;
}

static GBytes *open_file(const void *data, size_t size, const HdCipherKey *given) {
    g_autoptr(GBytes) file = g_bytes_new(data, size);
    hd_autofd int fd = open_bytes(file);
    GError *error = NULL;
    g_autoptr(HdEnvelopeReader) reader = hd_envelope_reader_new(fd, given, "file", &error);
    g_autoptr(GByteArray) content = g_byte_array_new();
    const void *bytes;
    ssize_t count = -1;
    while (reader && (count = hd_envelope_read(reader, &bytes, &error)) > 0) {
        append(content, bytes, (size_t)count, NULL);
    }
    return check_outcome(count == 0, &error) ? g_bytes_new(content->data, content->len) : NULL;
}

void fuzz(GBytes *input) {
    g_autofree char *text = copy_text(input);
    HdCipherKey parsed;
    hd_cipher_key_parse(text, strlen(text), &parsed);
    g_autoptr(GBytes) plain = open_file(DATA_AND_SIZE(input), NULL);
    g_assert(!plain || g_bytes_equal(plain, input));
    g_bytes_unref(open_file(DATA_AND_SIZE(input), &key));

    g_autoptr(GByteArray) file = g_byte_array_new();
    g_autoptr(HdEnvelopeWriter) writer = hd_envelope_writer_new(&key, append, file);
    g_assert(hd_envelope_write(writer, DATA_AND_SIZE(input), NULL));
    g_assert(hd_envelope_writer_finish(writer, NULL));
    g_autoptr(GBytes) opened = open_file(file->data, file->len, &key);
    g_assert(opened && g_bytes_equal(opened, input));
    guint place = g_bytes_hash(input) % file->len;
    g_assert(!open_file(file->data, place, &key));
    file->data[place] ^= 1;
    g_assert(!open_file(file->data, file->len, &key));
}

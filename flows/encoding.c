#include "flows/encoding.h"

#include <string.h>

#define UTF8_MARK "\xef\xbb\xbf"
#define START(literal) (literal), sizeof(literal) - 1

typedef struct {
    const char *start;
    size_t size;
    const char *encoding;
    const char *other_format;
} Signature;

static const Signature *identify(const char *data, size_t size) {
    static const Signature signatures[] = {
        {START(UTF8_MARK), "UTF-8"},
        {START("\xff\xfe\0\0"), "UTF-32LE"},
        {START("\0\0\xfe\xff"), "UTF-32BE"},
        {START("\xff\xfe"), "UTF-16LE"},
        {START("\xfe\xff"), "UTF-16BE"},
        {START("\xd0\xcf\x11\xe0"),
         .other_format = "an old Excel workbook, or one with a password"},
        {START("\x1f\x8b"), .other_format = "compressed with gzip"},
        {START("%PDF-"), .other_format = "a PDF"},
        {START("")}, /* any other file */
    };
    const Signature *found = signatures;
    while (size < found->size || memcmp(data, found->start, found->size) != 0) {
        found++;
    }
    return found;
}

/* Separators and line ends are ASCII, so UTF-16 has zeroes, and mostly on one side. */
static const char *wide_encoding(const char *data, size_t size) {
    size_t zeroes[2] = {0};
    for (size_t i = 0; i < size; i++) {
        zeroes[i % 2] += data[i] == '\0';
    }
    if (MAX(zeroes[0], zeroes[1]) * 16 <= size) {
        return NULL;
    }
    return zeroes[1] > zeroes[0] ? "UTF-16LE" : "UTF-16BE";
}

static size_t line_at(const char *text, size_t offset) {
    size_t line = 1;
    for (size_t i = 0; i < offset; i++) {
        line += text[i] == '\n' || (text[i] == '\r' && (i + 1 == offset || text[i + 1] != '\n'));
    }
    return line;
}

/* The offset of the first character beyond ASCII that is right as UTF-8, or `size`. */
static size_t find_utf8(const char *data, size_t size) {
    for (size_t i = 0; i < size; i++) {
        if ((guchar)data[i] >= 0xc2 &&
            g_unichar_validate(g_utf8_get_char_validated(data + i, (gssize)(size - i)))) {
            return i;
        }
    }
    return size;
}

static const char *guess(const char *file_name, const char *data, size_t size, GError **error) {
    const char *wide = wide_encoding(data, size);
    const char *fault = data + size;
    if (wide || g_utf8_validate_len(data, size, &fault) || *fault == '\0') {
        return wide ? wide : "UTF-8";
    }
    size_t utf8 = find_utf8(data, size);
    if (utf8 < size) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "%s:%zu: this line is not UTF-8, though line %zu seems to be: save the file "
                     "again as UTF-8, or set its 'encoding'",
                     file_name, line_at(data, (size_t)(fault - data)), line_at(data, utf8));
        return NULL;
    }
    return "Windows-1252";
}

static char *convert(const char *file_name, const char *data, size_t size, const char *encoding,
                     GError **error) {
    gsize read = 0, written = 0;
    g_autoptr(GError) failure = NULL;
    g_autofree char *text =
        g_convert(data, (gssize)size, "UTF-8", encoding, &read, &written, &failure);
    if (g_error_matches(failure, G_CONVERT_ERROR, G_CONVERT_ERROR_NO_CONVERSION)) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "there is no encoding \"%s\": `iconv --list` names them", encoding);
        return NULL;
    }
    if (!text) {
        text = g_convert(data, (gssize)read, "UTF-8", encoding, NULL, &written, NULL);
    }
    /* DOS ends a file with Ctrl-Z, and some programs pad it with zeroes. */
    while (text && written > 0 && (text[written - 1] == '\x1a' || text[written - 1] == '\0')) {
        text[--written] = '\0';
    }
    const char *end = text;
    if (!text || !g_utf8_validate_len(text, written, &end) || read < size) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "%s:%zu: this is not text in %s: save the file again as CSV in UTF-8, or set "
                     "its 'encoding'",
                     file_name, text ? line_at(text, (size_t)(end - text)) : 1, encoding);
        return NULL;
    }
    return g_steal_pointer(&text);
}

char *hd_encoding_decode(const char *file_name, GBytes *bytes, const char **encoding,
                         GError **error) {
    gsize size = 0;
    const char *data = g_bytes_get_data(bytes, &size);
    data = data ? data : "";
    const Signature *signature = identify(data, size);
    if (signature->other_format) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST, "%s is %s: save it as .xlsx or CSV",
                     file_name, signature->other_format);
        return NULL;
    }
    *encoding = *encoding ? *encoding : signature->encoding;
    *encoding = *encoding ? *encoding : guess(file_name, data, size, error);
    g_autofree char *text = *encoding ? convert(file_name, data, size, *encoding, error) : NULL;
    const char *start = text;
    while (start && g_str_has_prefix(start, UTF8_MARK)) {
        start += strlen(UTF8_MARK);
    }
    /* Text mode on Windows turns CR LF into CR CR LF. */
    g_autoptr(GRegex) line_end = g_regex_new("\\r(\\r?\\n)?", G_REGEX_RAW, 0, NULL);
    return start ? g_regex_replace_literal(line_end, start, -1, 0, "\n", 0, NULL) : NULL;
}

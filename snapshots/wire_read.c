#include "snapshots/wire.h"

#include "desktop/hardware/command.h"
#include "snapshots/wire_format.h"

#include <unistd.h>

enum {
    BUFFER_BYTES = 256 * 1024,
    KEPT_MAX_BYTES = 256 * 1024 * 1024, /* of each part */
    NAME_MAX_BYTES = 255,
};

/* After the first failure every read gives zeroes, so the parser checks only in its loops. */
typedef struct {
    int fd;
    guint8 *buffer;
    size_t start, end;
    GByteArray *copy; /* gets all that is read, unless NULL */
    GError *failure;
    char block[NAME_MAX_BYTES + 1];
} Reader;

static void refuse(Reader *reader, const char *what) {
    if (!reader->failure) {
        hd_error_set(&reader->failure, HD_ERROR_MACHINE_FAILED, "QEMU's migration stream %s", what);
    }
}

static void keep(Reader *reader, GByteArray *part, const void *data, size_t size) {
    if (part->len + size > KEPT_MAX_BYTES) {
        refuse(reader, "holds more than 256 MiB beside main memory");
    } else {
        g_byte_array_append(part, data, (guint)size);
    }
}

static bool refill(Reader *reader) {
    memmove(reader->buffer, reader->buffer + reader->start, reader->end - reader->start);
    reader->end -= reader->start;
    reader->start = 0;
    ssize_t count = TEMP_FAILURE_RETRY(
        read(reader->fd, reader->buffer + reader->end, BUFFER_BYTES - reader->end));
    reader->end += (size_t)MAX(count, 0);
    return count > 0;
}

/* At most a page, valid until the next read. */
static const guint8 *take(Reader *reader, size_t size) {
    static const guint8 zeroes[HD_PAGE_BYTES];
    while (!reader->failure && reader->end - reader->start < size) {
        if (!refill(reader)) {
            refuse(reader, "ends early");
        }
    }
    if (reader->failure) {
        return zeroes;
    }
    const guint8 *data = reader->buffer + reader->start;
    reader->start += size;
    if (reader->copy) {
        keep(reader, reader->copy, data, size);
    }
    return data;
}

static uint64_t take_number(Reader *reader, size_t size) {
    const guint8 *bytes = take(reader, size);
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++) {
        number = number << 8 | bytes[i];
    }
    return number;
}

static void take_name(Reader *reader, char name[NAME_MAX_BYTES + 1]) {
    size_t length = take_number(reader, 1);
    memcpy(name, take(reader, length), length);
    name[length] = '\0';
}

static void skip_sized(Reader *reader, size_t size_bytes) {
    uint64_t size = take_number(reader, size_bytes);
    if (size > HD_PAGE_BYTES) {
        refuse(reader, "has an overlong header");
    } else {
        take(reader, size);
    }
}

static void expect(Reader *reader, size_t size, uint64_t wanted, const char *otherwise) {
    if (take_number(reader, size) != wanted) {
        refuse(reader, otherwise);
    }
}

static void expect_footer(Reader *reader, uint32_t section) {
    expect(reader, 1, HD_WIRE_SECTION_FOOTER, "has a section without a footer");
    expect(reader, 4, section, "has a section with another's footer");
}

static uint64_t take_record(Reader *reader) {
    uint64_t record;
    while ((record = take_number(reader, 8)) == HD_WIRE_MULTIFD_FLUSH) {
    }
    return record;
}

static uint32_t read_preamble(Reader *reader) {
    expect(reader, 4, HD_WIRE_MAGIC, "does not start as one");
    expect(reader, 4, HD_WIRE_VERSION, "has a version that we do not know");
    expect(reader, 1, HD_WIRE_CONFIGURATION, "does not name its machine type");
    skip_sized(reader, 4);
    expect(reader, 1, HD_WIRE_SECTION_START, "does not start with memory");
    uint32_t section = (uint32_t)take_number(reader, 4);
    char name[NAME_MAX_BYTES + 1];
    take_name(reader, name);
    take(reader, 8); /* its instance and version */
    uint64_t record = take_record(reader);
    if (!g_str_equal(name, "ram") || (record & HD_WIRE_FLAG_BITS) != HD_WIRE_BLOCK_LIST) {
        refuse(reader, "does not start with a list of memory blocks");
    }
    for (uint64_t left = record - HD_WIRE_BLOCK_LIST; left > 0 && !reader->failure;) {
        take_name(reader, name);
        uint64_t size = take_number(reader, 8);
        left -= MIN(size, left);
    }
    if (take_record(reader) != HD_WIRE_LAST_RECORD) {
        refuse(reader, "has more than a list of blocks in its first section");
    }
    expect_footer(reader, section);
    return section;
}

/* Each record that we keep names its block, as its neighbours will be other ones. */
static void keep_record(Reader *reader, GByteArray *part, uint64_t record, const void *content,
                        size_t size) {
    uint64_t head = GUINT64_TO_BE(record & ~(uint64_t)HD_WIRE_SAME_BLOCK);
    guint8 length = (guint8)strlen(reader->block);
    keep(reader, part, &head, sizeof head);
    keep(reader, part, &length, 1);
    keep(reader, part, reader->block, length);
    keep(reader, part, content, size);
}

static void read_pages(Reader *reader, HdPageVisitor visit, void *data, GByteArray *small_blocks) {
    uint64_t record;
    while ((record = take_record(reader)) != HD_WIRE_LAST_RECORD && !reader->failure) {
        uint64_t kind = record & HD_WIRE_FLAG_BITS & ~(uint64_t)HD_WIRE_SAME_BLOCK;
        if (!(record & HD_WIRE_SAME_BLOCK)) {
            take_name(reader, reader->block);
        }
        size_t size = kind == HD_WIRE_PAGE ? HD_PAGE_BYTES : 1;
        const guint8 *content = take(reader, size);
        uint64_t number = record / HD_PAGE_BYTES;
        if ((kind != HD_WIRE_PAGE && (kind != HD_WIRE_ZEROES || *content)) ||
            number > G_MAXUINT32) {
            refuse(reader, "has a kind of page that we do not know");
        } else if (!g_str_equal(reader->block, HD_MAIN_MEMORY_BLOCK)) {
            keep_record(reader, small_blocks, record, content, size);
        } else if (!reader->failure) {
            visit((uint32_t)number, kind == HD_WIRE_PAGE ? content : NULL, data, &reader->failure);
        }
    }
}

static void read_memory(Reader *reader, uint32_t section, HdPageVisitor visit, void *data,
                        GByteArray *small_blocks) {
    for (uint64_t type = 0; type != HD_WIRE_SECTION_END && !reader->failure;) {
        type = take_number(reader, 1);
        if (type == HD_WIRE_COMMAND) { /* notices for devices that we do not have */
            take(reader, 2);
            skip_sized(reader, 2);
        } else if (type == HD_WIRE_SECTION_PART || type == HD_WIRE_SECTION_END) {
            expect(reader, 4, section, "has a live section other than memory");
            read_pages(reader, visit, data, small_blocks);
            expect_footer(reader, section);
        } else {
            refuse(reader, "has a kind of section that we do not know");
        }
    }
}

bool hd_wire_read(int fd, HdPageVisitor visit, void *data, HdState *state, GError **error) {
    GByteArray *parts[HD_PART_COUNT];
    for (size_t i = 0; i < HD_PART_COUNT; i++) {
        parts[i] = g_byte_array_new();
    }
    g_autofree guint8 *buffer = g_malloc(BUFFER_BYTES);
    Reader reader = {fd, buffer, .copy = parts[HD_PART_PREAMBLE]};
    state->memory_section = read_preamble(&reader);
    reader.copy = NULL;
    read_memory(&reader, state->memory_section, visit, data, parts[HD_PART_SMALL_BLOCKS]);
    do {
        keep(&reader, parts[HD_PART_DEVICES], buffer + reader.start, reader.end - reader.start);
        reader.start = reader.end;
    } while (!reader.failure && refill(&reader));
    for (HdPart part = 0; part < HD_PART_COUNT; part++) {
        g_autoptr(GBytes) content = g_byte_array_free_to_bytes(parts[part]);
        hd_state_set_part(state, part, content);
    }
    if (reader.failure) {
        g_propagate_error(error, reader.failure);
        return false;
    }
    return true;
}

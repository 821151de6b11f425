#include "snapshots/wire.h"

#include "common/file.h"
#include "desktop/hardware/command.h"
#include "snapshots/wire_format.h"

enum {
    FLUSH_BYTES = 128 * 1024
};

struct HdWireWriter {
    int fd;
    const HdState *state;
    GByteArray *pending;
    bool named_block;
    GBytes *devices;
};

static void put_number(HdWireWriter *writer, uint64_t number, guint size) {
    uint64_t big_endian = GUINT64_TO_BE(number);
    g_byte_array_append(writer->pending, (const guint8 *)(&big_endian + 1) - size, size);
}

static bool send_bytes(HdWireWriter *writer, const void *data, size_t size, GError **error) {
    g_autoptr(GError) failure = NULL;
    return hd_fd_write(writer->fd, data, size, "to QEMU", &failure) ||
           hd_fail(error, HD_ERROR_MACHINE_FAILED, "%s", failure->message);
}

static bool flush(HdWireWriter *writer, GError **error) {
    bool ok = send_bytes(writer, writer->pending->data, writer->pending->len, error);
    g_byte_array_set_size(writer->pending, 0);
    return ok;
}

static bool put_part(HdWireWriter *writer, HdPart part, GError **error) {
    g_autoptr(GBytes) content =
        flush(writer, error) ? hd_state_get_part(writer->state, part, error) : NULL;
    return content &&
           send_bytes(writer, g_bytes_get_data(content, NULL), g_bytes_get_size(content), error);
}

HdWireWriter *hd_wire_writer_new(int fd, const HdState *state, GError **error) {
    g_autoptr(HdWireWriter) writer = g_new(HdWireWriter, 1);
    *writer = (HdWireWriter){fd, state, g_byte_array_sized_new(2 * FLUSH_BYTES)};
    if (!put_part(writer, HD_PART_PREAMBLE, error)) {
        return NULL;
    }
    put_number(writer, HD_WIRE_SECTION_END, 1);
    put_number(writer, state->memory_section, 4);
    return g_steal_pointer(&writer);
}

bool hd_wire_write_page(uint32_t number, const void *content, void *data, GError **error) {
    HdWireWriter *writer = data;
    uint64_t flags =
        (content ? HD_WIRE_PAGE : HD_WIRE_ZEROES) | (writer->named_block ? HD_WIRE_SAME_BLOCK : 0);
    put_number(writer, (uint64_t)number * HD_PAGE_BYTES | flags, 8);
    if (!writer->named_block) {
        put_number(writer, strlen(HD_MAIN_MEMORY_BLOCK), 1);
        g_byte_array_append(writer->pending, (const guint8 *)HD_MAIN_MEMORY_BLOCK,
                            strlen(HD_MAIN_MEMORY_BLOCK));
        writer->named_block = true;
    }
    if (content) {
        g_byte_array_append(writer->pending, content, HD_PAGE_BYTES);
    } else {
        put_number(writer, 0, 1);
    }
    return writer->pending->len < FLUSH_BYTES || flush(writer, error);
}

bool hd_wire_writer_end_memory(HdWireWriter *writer, GError **error) {
    if (!put_part(writer, HD_PART_SMALL_BLOCKS, error)) {
        return false;
    }
    put_number(writer, HD_WIRE_LAST_RECORD, 8);
    put_number(writer, HD_WIRE_SECTION_FOOTER, 1);
    put_number(writer, writer->state->memory_section, 4);
    return flush(writer, error) &&
           (writer->devices = hd_state_get_part(writer->state, HD_PART_DEVICES, error));
}

bool hd_wire_writer_finish(HdWireWriter *writer, GError **error) {
    size_t size = 0;
    const void *devices = g_bytes_get_data(writer->devices, &size);
    return send_bytes(writer, devices, size, error);
}

void hd_wire_writer_free(HdWireWriter *writer) {
    g_byte_array_unref(writer->pending);
    g_bytes_unref(writer->devices);
    g_free(writer);
}

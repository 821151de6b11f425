#include "recording/format.h"

#include "common/file.h"
#include "recording/delta.h"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

enum {
    FULL_STEPS = 256,
    FULL_DELTA_BYTES = 128 * 1024 * 1024,
    ZSTD_LEVEL = 1,
};

struct HdPartWriter {
    HdPartAddress address;
    char *path;
    int fd;
    HdPartExtent extent;
    HdFrame *base;
    size_t key_frame_bytes;
    size_t delta_bytes; /* unpacked */
};

HdPartWriter *hd_part_writer_new(const HdPartAddress *address) {
    HdPartWriter *writer = g_new(HdPartWriter, 1);
    *writer = (HdPartWriter){*address, g_strdup(address->path), -1,
                             .extent.next_step = address->first_step};
    writer->address.path = writer->path;
    return writer;
}

void hd_part_writer_free(HdPartWriter *writer) {
    hd_fd_close(&writer->fd);
    hd_cipher_key_wipe(&writer->address.key);
    g_clear_pointer(&writer->base, hd_frame_unref);
    g_free(writer->path);
    g_free(writer);
}

static uint32_t append_sealed(const HdPartWriter *writer, GByteArray *output, const void *data,
                              size_t size) {
    g_autofree char *context =
        hd_part_context(&writer->address, writer->extent.bytes + output->len);
    g_autoptr(GBytes) sealed = hd_vault_seal(&writer->address.key, context, data, size);
    g_byte_array_append(output, g_bytes_get_data(sealed, NULL), (guint)g_bytes_get_size(sealed));
    return (uint32_t)g_bytes_get_size(sealed);
}

static uint32_t append_picture(HdPartWriter *writer, GByteArray *output, const HdFrame *frame) {
    g_autoptr(GBytes) delta = hd_frame_delta_encode(writer->base, frame);
    size_t size = g_bytes_get_size(delta);
    size_t room = ZSTD_compressBound(size);
    g_autofree void *packed = g_malloc(room);
    size_t packed_size =
        ZSTD_compress(packed, room, g_bytes_get_data(delta, NULL), size, ZSTD_LEVEL);
    if (ZSTD_isError(packed_size)) {
        g_error("no memory to compress a picture");
    }
    writer->delta_bytes += size;
    return append_sealed(writer, output, packed, packed_size);
}

static bool write_out(HdPartWriter *writer, const GByteArray *output, GError **error) {
    if (writer->fd < 0) {
        int flags = writer->extent.bytes ? O_WRONLY : O_WRONLY | O_CREAT | O_TRUNC;
        writer->fd = hd_file_open(writer->path, flags, error);
    }
    if (writer->fd < 0) {
        return false;
    }
    bool ok = hd_fd_write_at(writer->fd, output->data, output->len, writer->extent.bytes,
                             writer->path, error);
    if (!ok && ftruncate(writer->fd, writer->extent.bytes) < 0) {
        g_debug("%s keeps a torn tail", writer->path);
    }
    return ok;
}

bool hd_part_writer_append(HdPartWriter *writer, const HdPartEntry *entry, GError **error) {
    g_autoptr(GByteArray) output = g_byte_array_new();
    if (writer->extent.bytes == 0) {
        g_byte_array_append(output, (const guint8 *)HD_PART_MAGIC, HD_PART_MAGIC_BYTES);
    }
    HdEntryHead head;
    guint head_offset = output->len;
    g_byte_array_set_size(output, head_offset + sizeof head);
    head.json_bytes = append_sealed(writer, output, entry->json, strlen(entry->json));
    head.picture_bytes = entry->frame ? append_picture(writer, output, entry->frame) : 0;
    head.check = hd_entry_check(head.json_bytes, head.picture_bytes);
    memcpy(output->data + head_offset, &head, sizeof head);
    if (!write_out(writer, output, error)) {
        return false;
    }
    writer->extent.bytes += output->len;
    if (entry->begins_step) {
        writer->extent.steps++;
        writer->extent.next_step = entry->index + 1;
    }
    if (entry->frame) {
        writer->key_frame_bytes = writer->base ? writer->key_frame_bytes : head.picture_bytes;
        g_clear_pointer(&writer->base, hd_frame_unref);
        writer->base = hd_frame_ref(entry->frame);
    }
    return true;
}

void hd_part_writer_rest(HdPartWriter *writer) {
    hd_fd_close(&writer->fd);
}

HdPartExtent hd_part_writer_extent(const HdPartWriter *writer) {
    return writer->extent;
}

double hd_part_writer_fullness(const HdPartWriter *writer, int64_t full_bytes) {
    double by_steps = (double)writer->extent.steps / FULL_STEPS;
    double by_work = (double)writer->delta_bytes / FULL_DELTA_BYTES;
    double by_bytes = (double)(writer->extent.bytes - writer->key_frame_bytes) / (double)full_bytes;
    return MAX(by_steps, MAX(by_work, by_bytes));
}

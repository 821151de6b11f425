/* A part of a recording. The input's parts are each entry's JSON and picture in turn, which are
 * packed and sealed as the writer would; one that is left over is the file's torn tail. */
#include "recording/format.h"
#include "tests/fuzz/support.h"

#include <zstd.h>

enum {
    MAX_PICTURED_STEPS = 3
};

static uint32_t append_sealed(GByteArray *file, const HdPartAddress *address, const void *data,
                              size_t size) {
    g_autofree char *context = hd_part_context(address, file->len);
    g_autoptr(GBytes) sealed = hd_vault_seal(&address->key, context, data, size);
    g_byte_array_append(file, DATA_AND_SIZE(sealed));
    return (uint32_t)g_bytes_get_size(sealed);
}

static void append_entry(GByteArray *file, const HdPartAddress *address, GBytes *json,
                         GBytes *delta) {
    HdEntryHead head;
    guint start = file->len;
    g_byte_array_set_size(file, start + sizeof head);
    size_t room = ZSTD_compressBound(g_bytes_get_size(delta));
    g_autofree void *packed = g_malloc(room);
    size_t packed_size = ZSTD_compress(packed, room, DATA_AND_SIZE(delta), 1);
    head.json_bytes = append_sealed(file, address, DATA_AND_SIZE(json));
    head.picture_bytes = append_sealed(file, address, packed, packed_size);
    head.check = hd_entry_check(head.json_bytes, head.picture_bytes);
    memcpy(file->data + start, &head, sizeof head);
}

void fuzz(GBytes *input) {
    g_autoptr(GPtrArray) parts = split_parts(input);
    HdPartAddress address = {.recording_id = hd_id_from("rec")};
    GByteArray *file = g_byte_array_new();
    g_byte_array_append(file, (const guint8 *)HD_PART_MAGIC, HD_PART_MAGIC_BYTES);
    for (guint i = 0; i < parts->len; i += 2) {
        if (i + 1 < parts->len) {
            append_entry(file, &address, parts->pdata[i], parts->pdata[i + 1]);
        } else {
            g_byte_array_append(file, DATA_AND_SIZE(parts->pdata[i]));
        }
    }
    g_autoptr(GBytes) content = g_byte_array_free_to_bytes(file);
    hd_autofd int fd = open_bytes(content);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    address.path = path;
    g_autoptr(HdPartReader) reader = hd_part_reader_new(&address);
    HdPartExtent extent = hd_part_reader_recover(reader, (HdPartExtent){0});
    g_assert(extent.bytes <= (int64_t)g_bytes_get_size(content));
    for (int64_t step = MAX_PICTURED_STEPS; step-- > 0;) {
        g_autoptr(HdFrame) before = hd_part_reader_picture(reader, step, HD_BEFORE, NULL);
        g_autoptr(HdFrame) after = hd_part_reader_picture(reader, step, HD_AFTER, NULL);
    }
}

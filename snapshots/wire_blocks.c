/* The records of HD_PART_SMALL_BLOCKS, each of which names its block. */
#include "snapshots/wire.h"

#include "snapshots/wire_format.h"

enum {
    NAME_AT = sizeof(uint64_t) + 1, /* after the offset with its flags, and the name's length */
};

static void add_block(GByteArray *records, const guint8 *name, guint8 name_length,
                      const GPtrArray *pages) {
    for (uint64_t i = 0; i < pages->len; i++) {
        const guint8 *page = pages->pdata[i];
        uint64_t head = GUINT64_TO_BE(i * HD_PAGE_BYTES | (page ? HD_WIRE_PAGE : HD_WIRE_ZEROES));
        g_byte_array_append(records, (const guint8 *)&head, sizeof head);
        g_byte_array_append(records, &name_length, 1);
        g_byte_array_append(records, name, name_length);
        g_byte_array_append(records, page ? page : &(guint8){0}, page ? HD_PAGE_BYTES : 1);
    }
}

/* 0 if the record is cut short. */
static size_t measure(const guint8 *record, size_t left) {
    if (left < NAME_AT) {
        return 0;
    }
    size_t size =
        NAME_AT + record[NAME_AT - 1] + (record[NAME_AT - 2] & HD_WIRE_PAGE ? HD_PAGE_BYTES : 1);
    return size <= left ? size : 0;
}

GBytes *hd_wire_replace_blocks(GBytes *small_blocks, GHashTable *contents, GError **error) {
    size_t left = 0;
    const guint8 *record = g_bytes_get_data(small_blocks, &left);
    g_autoptr(GByteArray) records = g_byte_array_sized_new((guint)left);
    g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
    for (size_t size; (size = measure(record, left)); record += size, left -= size) {
        g_autofree char *name = g_strndup((const char *)record + NAME_AT, record[NAME_AT - 1]);
        const char *slash = strrchr(name, '/');
        GPtrArray *content = g_hash_table_lookup(contents, slash ? slash + 1 : name);
        if (!content) {
            g_byte_array_append(records, record, (guint)size);
        } else if (g_hash_table_add(added, content)) {
            add_block(records, record + NAME_AT, record[NAME_AT - 1], content);
        }
    }
    if (left > 0 || g_hash_table_size(added) < g_hash_table_size(contents)) {
        hd_error_set(error, HD_ERROR_DAMAGED,
                     "the saved state lacks a part of its devices' memory");
        return NULL;
    }
    return g_byte_array_free_to_bytes(g_steal_pointer(&records));
}

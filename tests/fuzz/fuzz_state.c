/* A saved state's file, always with the right checksum: once as the input is, and once with its
 * parts as the sections, under a header that fits them. */
#include "snapshots/checksum.h"
#include "snapshots/state.h"
#include "tests/fuzz/support.h"

enum {
    SECTION_COUNT = 2 + HD_PART_COUNT
};

/* Takes `file`. */
static void decode(GByteArray *file) {
    uint64_t checksum = hd_checksum(file->data, file->len);
    g_autoptr(GBytes) bytes =
        g_byte_array_free_to_bytes(g_byte_array_append(file, (guint8 *)&checksum, sizeof checksum));
    GError *error = NULL;
    g_autoptr(HdState) state = hd_state_decode(bytes, &error);
    if (!check_outcome(state != NULL, &error)) {
        return;
    }
    for (HdPart part = 0; part < HD_PART_COUNT; part++) {
        g_autoptr(GBytes) content = hd_state_get_part(state, part, &error);
        check_outcome(content != NULL, &error);
    }
    g_autoptr(GPtrArray) pieces = hd_state_encode(state, hd_state_place_pages(state));
    GByteArray *joined = g_byte_array_new();
    for (guint i = 0; i < pieces->len; i++) {
        g_byte_array_append(joined, DATA_AND_SIZE(pieces->pdata[i]));
    }
    g_autoptr(GBytes) encoded = g_byte_array_free_to_bytes(joined);
    g_autoptr(HdState) again = hd_state_decode(encoded, &error);
    g_assert_no_error(error);
}

void fuzz(GBytes *input) {
    decode(g_bytes_unref_to_array(g_bytes_ref(input)));

    g_autoptr(GPtrArray) parts = split_parts(input);
    struct {
        char magic[8];
        uint64_t version;
        uint64_t section_bytes[SECTION_COUNT];
    } header = {"HDSTATE", 1};
    GByteArray *file = g_byte_array_new();
    for (guint i = 0; i < MIN(parts->len, SECTION_COUNT); i++) {
        header.section_bytes[i] = g_bytes_get_size(parts->pdata[i]);
        g_byte_array_append(file, DATA_AND_SIZE(parts->pdata[i]));
    }
    decode(g_byte_array_prepend(file, (guint8 *)&header, sizeof header));
}

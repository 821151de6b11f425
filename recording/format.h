/* The bytes of a part, for its writer and its reader. */
#pragma once

#include "recording/part.h"

#define HD_PART_MAGIC "hotdesk recording 1\n"
#define HD_PART_MAGIC_BYTES ((int64_t)sizeof HD_PART_MAGIC - 1)

/* It is followed by the sealed JSON, and then the sealed zstd of the picture's delta. */
typedef struct {
    uint32_t json_bytes;
    uint32_t picture_bytes;
    uint32_t check; /* tells a damaged length from a file that ends early */
} HdEntryHead;

static inline uint32_t hd_entry_check(uint32_t json_bytes, uint32_t picture_bytes) {
    return ~(json_bytes ^ picture_bytes);
}

/* What is sealed with each value, so that it opens in its own place alone. */
static inline char *hd_part_context(const HdPartAddress *address, int64_t offset) {
    return g_strdup_printf("byte %" G_GINT64_FORMAT " of part %" G_GINT64_FORMAT " of %s", offset,
                           address->first_step, address->recording_id.text);
}

/* A pack: pages of memory, uncompressed so that saving and loading run at the speed of a copy.
 * These block, and may run on any thread. */
#pragma once

#include "desktop/machine/memory.h"
#include "snapshots/state.h"

typedef struct HdPackWriter HdPackWriter;

HdPackWriter *hd_pack_writer_new(const char *directory, const char *id, GError **error);

/* Stores a page. `slot` is the next free one, or one that was used before. */
bool hd_pack_writer_put(HdPackWriter *writer, uint32_t slot, const void *content, GError **error);
uint32_t hd_pack_writer_count(const HdPackWriter *writer);
bool hd_pack_writer_flush(HdPackWriter *writer, GError **error);
void hd_pack_writer_free(HdPackWriter *writer);

/* Reads the packs of one state, which must outlive it. */
typedef struct HdPackReader HdPackReader;

HdPackReader *hd_pack_reader_new(const char *directory, const HdState *state);

/* The content of one of the state's own `pages`, checked against its checksum, and valid until the
 * next call. Reading them in order is fastest. */
const void *hd_pack_reader_get(HdPackReader *reader, const HdPage *page, GError **error);
void hd_pack_reader_free(HdPackReader *reader);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdPackWriter, hd_pack_writer_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdPackReader, hd_pack_reader_free)

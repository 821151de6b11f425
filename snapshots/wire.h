/* QEMU's migration stream, as far as we must understand it: the pages of main memory. The rest is
 * kept as it came. These block, and may run on any thread. */
#pragma once

#include "desktop/machine/memory.h"
#include "snapshots/state.h"

/* Reads a whole stream. `visit` gets each page of main memory, NULL for zeroes, some more than
 * once. The rest goes into the state's `parts` and `memory_section`. */
bool hd_wire_read(int fd, HdPageVisitor visit, void *data, HdState *state, GError **error);

/* A state's small blocks, with new content for some. `contents` maps a block's name, without its
 * device's address, to its pages as hd_memory_copy gives them. */
GBytes *hd_wire_replace_blocks(GBytes *small_blocks, GHashTable *contents, GError **error);

typedef struct HdWireWriter HdWireWriter;

/* Starts the stream that loads `state`, which must outlive the writer. */
HdWireWriter *hd_wire_writer_new(int fd, const HdState *state, GError **error);

/* An HdPageVisitor. */
bool hd_wire_write_page(uint32_t number, const void *content, void *writer, GError **error);

/* The first sends the last of memory, and unpacks the devices. The second sends those. */
bool hd_wire_writer_end_memory(HdWireWriter *writer, GError **error);
bool hd_wire_writer_finish(HdWireWriter *writer, GError **error);
void hd_wire_writer_free(HdWireWriter *writer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdWireWriter, hd_wire_writer_free)

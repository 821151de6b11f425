/* The pages that QEMU has given back to the host, as preload/main.c counts them. Such a page
 * looks as if it had never been written, though the parent state may hold what it once had. */
#pragma once

#include "desktop/machine/memory.h"

/* Marks each chunk whose count is not the one in `seen`, and brings `seen` up to date. That is an
 * array of uint32_t, which clears the elements it gains. Blocks, and may run on any thread. */
bool hd_discards_mark(HdMemory *memory, GArray *seen, GError **error);

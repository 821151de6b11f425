/* Write tracking by the page map's soft-dirty bits. Reading the bits and clearing them are two
 * steps, so a write between the two would be lost. These block, and may run on any thread. */
#pragma once

#include "desktop/machine/memory.h"

bool hd_soft_dirty_is_offered(void);

/* Marks the pages that were written since the bits were last cleared. */
bool hd_soft_dirty_mark(HdMemory *memory, GError **error);
bool hd_soft_dirty_clear(const HdMemory *memory, GError **error);

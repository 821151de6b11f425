/* Write tracking by a userfaultfd. A protected page loses its protection at its first write. The
 * kernel lists such a page and protects it again in one step, so the guest may run meanwhile.
 * These block, and may run on any thread. */
#pragma once

#include "desktop/machine/memory.h"

bool hd_userfault_is_offered(void);

/* The library that QEMU must inherit and preload. Gives -1 on failure. */
int hd_userfault_open_preload(GError **error);

/* Removes all protection, and readies the memory for more. False if its QEMU has no userfaultfd.
 * This must come before hd_memory_mark_written: in the page map, a protected page that was never
 * touched looks like one that was written and swapped out. */
bool hd_userfault_reset(const HdMemory *memory);

/* These two mark the written pages that are not protected, and protect them. The first takes time
 * for each page that is mapped. The second is far quicker for a machine that maps many, but counts
 * every unprotected page as written. */
bool hd_userfault_mark_private(HdMemory *memory, GError **error);
bool hd_userfault_mark(HdMemory *memory, GError **error);

/* Due before the second of those. Protects the pages that the machine has never written, and marks
 * any that it writes meanwhile. It takes about 8 ms and 2 MiB of page tables for each GiB. */
bool hd_userfault_protect_unwritten(HdMemory *memory, GError **error);

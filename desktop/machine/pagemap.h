/* The bits of an entry in /proc/PID/pagemap. The library that QEMU preloads uses this too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define HD_PAGEMAP_PRESENT (UINT64_C(1) << 63)
#define HD_PAGEMAP_SWAPPED (UINT64_C(1) << 62)
#define HD_PAGEMAP_SHARED (UINT64_C(1) << 61)
#define HD_PAGEMAP_SOFT_DIRTY (UINT64_C(1) << 55)

/* Whether the process has its own copy of the page. */
static inline bool hd_pagemap_is_private(uint64_t entry) {
    return entry & (HD_PAGEMAP_PRESENT | HD_PAGEMAP_SWAPPED) && !(entry & HD_PAGEMAP_SHARED);
}

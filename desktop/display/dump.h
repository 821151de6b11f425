/* QEMU's own picture of the screen, for what its display does not tell. */
#pragma once

#include "desktop/machine/machine.h"

/* A picture of three bytes a pixel: red, green, blue. All zeroes is an empty one. */
typedef struct {
    GBytes *file;
    HdPixels pixels;
} HdDump;

/* False if QEMU gives none. One at a time for each machine. */
HD_WAITS bool hd_dump_take(HdMachine *machine, HdDump *dump);

void hd_dump_clear(HdDump *dump);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdDump, hd_dump_clear)

/* As x8r8g8b8, without padding. */
GBytes *hd_dump_to_xrgb(const HdDump *dump);

/* Has QEMU look at VGA memory now, which by itself it does only every 30 ms. */
HD_WAITS void hd_dump_refresh(HdMachine *machine);

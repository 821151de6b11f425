/* The host's firmware, of which an imported image keeps its own copy. */
#pragma once

#include "desktop/hardware/hardware.h"

/* All zeroes is an empty one. */
typedef struct {
    GBytes *code;
    GBytes *video_bios;
    GBytes *variables; /* NULL under BIOS */
} HdImportFirmware;

/* `variables_path` is NULL for the variables of a new machine. */
bool hd_import_firmware_read(HdImportFirmware *firmware, const HdHardware *hardware,
                             const char *variables_path, GError **error);
void hd_import_firmware_clear(HdImportFirmware *firmware);

void hd_import_firmware_digest(const HdImportFirmware *firmware, GChecksum *sum);

/* All but the variables, which go with the disk. */
bool hd_import_firmware_write(const HdImportFirmware *firmware, const char *directory,
                              GError **error);

/* What the files of the image commands share. */
#pragma once

#include "cli/command.h"
#include "images/import.h"

// clang-format off
#define HD_HARDWARE_OPTIONS \
    {"firmware", "FIRMWARE", "auto (the default), bios or uefi"}, \
    {"secure-boot", NULL, "Boot only what Microsoft's keys allow, under UEFI"}, \
    {"tpm", NULL, "Give it a TPM 2.0, under UEFI"}, \
    {"variables", "FILE", "The machine's own UEFI variables, from a 4 MiB OVMF"}, \
    {"time-zone", "ZONE", "That its clock shows; the host's by default"}, \
    {"memory-mib", "N", "Its memory; 2048 by default"}, \
    {"cpus", "N", "Its processors; 2 by default"}, \
    {"cpu-model", "MODEL", "One of QEMU's; by default chosen for the host"}
// clang-format on

/* Makes the image with those options and --keyboard. `import` gives the disk or the discs, and any
 * other default for the time zone; it is told the accelerator. */
HdImage *hd_command_import(HdCall *call, HdImport *import, GError **error);

bool hd_command_push(HdCall *call, GError **error);

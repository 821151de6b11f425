/* Starting a machine of a template, with the firmware that is kept beside its disk. */
#pragma once

#include "snapshots/base.h"
#include "snapshots/volume.h"

/* An image of the compatible profile has its own copies, so that no upgrade of the host changes
 * what its guests boot from, or the size of memory that their saved states expect. */
#define HD_TEMPLATE_FIRMWARE_FILE "firmware.bin"
#define HD_TEMPLATE_VIDEO_BIOS_FILE "video-bios.bin"
#define HD_TEMPLATE_DISC_FILE "disc%d.iso" /* for each drive that is not empty */

/* As hd_cpu_check, and the error says how to get a template for this host. */
HD_WAITS bool hd_template_check_cpu(const HdTemplate *template, GError **error);

/* A paused machine that will boot from `volume`, with a processor that fits this host; or, if that
 * is NULL, one that has no disk and waits for a state that was saved on `hardware`. */
HD_WAITS HdMachine *hd_template_start_machine(const HdMachineHost *host, const HdBase *base,
                                              const HdHardware *hardware, const HdVolume *volume,
                                              GError **error);

/* The pace of the USB keyboard and tablet. The guest fetches one report at each poll and tells
 * nobody. The keyboard drops what its queue of 16 has no room for, and the tablet merges events
 * that wait together, which moves or loses a click. */
#pragma once

#include "desktop/machine/machine.h"
#include "input/sink.h"

/* The first `events` may be sent together, and take the guest `reports` polls to fetch. */
typedef struct {
    size_t events;
    int reports;
} HdUsbBurst;

/* `count` is at least 1. A key's release stays with its press where it can, so that no stall of
 * ours lets it repeat. */
HdUsbBurst hd_usb_next_burst(const HdInputEvent *events, size_t count);

/* Gives the guest time for so many polls. */
HD_WAITS void hd_usb_await_polls(const HdMachine *machine, int reports);

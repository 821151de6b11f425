/* A key that is down when the service dies would repeat until the next service has started, in any
 * guest. So a small process, hotdesk-keys, is told what is down, and releases it then. */
#pragma once

#include "desktop/machine/machine.h"
#include "input/sink.h"

/* One for the life of the service. Its process starts when a key is first held down. */
HdKeyGuard *hd_key_guard_new(void);

/* Part of a machine: what is down, by HdInputType and code. */
typedef struct {
    bool is_down[HD_INPUT_BUTTON + 1][256];
} HdHeld;

/* Sends events to QEMU, with the guard told of each press before it, and of each release after
 * it. */
HD_WAITS bool hd_key_guard_send(HdMachine *machine, const HdInputEvent *events, size_t count,
                                GError **error);

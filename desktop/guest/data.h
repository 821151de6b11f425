/* Calls to hotdesk-data, our program in the guest that moves files and commands' output as raw
 * bytes (docs/internals/guest-protocol.md). Its answers are untrusted. */
#pragma once

#include "desktop/machine/machine.h"

#define HD_DATA_PIECE_BYTES (256 * 1024) /* the most that a request's payload may have */

/* Images of earlier releases and imported guests lack it, and the stock agent then does its work.
 */
bool hd_data_is_running(const HdMachine *machine);

/* Takes `fields`, and gives the reply. In both, the string "payload" may hold any bytes. */
HD_WAITS json_t *hd_data_ask(HdMachine *machine, const char *operation, json_t *fields,
                             int64_t timeout_ms, GError **error);

/* A reply's payload, which may be empty. */
GBytes *hd_data_payload(const json_t *reply);

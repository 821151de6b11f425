/* Calls to hotdesk-data, our program in the guest that moves files and commands' output as raw
 * bytes (docs/internals/guest-protocol.md). Its answers are untrusted. */
#pragma once

#include "desktop/machine/machine.h"

#define HD_DATA_PIECE_BYTES (256 * 1024) /* the most that a request's payload may have */
#define HD_DATA_TIMEOUT_MS 60000         /* for what the program does at once */

/* Images of earlier releases and imported guests lack it, and the stock agent then does its work.
 */
bool hd_data_is_running(const HdMachine *machine);

/* Takes `fields`, and gives the reply. In both, the string "payload" may hold any bytes. Fails with
 * HD_ERROR_UNSUPPORTED, having done nothing, if the guest lacks the program or the operation. */
HD_WAITS json_t *hd_data_ask(HdMachine *machine, const char *operation, json_t *fields,
                             int64_t timeout_ms, GError **error);

/* A reply's payload, which may be empty. */
GBytes *hd_data_payload(const json_t *reply);

/* The two parts of a payload that holds a command's stdout and then its stderr. */
void hd_data_outputs(const json_t *reply, GBytes **out, GBytes **err);

/* NULL for NULL. */
json_t *hd_data_base64(GBytes *bytes);

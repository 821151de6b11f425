/* Input events as QEMU's monitor takes them. Private to this folder. */
#pragma once

#include "common/json.h"
#include "input/sink.h"

/* Fails on the press of a key that QEMU has no name for, and leaves out its release. */
json_t *hd_input_events_to_json(const HdInputEvent *events, size_t count, GError **error);

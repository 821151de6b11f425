/* Disk layers: qcow2 files that name no backing file. */
#pragma once

#include "common/task.h"
#include "snapshots/state.h"

#define HD_LAYER_BLANK_MAX_BYTES (4 * 1024 * 1024)

/* The content of an empty layer, from qemu-img. */
HD_WAITS GBytes *hd_layer_make_blank(int64_t disk_bytes, GError **error);

/* Writes a new, empty layer. */
bool hd_layer_create(const char *directory, GBytes *blank, HdLayer *layer, GError **error);

/* Whether anything was ever written to it. QEMU must have flushed. */
bool hd_layer_is_written(const char *directory, GBytes *blank, const HdLayer *layer);

/* Writes one new layer that hides what these, from the bottom up, hide together. */
HD_WAITS bool hd_layers_merge(const char *directory, GBytes *blank, const HdLayer *layers,
                              size_t count, const HdLayer *merged, GError **error);

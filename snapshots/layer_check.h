/* Sealing frozen layers, and refusing those that have changed since. */
#pragma once

#include "snapshots/state.h"

/* Fails if the file would make QEMU open another of the host's. Its backing never does: QEMU is
 * always told what that is. */
bool hd_layer_check_alone(int fd, const char *what, GError **error);

/* Remembers which files it has read whole, so that each is read once until it changes. Any thread
 * may use it. */
typedef struct HdLayerChecker HdLayerChecker;

HdLayerChecker *hd_layer_checker_new(void);
void hd_layer_checker_free(HdLayerChecker *checker);

/* Blocks. Gives each layer without a checksum one, and makes it read-only. */
bool hd_layers_seal(HdLayerChecker *checker, const char *directory, GArray *layers, GError **error);

/* Blocks. Holds each against its checksum, and refuses one that would make QEMU open another file.
 */
bool hd_layers_check(HdLayerChecker *checker, const char *directory, const GArray *layers,
                     GError **error);

/* The discs in an image's CD drives: the user's, and in the last drive our own. */
#pragma once

#include "images/import.h"

/* All zeroes is an empty one. */
typedef struct {
    int count; /* of the user's */
    int fds[HD_INSTALL_MAX_DISCS];
    uint64_t checksums[HD_INSTALL_MAX_DISCS];
    GHashTable *own_files; /* GBytes by name */
} HdImportDiscs;

/* Opens the user's discs without changing them, and checks that they are whole. */
HD_WAITS bool hd_import_discs_open(HdImportDiscs *discs, const HdImport *request, GError **error);
void hd_import_discs_clear(HdImportDiscs *discs);

void hd_import_discs_digest(const HdImportDiscs *discs, GChecksum *sum);

/* Writes and syncs their files in the image's directory. Blocks. */
bool hd_import_discs_write(const HdImportDiscs *discs, const char *directory, GError **error);

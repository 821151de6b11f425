/* A folder in the guest as a tar stream. The tar is made and read here, entry by entry, so a guest
 * needs no tar program, and cannot hand out a name that leaves the folder. */
#pragma once

#include "desktop/machine/machine.h"

#define HD_TAR_MAX_ENTRIES 100000
#define HD_TAR_MAX_BYTES ((int64_t)16 * 1024 * 1024 * 1024) /* of its files together */

/* The stream's other end. Its functions may wait. */
typedef struct {
    bool (*may_go_on)(void *data, GError **error); /* asked before each entry */
    /* For packing. */
    bool (*write)(void *data, const void *bytes, size_t size, GError **error);
    /* For unpacking: the next piece, which is empty at the end. */
    GBytes *(*read)(void *data, GError **error);
    void *data;
} HdTarPeer;

typedef struct {
    int64_t entries;
    int64_t bytes;
} HdTarCount;

/* Looks through the whole folder first, so that most failures come before anything is written. */
HD_WAITS bool hd_tar_pack(HdMachine *machine, const char *path, const HdTarPeer *peer,
                          GError **error);

/* Stops at the first entry that it refuses. Those before it stay. */
HD_WAITS bool hd_tar_unpack(HdMachine *machine, const char *path, const HdTarPeer *peer,
                            HdTarCount *count, GError **error);

/* Adds an entry with this much content, unless that passes a limit. */
bool hd_tar_count(HdTarCount *count, int64_t bytes, GError **error);

/* An OVA: a tar file with a machine's description and its disks. These block. */
#pragma once

#include "common/error.h"

bool hd_ova_is_one(int fd);

/* Writes its one disk to the new file `to`, which anyone may read. `name` is for errors. */
bool hd_ova_unpack_disk(int fd, const char *name, const char *to, GError **error);

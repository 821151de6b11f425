/* XXH3, 64 bits: it finds damage and tells pages apart. It is no defence against forgery, and needs
 * to be none: a guest that makes two pages collide spoils only its own snapshot. */
#pragma once

#include "common/error.h"

#include <stdint.h>

uint64_t hd_checksum(const void *data, size_t size);

/* The same for GBytes that follow each other. */
uint64_t hd_checksum_pieces(const GPtrArray *pieces);

/* Of the whole file, whatever its position. Never 0, which stands for "not computed". Blocks. */
bool hd_checksum_file(int fd, const char *what, uint64_t *checksum, GError **error);

/* 0 for a page of zeroes, and for no other. */
uint64_t hd_checksum_page(const void *page);

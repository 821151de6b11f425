#include "snapshots/checksum.h"

#include "desktop/machine/memory.h"

#include <unistd.h>

#ifdef __x86_64__
#include <xxh_x86dispatch.h> /* the same results, with the widest vectors that the host has */
#else
#include <xxhash.h>
#endif

uint64_t hd_checksum(const void *data, size_t size) {
    return XXH3_64bits(data, size);
}

uint64_t hd_checksum_pieces(const GPtrArray *pieces) {
    XXH3_state_t *state = XXH3_createState();
    XXH3_64bits_reset(state);
    for (guint i = 0; i < pieces->len; i++) {
        GBytes *piece = pieces->pdata[i];
        XXH3_64bits_update(state, g_bytes_get_data(piece, NULL), g_bytes_get_size(piece));
    }
    uint64_t digest = XXH3_64bits_digest(state);
    XXH3_freeState(state);
    return digest;
}

bool hd_checksum_file(int fd, const char *what, uint64_t *checksum, GError **error) {
    XXH3_state_t *state = XXH3_createState();
    XXH3_64bits_reset(state);
    char chunk[65536];
    ssize_t count;
    for (off_t at = 0; (count = TEMP_FAILURE_RETRY(pread(fd, chunk, sizeof chunk, at))) > 0;
         at += count) {
        XXH3_64bits_update(state, chunk, (size_t)count);
    }
    bool ok = count == 0 || hd_fail_errno(error, "cannot read %s", what);
    uint64_t digest = XXH3_64bits_digest(state);
    *checksum = digest ? digest : 1;
    XXH3_freeState(state);
    return ok;
}

uint64_t hd_checksum_page(const void *page) {
    if (hd_page_is_zero(page)) {
        return 0;
    }
    uint64_t checksum = hd_checksum(page, HD_PAGE_BYTES);
    return checksum ? checksum : 1;
}

/* A base: the whole memory of one saved state in a sealed memory file, which any number of machines
 * share until they write to it. A template always gets one; a snapshot is promoted to one when that
 * is cheaper than loading its pages again and again. A base is a cache, and is never stored. These
 * block, and may run on any thread. */
#pragma once

#include "desktop/machine/memory.h"
#include "snapshots/template.h"

typedef struct {
    const HdTemplate *template;
    int fd;
    uint64_t *checksums; /* of each page */
} HdBase;

/* A state whose files are in `directory`; or the template itself, where `state` is NULL. */
typedef struct {
    const HdState *state;
    const char *directory;
} HdSaved;

HdBase *hd_base_new(const HdTemplate *template, HdSaved saved, GError **error);
void hd_base_free(HdBase *base);

/* How much of the saved memory differs from the base's: what a load must copy. */
int64_t hd_base_distance_bytes(const HdBase *base, const HdState *state);

/* Shows `visit` each of those pages, checked against its checksum; NULL for zeroes. */
bool hd_base_visit_difference(const HdBase *base, HdSaved saved, HdPageVisitor visit, void *data,
                              GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdBase, hd_base_free)

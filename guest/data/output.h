/* One stream of a process's output, of which a bounded part is kept: its beginning, or its end. */
#pragma once

#include "guest/daemon/request.h"

#define HD_OUTPUT_TAIL_BYTES (1 << 20)

typedef struct {
    int fd;            /* -1 once it has ended */
    size_t head_bytes; /* how much of its beginning to keep; 0 keeps its end */
    void (*on_output)(void *data);
    void *data;

    GString *kept;
    int64_t start;  /* the offset of the first byte that is kept */
    bool truncated; /* since it had more than `head_bytes` */
    guint source;   /* watches `fd`, or else ends a stall */
    bool is_stalled;
    int64_t reader_offset;
    int64_t reader_due_us;
} HdOutput;

/* Begins to read. The first four members must be set, and the rest zero. */
void hd_output_start(HdOutput *output);

/* The offset that follows its last byte. */
int64_t hd_output_end(const HdOutput *output);

/* Appends up to `max_bytes` to `text`, from `offset` or else from the oldest byte that is kept, and
 * gives the offset of the first. For some seconds afterwards, the process is stalled rather than
 * anything after `offset` dropped. */
int64_t hd_output_copy(HdOutput *output, int64_t offset, size_t max_bytes, GString *text);

/* For when the process has ended: takes what it wrote, and discards what its children write. */
void hd_output_finish(HdOutput *output);

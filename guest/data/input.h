/* A process's input, which waits here until the process reads it. */
#pragma once

#include "guest/daemon/request.h"

typedef struct {
    int fd; /* -1 once it is closed */
    guint watch;
    GByteArray *waiting; /* or NULL */
    size_t written_bytes;
    bool closes; /* when nothing waits any more */
} HdInput;

/* Takes all of the bytes, or none. */
bool hd_input_add(HdInput *input, const void *bytes, size_t size, bool closes, GError **error);

/* Drops what waits. */
void hd_input_close(HdInput *input);

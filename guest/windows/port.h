/* A channel to the host, and answering what comes through it. */
#pragma once

#include "guest/windows/reply.h"

typedef enum {
    HD_WAITS_APART = 1 << 0, /* on a thread of its own, so that later requests overtake it */
    HD_AS_USER = 1 << 1,     /* with the signed-in user's rights */
} HdTrait;

typedef struct {
    const char *name; /* NULL ends a table */
    HdOperation *run;
    int traits;
} HdOperationRow;

typedef struct HdPort HdPort;

/* `name` is like "COM2", or NULL for the standard input and output. On failure gives NULL, and
 * GetLastError says why. */
HdPort *hd_port_open(const wchar_t *name, const HdOperationRow *operations);

/* For a serial port that is not being served. */
void hd_port_close(HdPort *port);

/* Sends {"event":NAME}. */
void hd_port_announce(HdPort *port, const char *name);

/* Answers requests until the port fails or ends. */
void hd_port_serve(HdPort *port);

/* False if there is no room for another thread. */
bool hd_thread_start(LPTHREAD_START_ROUTINE function, void *data);

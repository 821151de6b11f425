/* What a service and its keeper say to each other: one JSON object in each packet, a request and
 * then its reply. An upgraded service meets an older keeper, so add to these, and change nothing.
 *
 *   "do"       with                                            reply
 *   start      argv, confine, variable, paths; and as           pid
 *              descriptors the output, then those to inherit
 *   end        the descriptor of a process that has ended       code, status
 *   extend     until_us                                         fenced, leaving
 *   release
 *
 * A failure's reply has "error". */
#pragma once

#include "common/json.h"
#include "common/task.h"

/* In the home. */
#define HD_KEEPER_DIRECTORY "keeper"
#define HD_KEEPER_SOCKET "socket"

enum {
    HD_KEEPER_MAX_FDS = 32,
    HD_KEEPER_MAX_MESSAGE_BYTES = 64 * 1024,
    HD_KEEPER_PATIENCE_MS = 20000,
};

typedef struct {
    int list[HD_KEEPER_MAX_FDS];
    size_t count;
} HdKeeperFds;

/* Closes them. */
void hd_keeper_fds_clear(HdKeeperFds *fds);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdKeeperFds, hd_keeper_fds_clear)

/* `fds` may be NULL. */
bool hd_keeper_send(int socket, const json_t *message, const HdKeeperFds *fds);

/* NULL at the deadline, at the connection's end, and for a packet that is no whole message. */
HD_WAITS json_t *hd_keeper_receive(int socket, int64_t deadline_us, HdKeeperFds *fds);

/* The keeper, `hotdesk machines`, is the parent of every process that outlives a worker's service.
 * In a pod it has a container of its own, so that the service's container can be replaced.
 *
 * It is also the fence. When the worker's lease ends, it stops all of those processes, whatever the
 * service is doing, and starts no more. They die if the keeper dies, and the kernel kills a keeper
 * that is late. So none of them runs later than HD_KEEPER_GRACE_MS after the lease's end.
 *
 * A process has one keeper at most. Each call fails with HD_ERROR_UNAVAILABLE if the keeper cannot
 * be reached, and the next one tries again, with a new keeper if that one has died. */
#pragma once

#include "desktop/host/process.h"

#include <signal.h>

#define HD_KEEPER_GRACE_MS 2000

typedef struct {
    bool is_fenced;  /* a lease has ended, and nothing runs until hd_keeper_release */
    bool is_leaving; /* it got SIGTERM, and ends once the service and all machines have */
} HdKeeperState;

/* The clock of leases, CLOCK_BOOTTIME, which goes on while the host sleeps. */
int64_t hd_keeper_now_us(void);

/* From now on, the keeper of `home` starts what outlives this process. If none listens and
 * `starts_one`, one is started, which ends when it has neither a service nor a process. Otherwise
 * this waits a while for one. */
HD_WAITS bool hd_keeper_attach(const char *home, bool starts_one, GError **error);

bool hd_keeper_is_attached(void);

/* Lets machines run until then. It does not lift the fence, and never shortens a lease, so an
 * `until_us` of 0 only asks for the state. A keeper that was never given a lease has no fence. */
HD_WAITS bool hd_keeper_extend(int64_t until_us, HdKeeperState *state, GError **error);

/* Lifts the fence; HD_ERROR_CONFLICT if the lease is over. End the machines that other workers have
 * taken over first: a stopped process can be killed, but it answers nothing. */
HD_WAITS bool hd_keeper_release(GError **error);

/* For process.c. The second fills in how a process of the keeper's has just ended, as waitid does.
 */
HD_WAITS pid_t hd_keeper_start(const HdProcessSpec *spec, GError **error);
HD_WAITS bool hd_keeper_ask_end(int process_fd, siginfo_t *end);

/* Is the keeper of `home`. With `ends_when_idle`, or after SIGTERM, it returns once it has neither
 * a service nor a process. */
bool hd_keeper_run(const char *home, bool ends_when_idle, GError **error);

/* A connection to a worker, which both sides open with a key from the fleet key. Loop thread only.
 */
#pragma once

#include "api/transport/tls.h"
#include "api/transport/upstream.h"
#include "fleet/fleet.h"

typedef struct {
    char *worker;
    HdUpstream *upstream;
    HdTlsTunnel *tunnel;
    int tcp_fd;
    int64_t idle_since_us;
} HdLink;

/* What a worker's server takes as its `shared_key`. */
HdCipherKey hd_link_key(const HdFleet *fleet);

/* Fails with HD_ERROR_UNAVAILABLE, within 5 s. */
HD_WAITS HdLink *hd_link_open(HdTls *tls, const char *worker, const char *url, GError **error);
void hd_link_free(HdLink *link);

/* Whoever uses it finds that the worker has closed it. */
void hd_link_cut(const HdLink *link);

/* Sets HD_ERROR_UNAVAILABLE, and asks the caller to try again in a second. */
void hd_link_set_unavailable(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Gives the reply's head, borrowed. If the worker goes before it has replied, a request that may
 * have changed something fails with HD_ERROR_OUTCOME_UNKNOWN, and others with HD_ERROR_UNAVAILABLE.
 */
HD_WAITS const HdUpstreamHead *hd_link_send(HdLink *link, HdUpstreamMessage message,
                                            GError **error);

/* The whole body of the reply to a request with this method, of 64 MiB at most. It fails likewise.
 */
HD_WAITS GBytes *hd_link_read_all(HdLink *link, const char *method, GError **error);

/* The same, except that a refusal becomes the error that it holds. */
HD_WAITS GBytes *hd_link_read_reply(HdLink *link, const char *method, const HdUpstreamHead *head,
                                    GError **error);

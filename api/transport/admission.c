#include "api/transport/admission.h"

#include "api/transport/proxy.h"

#include <sys/resource.h>

enum {
    SPARE_CONNECTIONS = 64,
    FEWEST_CONNECTIONS = 8,
    MOST_DESCRIPTORS = 1 << 24,
    DESCRIPTORS_WITH_TLS = 3,
    RETRY_MS = 1000,
};

/* What a claimed connection is counted under. */
struct HdSeat {
    char *network;
    char *owner;
    HdParty party;
    int64_t weight; /* in connections */
};

static int64_t descriptors_each(const HdServerOptions *options) {
    return (options->tls_certificate || options->shared_key ? DESCRIPTORS_WITH_TLS : 1) +
           (options->forwards ? DESCRIPTORS_WITH_TLS : 0);
}

static int64_t ceiling(int64_t limit) {
    return hd_reserve_ceiling(limit, HD_RANK_ADMIN);
}

/* Half of the descriptors stay free for desktops, whatever the peers do. */
void hd_admission_init(HdAdmission *admission, HdServerOptions *options) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    int64_t descriptors = (int64_t)MIN(limit.rlim_cur, MOST_DESCRIPTORS);
    int64_t fit = descriptors / 2 / descriptors_each(options);
    *admission = (HdAdmission){options, fit, MIN(SPARE_CONNECTIONS, fit / 4 + 1)};
    while (admission->room > FEWEST_CONNECTIONS &&
           ceiling(admission->room) + admission->spare > fit) {
        admission->room--;
    }
    unsigned wanted = options->max_connections ? options->max_connections : HD_MAX_CONNECTIONS;
    options->max_connections = (unsigned)MIN(wanted, admission->room);
    if (options->max_connections < wanted) {
        g_message("the limit of %" G_GINT64_FORMAT
                  " descriptors allows %u connections: raise it with ulimit -Hn",
                  descriptors, options->max_connections);
    }
    options->max_for_peer = options->max_for_peer ? options->max_for_peer : HD_MAX_FOR_ONE;
    options->max_for_owner = options->max_for_owner ? options->max_for_owner : HD_MAX_FOR_ONE;
}

unsigned hd_admission_most(const HdAdmission *admission) {
    return (unsigned)(ceiling(admission->options->max_connections) + admission->spare + 1);
}

static void add_unclaimed(HdAdmission *admission, HdConnection *connection) {
    connection->unclaimed_link.data = connection;
    g_queue_push_tail_link(&admission->unclaimed, &connection->unclaimed_link);
    hd_tally_add(&admission->unclaimed_by_network, connection->network, 1);
}

static void remove_unclaimed(HdAdmission *admission, HdConnection *connection) {
    g_queue_unlink(&admission->unclaimed, &connection->unclaimed_link);
    hd_tally_add(&admission->unclaimed_by_network, connection->network, -1);
}

static HdConnection *oldest_unclaimed(const HdAdmission *admission, const char *network) {
    const GList *link = admission->unclaimed.head;
    while (!g_str_equal(((HdConnection *)link->data)->network, network)) {
        link = link->next;
    }
    return link->data;
}

static bool is_crowded(const HdAdmission *admission, int64_t limit, int64_t claimed,
                       int64_t unclaimed) {
    return unclaimed >= MAX(limit - claimed, 0) + admission->spare;
}

static HdConnection *find_victim(const HdAdmission *admission, const HdConnection *newcomer) {
    const HdServerOptions *options = admission->options;
    const char *network = newcomer->network;
    int64_t unclaimed = admission->unclaimed.length;
    if (!hd_proxy_is_trusted(options->trusted_proxies, newcomer->peer) &&
        is_crowded(admission, options->max_for_peer, hd_tally_get(&admission->by_network, network),
                   hd_tally_get(&admission->unclaimed_by_network, network))) {
        return oldest_unclaimed(admission, network);
    }
    if (is_crowded(admission, options->max_connections, admission->by_network.total, unclaimed) ||
        is_crowded(admission, admission->room, admission->by_party.total, unclaimed)) {
        return oldest_unclaimed(admission, hd_tally_largest(&admission->unclaimed_by_network));
    }
    return NULL;
}

HdConnection *hd_admission_add(HdAdmission *admission, HdConnection *connection) {
    HdConnection *victim = find_victim(admission, connection);
    add_unclaimed(admission, connection);
    return victim;
}

static bool check_room(const HdAdmission *admission, const HdSeat *seat, GError **error) {
    const HdServerOptions *options = admission->options;
    HdRank rank = seat->party.rank;
    int64_t own = hd_tally_get(&admission->by_party, seat->party.name);
    int64_t of_owner = hd_tally_get(&admission->by_owner, seat->owner);
    /* An agent answers for all that it has signed. */
    if (rank != HD_RANK_ADMIN && of_owner >= options->max_for_owner &&
        (rank == HD_RANK_AGENT ||
         !hd_reserve_admits(options->max_for_owner, of_owner, rank, own))) {
        return hd_fail(error, HD_ERROR_TOO_MANY_REQUESTS,
                       "this identity has its limit of %u sockets and running requests: close "
                       "some, or raise --max-identity-connections",
                       options->max_for_owner);
    }
    if (!hd_reserve_admits(options->max_connections, admission->by_network.total, rank, own) ||
        !hd_reserve_admits(admission->room, admission->by_party.total + seat->weight - 1, rank,
                           own)) {
        return hd_fail(error, HD_ERROR_UNAVAILABLE,
                       "the service has its limit of %u connections: close some, or try again "
                       "later",
                       options->max_connections);
    }
    return hd_reserve_admits(options->max_for_peer,
                             hd_tally_get(&admission->by_network, seat->network), rank, own) ||
           hd_fail(error, HD_ERROR_TOO_MANY_REQUESTS,
                   "%s has its limit of %u connections: close some, or raise "
                   "--max-peer-connections",
                   seat->network, options->max_for_peer);
}

static void count_seat(HdAdmission *admission, const HdSeat *seat, int64_t change) {
    hd_tally_add(&admission->by_network, seat->network, change);
    hd_tally_add(&admission->by_owner, seat->owner, seat->party.rank == HD_RANK_ADMIN ? 0 : change);
    hd_tally_add(&admission->by_party, seat->party.name, change * seat->weight);
}

static void seat_free(HdSeat *seat) {
    g_free(seat->network);
    g_free(seat->owner);
    g_free(seat);
}

bool hd_admission_claim(HdAdmission *admission, HdConnection *connection, const char *peer,
                        const HdClaimant *claimant, GError **error) {
    if (connection->seat) {
        return true;
    }
    int64_t each = descriptors_each(admission->options);
    HdSeat *seat = g_new(HdSeat, 1);
    *seat = (HdSeat){hd_peer_network(peer), g_strdup(claimant->owner), claimant->party,
                     1 + (claimant->more_descriptors + each - 1) / each};
    if (!check_room(admission, seat, error)) {
        hd_error_set_retry_ms(error, RETRY_MS);
        seat_free(seat);
        return false;
    }
    remove_unclaimed(admission, connection);
    count_seat(admission, seat, 1);
    connection->seat = seat;
    return true;
}

void hd_admission_release(HdAdmission *admission, HdConnection *connection) {
    if (connection->seat) {
        count_seat(admission, connection->seat, -1);
        g_clear_pointer(&connection->seat, seat_free);
        add_unclaimed(admission, connection);
    }
}

void hd_admission_remove(HdAdmission *admission, HdConnection *connection) {
    hd_admission_release(admission, connection);
    remove_unclaimed(admission, connection);
}

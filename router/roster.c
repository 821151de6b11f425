#include "router/roster.h"

enum {
    MAX_IDLE_LINKS = 32, /* to one worker */
    IDLE_S = 20,         /* it may stay twice as long, and a worker closes it after 60 s */
    SHUN_MS = 5000,      /* after a failure to connect */
};

typedef struct {
    char *url;
    bool is_lost;
    bool is_draining;
    int64_t shunned_until_us;
    GQueue idle; /* newest first */
} Member;

struct HdRoster {
    HdPostgres *postgres;
    HdTls *tls;
    GHashTable *members; /* by name */
    GHashTable *busy;    /* the links in use */
    HdLock reading;
    int64_t read_at_us; /* when the last reading began */
    GError *failure;    /* of that reading */
    bool is_stale;
};

static void member_free(void *data) {
    Member *member = data;
    g_queue_clear_full(&member->idle, (GDestroyNotify)hd_link_free);
    g_free(member->url);
    g_free(member);
}

static Member *find_live(const HdRoster *roster, const char *name) {
    Member *member = g_hash_table_lookup(roster->members, name);
    return member && !member->is_lost ? member : NULL;
}

static void adopt(HdRoster *roster, const json_t *rows) {
    g_autoptr(GHashTable) earlier = roster->members;
    roster->members = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, member_free);
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        const char *name = json_string_value(json_object_get(row, "name"));
        const char *url = json_string_value(json_object_get(row, "url"));
        const char *state = json_string_value(json_object_get(row, "state"));
        Member *member = g_new(Member, 1), *before = g_hash_table_lookup(earlier, name);
        *member =
            (Member){g_strdup(url), g_str_equal(state, "lost"), g_str_equal(state, "draining")};
        if (before && !member->is_lost && g_str_equal(before->url, url)) {
            member->shunned_until_us = before->shunned_until_us;
            member->idle = before->idle;
            g_queue_init(&before->idle);
        }
        g_hash_table_insert(roster->members, g_strdup(name), member);
    }
    g_autoptr(GList) busy = g_hash_table_get_keys(roster->busy);
    for (GList *item = busy; item; item = item->next) {
        if (!find_live(roster, ((HdLink *)item->data)->worker)) {
            hd_link_cut(item->data);
        }
    }
}

/* Those who wait together share one reading. */
HD_WAITS bool hd_roster_refresh(HdRoster *roster, GError **error) {
    int64_t asked_at_us = g_get_monotonic_time();
    g_autoptr(HdLock) held = hd_lock_acquire(&roster->reading);
    if (roster->read_at_us <= asked_at_us) {
        roster->read_at_us = g_get_monotonic_time();
        roster->is_stale = false;
        g_clear_error(&roster->failure);
        g_autoptr(json_t) rows =
            hd_postgres_query(roster->postgres, &roster->failure,
                              "SELECT name, url, state FROM workers WHERE url <> ''", "");
        if (rows) {
            adopt(roster, rows);
        }
    }
    if (roster->failure) {
        roster->is_stale = true;
        g_propagate_error(error, g_error_copy(roster->failure));
    }
    return !roster->failure;
}

static HD_WAITS void refresh(void *roster) {
    hd_roster_refresh(roster, NULL);
}

static void on_notified(const char *name, void *roster) {
    hd_task_start(refresh, roster);
}

static gboolean tidy(void *data) {
    HdRoster *roster = data;
    int64_t oldest_us = g_get_monotonic_time() - (int64_t)IDLE_S * G_USEC_PER_SEC;
    g_autoptr(GList) members = g_hash_table_get_values(roster->members);
    for (GList *item = members; item; item = item->next) {
        GQueue *idle = &((Member *)item->data)->idle;
        while (idle->tail && ((HdLink *)idle->tail->data)->idle_since_us < oldest_us) {
            hd_link_free(g_queue_pop_tail(idle));
        }
    }
    if (roster->is_stale) {
        hd_task_start(refresh, roster);
    }
    return G_SOURCE_CONTINUE;
}

HdRoster *hd_roster_new(HdFleet *fleet) {
    g_auto(HdCipherKey) key = hd_link_key(fleet);
    HdRoster *roster = g_new(HdRoster, 1);
    *roster = (HdRoster){fleet->postgres, hd_tls_new_shared(&key),
                         g_hash_table_new(g_str_hash, g_str_equal), g_hash_table_new(NULL, NULL)};
    hd_postgres_listen(fleet->postgres, "workers", on_notified, roster);
    g_timeout_add_seconds(IDLE_S, tidy, roster);
    return roster;
}

GStrv hd_roster_list(const HdRoster *roster) {
    g_autoptr(GList) names =
        g_list_sort(g_hash_table_get_keys(roster->members), (GCompareFunc)strcmp);
    g_autoptr(GStrvBuilder) live = g_strv_builder_new();
    for (GList *name = names; name; name = name->next) {
        if (find_live(roster, name->data)) {
            g_strv_builder_add(live, name->data);
        }
    }
    return g_strv_builder_end(live);
}

bool hd_roster_is_lost(const HdRoster *roster, const char *worker) {
    const Member *member = g_hash_table_lookup(roster->members, worker);
    return member && member->is_lost;
}

/* Rendezvous hashing: a worker that comes or goes takes or gives up only its own share of keys. */
static uint64_t weigh(const Member *member, const char *name, guint key_hash) {
    uint64_t mixed = ((uint64_t)g_str_hash(name) << 32 | key_hash) * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    uint64_t rank =
        1 + !member->is_draining + 2 * (member->shunned_until_us < g_get_monotonic_time());
    return rank << 32 | mixed >> 32;
}

static char *pick(const HdRoster *roster, const char *key, const char *const *excluded) {
    guint key_hash = g_str_hash(key);
    const char *name, *best = NULL;
    const Member *member;
    uint64_t best_weight = 0;
    GHashTableIter members;
    g_hash_table_iter_init(&members, roster->members);
    while (g_hash_table_iter_next(&members, (void **)&name, (void **)&member)) {
        uint64_t weight = weigh(member, name, key_hash);
        if (weight > best_weight && !member->is_lost && !g_strv_contains(excluded, name)) {
            best = name;
            best_weight = weight;
        }
    }
    return g_strdup(best);
}

HD_WAITS char *hd_roster_pick(HdRoster *roster, const char *key, const char *const *excluded,
                              GError **error) {
    char *name = pick(roster, key, excluded);
    if (!name && hd_roster_refresh(roster, error) && !(name = pick(roster, key, excluded))) {
        hd_link_set_unavailable(error, "no worker is ready");
    }
    return name;
}

static HdLink *take_idle(Member *member) {
    HdLink *link;
    while ((link = g_queue_pop_head(&member->idle)) && !hd_upstream_is_idle(link->upstream)) {
        hd_link_free(link);
    }
    return link;
}

static HD_WAITS HdLink *open_link(HdRoster *roster, const char *worker, GError **error) {
    g_autofree char *url = g_strdup(find_live(roster, worker)->url);
    HdLink *link = hd_link_open(roster->tls, worker, url, error);
    Member *member = find_live(roster, worker);
    if (member) {
        member->shunned_until_us = link ? 0 : hd_deadline_after_ms(SHUN_MS);
    } else if (link) {
        hd_link_cut(link);
    }
    return link;
}

HD_WAITS HdLink *hd_roster_connect(HdRoster *roster, const char *worker, HdRequest *request,
                                   GError **error) {
    if (!find_live(roster, worker) && !hd_roster_refresh(roster, error)) {
        return NULL;
    }
    Member *member = g_hash_table_lookup(roster->members, worker);
    if (!member) {
        hd_error_set(error, HD_ERROR_NOT_FOUND, "there is no worker %.80s", worker);
        return NULL;
    }
    if (member->is_lost) {
        hd_link_set_unavailable(error, "the worker %s is lost, and has not been replaced yet",
                                worker);
        return NULL;
    }
    HdLink *link = take_idle(member);
    if (link || (link = open_link(roster, worker, error))) {
        hd_upstream_reuse(link->upstream, request);
        g_hash_table_add(roster->busy, link);
    }
    return link;
}

void hd_roster_release(HdRoster *roster, HdLink *link) {
    g_hash_table_remove(roster->busy, link);
    Member *member = find_live(roster, link->worker);
    if (member && member->idle.length < MAX_IDLE_LINKS && hd_upstream_is_idle(link->upstream)) {
        link->idle_since_us = g_get_monotonic_time();
        g_queue_push_head(&member->idle, link);
    } else {
        hd_link_free(link);
    }
}

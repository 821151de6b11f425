#include "api/changes.h"

#include "common/tally.h"

enum {
    KEPT_CHANGES = 4096,
    MAX_WAITERS_FOR_IDENTITY = 100,
    /* Between two looks by one waiter, so that a busy service does not wake it for every change. */
    PACE_MS = 100,
};

/* The bits are in the order of the table in visible_kinds. */
typedef enum {
    DESKTOPS = 1 << 0,
    SNAPSHOTS = 1 << 1,
    RECORDINGS = 1 << 2,
    AUDIT = 1 << 3,
    IDENTITIES = 1 << 4,
    KEYS = 1 << 5,
    SECRETS = 1 << 6,
    NETWORK = 1 << 7,
    URLS = 1 << 8,
    IMAGES = 1 << 9,
    HOLDS = 1 << 10,
    JOBS = 1 << 11,
} Kind;

typedef struct {
    unsigned kinds;
    HdId owner_id;   /* empty if it is nobody's in particular */
    bool is_foreign; /* it came in a digest */
} Change;

struct HdChanges {
    HdIdentityStore *identities;
    HdId run_id;   /* in every cursor, to tell one of an earlier service */
    int64_t count; /* of changes so far */
    int64_t first; /* a cursor below this gives a reset */
    Change ring[KEPT_CHANGES];
    int64_t erased; /* `count` when an erasure last ended here */
    bool is_erasing;
    HdCondition grown;
    HdTally waiters; /* by identity */
};

typedef struct {
    const char *name;
    HdOperation operation; /* that an actor must be allowed, to be told of it */
} KindRule;

/* What an audit event changes. The first pattern that matches counts. */
static unsigned kinds_of_event(const char *event) {
    static const struct {
        const char *pattern;
        unsigned kinds;
    } rules[] = {
        {"*.list", 0},
        {"*.get", 0},
        {"*.read", 0},
        {"*.export", 0},
        {"act", RECORDINGS},
        {"input", RECORDINGS},
        {"connect", URLS},
        {"disconnect", URLS},
        {"desktop.*", DESKTOPS},
        {"snapshot.*", SNAPSHOTS | DESKTOPS},
        {"recording.*", RECORDINGS},
        {"identity.*", IDENTITIES | KEYS},
        {"operator.*", IDENTITIES | KEYS},
        {"quota.*", IDENTITIES},
        {"limits.*", IDENTITIES},
        {"key.*", KEYS | URLS},
        {"secret.*", SECRETS},
        {"network.*", NETWORK},
        {"url.*", URLS},
        {"image.*", IMAGES},
        {"hold.*", HOLDS},
        {"job.*", JOBS},
        {"run.*", JOBS},
        {"quarantine.*", DESKTOPS | SNAPSHOTS | IMAGES},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        if (g_pattern_match_simple(rules[i].pattern, event)) {
            return rules[i].kinds;
        }
    }
    return 0;
}

static void add(HdChanges *changes, Change change) {
    changes->ring[changes->count++ % KEPT_CHANGES] = change;
    changes->first = MAX(changes->first, changes->count - KEPT_CHANGES);
    hd_condition_notify(&changes->grown);
}

void hd_changes_add_job(HdChanges *changes, HdId owner_id) {
    add(changes, (Change){JOBS, owner_id});
}

static void on_entry(const HdAuditEntry *entry, HdId identity_id, void *data) {
    HdChanges *changes = data;
    /* A guest's refused connection is news of the network; a caller's refusal changes nothing. */
    bool has_run = entry->outcome != HD_AUDIT_STARTED &&
                   (entry->outcome != HD_AUDIT_REFUSED || !(entry->actor || entry->by_stranger));
    add(changes, (Change){AUDIT | (has_run ? kinds_of_event(entry->event) : 0), identity_id});

    /* An erasure reaches into other identities and into old entries, so its end is a reset. A dry
     * run has no ".erased" entry. */
    if (g_str_has_suffix(entry->event, ".erased")) {
        changes->is_erasing = true;
    } else if (has_run && changes->is_erasing && g_str_has_suffix(entry->event, ".erase")) {
        changes->is_erasing = false;
        changes->first = changes->erased = changes->count;
    }
}

static void on_session_event(HdSession *session, const json_t *event, void *changes) {
    if (g_strv_contains(
            HD_STRINGS("created", "closed", "state", "restored", "resized", "control", "help"),
            json_string_value(json_object_get(event, "event")))) {
        add(changes, (Change){DESKTOPS | RECORDINGS,
                              hd_id_from(hd_desktop_owner_id(hd_session_desktop(session)))});
    }
}

HdChanges *hd_changes_new(HdHub *hub) {
    HdChanges *changes = g_new0(HdChanges, 1);
    changes->identities = hd_hub_options(hub)->identities;
    changes->run_id = hd_id_new("run");
    hd_audit_listen(hd_hub_options(hub)->audit, on_entry, changes);
    hd_hub_tap(hub, on_session_event, changes);
    return changes;
}

/* Of `kinds`, those that the actor may see of this owner. Their names are added to `names`. */
static unsigned visible_kinds(const HdActor *actor, unsigned kinds, const char *owner_id,
                              json_t *names) {
    const KindRule rules[] = {
        {"desktops", HD_OPERATION("desktop.list", VIEW, ANYONE)},
        {"snapshots", HD_OPERATION("snapshot.list", VIEW, ANYONE)},
        {"recordings", HD_OPERATION("recording.read", RECORDINGS, ANYONE)},
        {"audit", HD_OPERATION("audit.read", AUDIT, ANYONE)},
        {"identities", HD_OPERATION("identity.list", VIEW, ANYONE)},
        {"keys", HD_OPERATION("key.list", NOTHING, SELF)},
        {"secrets", HD_OPERATION("secret.list", SECRETS, SELF)},
        {"network", HD_OPERATION("network.get", VIEW, ANYONE)},
        {"urls", HD_OPERATION("url.list", VIEW, ANYONE)},
        {"images", HD_OPERATION("image.list", NOTHING, ANYONE)},
        {"holds", HD_OPERATION("hold.list", NOTHING, ADMIN)},
        {"jobs", HD_OPERATION("job.list", VIEW, ANYONE)},
    };
    unsigned visible = 0;
    for (unsigned i = 0; i < G_N_ELEMENTS(rules); i++) {
        if ((kinds >> i & 1) &&
            hd_authorize(actor, rules[i].operation, (HdTarget){owner_id}, NULL)) {
            visible |= 1U << i;
            json_array_append_new(names, json_string(rules[i].name));
        }
    }
    return visible;
}

/* How many changes the cursor's holder knows of, or -1. */
static int64_t position_of(const HdChanges *changes, const char *cursor) {
    int64_t position = -1;
    if (cursor && g_str_has_prefix(cursor, changes->run_id.text)) {
        g_ascii_string_to_signed(cursor + strlen(changes->run_id.text), 10, 0, changes->count,
                                 &position, NULL);
    }
    return position;
}

/* What is nobody's is authorised as a stranger's, with the empty id. */
static void collect(const HdChanges *changes, const HdActor *actor, int64_t position,
                    json_t *names) {
    unsigned found = 0;
    for (; position < changes->count; position++) {
        const Change *change = &changes->ring[position % KEPT_CHANGES];
        found |= visible_kinds(actor, change->kinds & ~found, change->owner_id.text, names);
    }
}

static HD_WAITS json_t *await_news(HdChanges *changes, const HdActor *actor, int64_t position,
                                   int64_t deadline_us, GError **error) {
    g_autoptr(json_t) names = json_array();
    while (hd_actor_check(changes->identities, actor, hd_clock_now_ms(), error)) {
        bool is_reset = position < changes->first;
        if (is_reset) {
            visible_kinds(actor, ~0U, NULL, names);
        } else {
            collect(changes, actor, position, names);
        }
        position = changes->count;
        if (is_reset || json_array_size(names) > 0 || g_get_monotonic_time() >= deadline_us) {
            return json_pack("{s:O, s:b, s:o}", "changed", names, "reset", is_reset, "next",
                             json_sprintf("%s%lld", changes->run_id.text, (json_int_t)position));
        }
        if (hd_condition_wait(&changes->grown, deadline_us)) {
            hd_task_sleep_ms(PACE_MS);
        }
    }
    return NULL;
}

HD_WAITS json_t *hd_changes_await(HdChanges *changes, const HdActor *actor, const char *cursor,
                                  int64_t wait_ms, GError **error) {
    const char *waiter = actor->identity.id.text;
    if (wait_ms > 0 && hd_tally_get(&changes->waiters, waiter) >= MAX_WAITERS_FOR_IDENTITY) {
        hd_error_set(error, HD_ERROR_TOO_MANY_REQUESTS,
                     "%s has %d requests waiting for changes already", actor->identity.name,
                     MAX_WAITERS_FOR_IDENTITY);
        return NULL;
    }
    hd_tally_add(&changes->waiters, waiter, 1);
    json_t *reply = await_news(changes, actor, position_of(changes, cursor),
                               hd_deadline_after_ms(wait_ms), error);
    hd_tally_add(&changes->waiters, waiter, -1);
    return reply;
}

/* A digest has the kinds of each owner by its id, or is null for a reset. */
HD_WAITS json_t *hd_changes_await_digest(HdChanges *changes, int64_t *position, size_t max_owners) {
    g_autoptr(json_t) digest = json_object();
    while (json_object_size(digest) == 0) {
        while (*position == changes->count) {
            hd_condition_wait(&changes->grown, HD_NO_DEADLINE);
        }
        if (*position < MAX(changes->erased, changes->count - KEPT_CHANGES)) {
            *position = changes->count;
            return json_null();
        }
        for (; *position < changes->count && json_object_size(digest) < max_owners; ++*position) {
            const Change *change = &changes->ring[*position % KEPT_CHANGES];
            const char *owner = change->owner_id.text;
            if (!change->is_foreign) {
                json_int_t earlier = json_integer_value(json_object_get(digest, owner));
                json_object_set_new(digest, owner, json_integer(earlier | change->kinds));
            }
        }
    }
    return g_steal_pointer(&digest);
}

void hd_changes_add_digest(HdChanges *changes, json_t *digest) {
    if (!json_is_object(digest)) {
        add(changes, (Change){.is_foreign = true});
        changes->first = changes->count;
    }
    const char *owner;
    const json_t *kinds;
    json_object_foreach (digest, owner, kinds) {
        add(changes, (Change){(unsigned)json_integer_value(kinds), hd_id_from(owner), true});
    }
}

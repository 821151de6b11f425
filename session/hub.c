#include "session/private.h"

#include "session/audit.h"
#include "session/idempotency.h"

enum {
    CHECK_EVERY_MS = 5000,
    CLOSE_TIMEOUT_MS = 2000,
};

static void session_release(void *session) {
    hd_session_unref(session);
}

const HdHubOptions *hd_hub_options(const HdHub *hub) {
    return &hub->options;
}

HdShares *hd_hub_shares(HdHub *hub) {
    return &hub->shares;
}

HdSession *hd_hub_session(HdHub *hub, HdDesktop *desktop) {
    g_assert(!hd_desktop_is_deleted(desktop));
    HdSession *session = g_hash_table_lookup(hub->sessions, hd_desktop_id(desktop));
    if (!session) {
        session = hd_session_new(hub, desktop);
        g_hash_table_insert(hub->sessions, (char *)hd_desktop_id(desktop), session);
    }
    return session;
}

static void cancel_turns(HdSession *session, const GError *reason) {
    for (GList *link = session->turns.head; link; link = link->next) {
        hd_cancel(&((HdTurn *)link->data)->cancel, reason);
    }
}

/* Clients of a desktop that has moved connect again, and retry what had no reply. */
static void close_session(HdSession *session, bool has_moved) {
    g_autoptr(GError) reason =
        has_moved ? g_error_new(HD_ERROR, HD_ERROR_UNAVAILABLE, HD_MOVING_MESSAGE)
                  : g_error_new(HD_ERROR, HD_ERROR_NOT_FOUND, "the desktop was deleted");
    g_autoptr(json_t) event = json_pack("{s:s}", "event", "closed");
    hd_session_tap(session, event);
    cancel_turns(session, reason);
    while (session->clients->len > 0) {
        hd_client_end(session->clients->pdata[0], has_moved ? HD_CLOSE_MOVED : HD_CLOSE_DELETED,
                      reason);
    }
    if (!has_moved) {
        hd_idempotency_forget(session->hub, hd_desktop_id(session->desktop));
    }
    hd_ocr_reader_forget(session->hub->text_reader, hd_desktop_id(session->desktop));
    g_hash_table_remove(session->hub->sessions, hd_desktop_id(session->desktop));
}

static void on_desktop_event(HdDesktop *desktop, HdDesktopEvent kind, void *data) {
    HdHub *hub = data;
    const HdDesktopRecord *record = hd_desktop_record(desktop);
    HdSession *session = hd_desktop_is_deleted(desktop)
                             ? g_hash_table_lookup(hub->sessions, record->id.text)
                             : hd_hub_session(hub, desktop);
    if (kind == HD_DESKTOP_CREATED || kind == HD_DESKTOP_ARRIVED) {
        g_autoptr(json_t) event = json_pack("{s:s}", "event", "created");
        hd_session_tap(session, event);
    } else if (kind == HD_DESKTOP_STATE_CHANGED) {
        hd_session_emit(session,
                        json_pack("{s:s, s:s, s:o, s:o}", "event", "state", "state",
                                  hd_desktop_state_name(hd_status_state(&record->status)), "cause",
                                  hd_json_text_or_null(hd_cause_name(record->status.cause)),
                                  "reason",
                                  hd_json_text_or_null(hd_status_reason(&record->status))),
                        NULL);
        hd_session_enforce_limits(session);
    } else if (kind == HD_DESKTOP_RESTORED) {
        session->unsettled_since_us = 0;
        hd_session_emit(session,
                        json_pack("{s:s, s:o}", "event", "restored", "snapshot",
                                  hd_json_text_or_null(record->snapshot_id.text)),
                        NULL);
    } else if (session) {
        close_session(session, kind == HD_DESKTOP_DEPARTED);
    }
}

static void check_actors(void *id, void *value, void *data) {
    HdSession *session = value;
    HdIdentityStore *identities = session->hub->options.identities;
    int64_t now_ms = hd_clock_now_ms();
    hd_session_enforce_limits(session);
    for (GList *link = session->turns.head; link; link = link->next) {
        HdTurn *turn = link->data;
        g_autoptr(GError) reason = NULL;
        if (*turn->actor.key_id.text &&
            !hd_actor_check(identities, &turn->actor, now_ms, &reason)) {
            hd_cancel(&turn->cancel, reason);
        }
    }
    for (guint i = session->clients->len; i-- > 0;) {
        HdClient *client = session->clients->pdata[i];
        g_autoptr(GError) reason = NULL;
        if (!hd_actor_check(identities, &client->actor, now_ms, &reason)) {
            hd_client_end(client, HD_CLOSE_REVOKED, reason);
        }
    }
}

void hd_hub_check_actors(HdHub *hub) {
    g_hash_table_foreach(hub->sessions, check_actors, NULL);
}

static void find_earliest_retry(void *id, void *session, void *data) {
    int64_t *earliest_ms = data;
    for (GList *link = ((HdSession *)session)->turns.head; link; link = link->next) {
        const HdTurn *turn = link->data;
        *earliest_ms = turn->asked_ms ? MIN(*earliest_ms, turn->asked_ms) : *earliest_ms;
    }
}

/* A retry is judged by when it came, however long it then waits in a queue. */
static void expire_outcomes(HdHub *hub) {
    int64_t earliest_ms = hd_clock_now_ms();
    g_hash_table_foreach(hub->sessions, find_earliest_retry, &earliest_ms);
    hd_idempotency_expire(hub, earliest_ms);
}

/* A key's expiry announces itself to nobody. */
static gboolean on_tick(void *data) {
    hd_hub_check_actors(data);
    expire_outcomes(data);
    return G_SOURCE_CONTINUE;
}

HdHub *hd_hub_new(const HdHubOptions *options, GError **error) {
    if (!hd_idempotency_migrate(options->database, error)) {
        return NULL;
    }
    HdHub *hub = g_new(HdHub, 1);
    *hub = (HdHub){*options, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, session_release),
                   g_array_new(FALSE, FALSE, sizeof(HdTap))};
    hub->help_webhook = options->help_webhook ? hd_webhook_new(options->help_webhook) : NULL;
    hub->text_reader = hd_ocr_reader_new();
    hd_hub_tap(hub, hd_session_audit_event, NULL);
    hub->metrics = hd_hub_metrics_new();
    hd_provisioner_listen(options->provisioner, on_desktop_event, hub);
    g_timeout_add(CHECK_EVERY_MS, on_tick, hub);
    return hub;
}

void hd_hub_tap(HdHub *hub, HdHubTap tap, void *data) {
    g_array_append_vals(hub->taps, &(HdTap){tap, data}, 1);
}

static gboolean is_busy(void *id, void *session, void *data) {
    return ((HdSession *)session)->turns.length > 0;
}

static void wind_down(void *id, void *session, void *reason) {
    cancel_turns(session, reason);
    hd_session_release_soon(session, NULL);
}

HD_WAITS void hd_hub_close(HdHub *hub) {
    g_autoptr(GError) reason = g_error_new(HD_ERROR, HD_ERROR_CANCELLED, "the service is stopping");
    g_hash_table_foreach(hub->sessions, wind_down, reason);
    int64_t deadline_us = hd_deadline_after_ms(CLOSE_TIMEOUT_MS);
    do {
        hd_task_sleep_ms(5);
    } while (g_hash_table_find(hub->sessions, is_busy, NULL) &&
             g_get_monotonic_time() < deadline_us);
}

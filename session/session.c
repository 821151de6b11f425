#include "session/elements.h"
#include "session/watch.h"

static void on_screen_event(HdScreenEvent kind, HdRect box, void *data) {
    HdSession *session = data;
    if (kind == HD_SCREEN_RESIZED) {
        hd_session_emit(session,
                        json_pack("{s:s, s:{s:i, s:i}}", "event", "resized", "screen", "width",
                                  box.width, "height", box.height),
                        NULL);
    } else if (kind == HD_SCREEN_POWER) {
        hd_watch_forget_frames(session->watch);
        hd_session_emit(session,
                        json_pack("{s:s, s:b}", "event", "display", "on",
                                  hd_screen_is_on(hd_desktop_screen(session->desktop))),
                        NULL);
    }
}

HdSession *hd_session_new(HdHub *hub, HdDesktop *desktop) {
    HdSession *session = g_rc_box_new0(HdSession);
    session->hub = hub;
    session->desktop = hd_desktop_ref(desktop);
    session->stream = hd_stream_new(hd_desktop_screen(desktop));
    session->watch = hd_watch_new();
    session->elements = hd_element_access_new();
    session->clients = g_ptr_array_new();
    session->press_leases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    hd_screen_listen(hd_desktop_screen(desktop), on_screen_event, session);
    return session;
}

static void session_clear(void *data) {
    HdSession *session = data;
    hd_screen_unlisten(hd_desktop_screen(session->desktop), on_screen_event, session);
    hd_stream_free(session->stream);
    hd_watch_free(session->watch);
    hd_element_access_free(session->elements);
    hd_picture_cache_clear(&session->picture_cache);
    g_ptr_array_unref(session->clients);
    g_hash_table_unref(session->press_leases);
    hd_desktop_unref(session->desktop);
}

HdSession *hd_session_ref(HdSession *session) {
    return g_rc_box_acquire(session);
}

void hd_session_unref(HdSession *session) {
    g_rc_box_release_full(session, session_clear);
}

bool hd_session_is_busy(const HdSession *session) {
    return hd_lock_demand(&session->queue) > 0;
}

HdShares *hd_session_shares(const HdSession *session) {
    return hd_hub_shares(session->hub);
}

HdDesktop *hd_session_desktop(const HdSession *session) {
    return session->desktop;
}

json_t *hd_session_describe(const HdSession *session) {
    json_t *json = hd_desktop_to_json(session->desktop);
    json_object_set_new(json, "control", hd_session_control_to_json(session));
    json_object_set_new(json, "help", hd_help_list(session));
    return json;
}

bool hd_session_authorize(HdSession *session, const HdActor *actor, HdOperation operation,
                          GError **error) {
    const HdDesktopRecord *record = hd_desktop_record(session->desktop);
    return hd_authorize(actor, operation, (HdTarget){record->identity_id.text, record->id.text},
                        error);
}

/* `own` is what the actor's party has of the `count`. */
static bool check_vnc_room(const HdActor *actor, const char *whose, int64_t limit, int64_t count,
                           int64_t own, GError **error) {
    HdRank rank = hd_actor_rank(actor);
    limit = actor->scope == HD_SCOPE_VIEW ? limit / 4 * 3 : limit;
    return count < limit || (rank != HD_RANK_AGENT && hd_reserve_admits(limit, count, rank, own)) ||
           hd_fail(error, HD_ERROR_TOO_MANY_REQUESTS,
                   "the %s has %" G_GINT64_FORMAT
                   " VNC viewers already: close one, or open the `watch_url`",
                   whose, count);
}

static void count_vnc_viewer(HdSession *session, const HdActor *actor, int change) {
    HdParty party = hd_actor_party(actor);
    session->vnc_viewers += change;
    hd_tally_add(&session->hub->vnc_parties, party.name, change);
    hd_tally_add(&session->hub->vnc_identities, actor->identity.id.text, change);
}

bool hd_session_add_vnc_viewer(HdSession *session, const HdActor *actor, GError **error) {
    const HdHub *hub = session->hub;
    HdParty party = hd_actor_party(actor);
    int64_t own = hd_tally_get(&hub->vnc_parties, party.name);
    if (!check_vnc_room(actor, "desktop", HD_SESSION_MAX_VNC_VIEWERS, session->vnc_viewers, own,
                        error) ||
        !check_vnc_room(actor, "identity", HD_IDENTITY_MAX_VNC_VIEWERS,
                        hd_tally_get(&hub->vnc_identities, actor->identity.id.text), own, error) ||
        !check_vnc_room(actor, "service", HD_HUB_MAX_VNC_VIEWERS, hub->vnc_parties.total, own,
                        error)) {
        return false;
    }
    count_vnc_viewer(session, actor, 1);
    return true;
}

void hd_session_remove_vnc_viewer(HdSession *session, const HdActor *actor) {
    count_vnc_viewer(session, actor, -1);
}

void hd_session_tap(HdSession *session, const json_t *event) {
    const GArray *taps = session->hub->taps;
    for (guint i = 0; i < taps->len; i++) {
        const HdTap *tap = &g_array_index(taps, HdTap, i);
        tap->func(session, event, tap->data);
    }
}

void hd_session_emit(HdSession *session, json_t *event, const HdClient *except) {
    g_autoptr(json_t) owned = event;
    if (hd_desktop_is_deleted(session->desktop)) {
        return;
    }
    hd_session_tap(session, event);
    for (guint i = 0; i < session->clients->len; i++) {
        const HdClient *client = session->clients->pdata[i];
        if (client != except) {
            client->callbacks.event(event, client->data);
        }
    }
}

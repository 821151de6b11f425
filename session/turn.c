/* The queue, and letting go of keys in it. */
#include "session/private.h"

#include "desktop/input/devices.h"

enum {
    /* How long a request that was told to end may wait for a guest that is perhaps stuck. */
    PATIENCE_MS = 500,
    PRESS_LEASE_MS = 30000,
};

static HdLoad *load_of(HdSession *session, const HdActor *actor) {
    return hd_session_is_controller(session, actor) ? &session->controller_load
                                                    : &session->loads[hd_actor_rank(actor)];
}

static HdTurn *turn_new(HdSession *session, HdClient *client, const HdActor *actor, size_t bytes) {
    HdTurn *turn = g_new(HdTurn, 1);
    *turn = (HdTurn){
        hd_session_ref(session), client ? hd_client_ref(client) : NULL, *actor, {turn}, bytes,
        load_of(session, actor)};
    g_queue_push_tail_link(&session->turns, &turn->link);
    turn->load->turns++;
    turn->load->bytes += bytes;
    return turn;
}

HdTurn *hd_turn_new(HdSession *session, HdClient *client, const HdActor *actor, size_t bytes,
                    GError **error) {
    if (!hd_actor_check(session->hub->options.identities, actor, hd_clock_now_ms(), error)) {
        return NULL;
    }
    /* Those who only watch get half, so that they cannot shut the agent out. */
    size_t share = actor->permissions & HD_PERMISSION_ACT ? 1 : 2;
    const HdLoad *load = load_of(session, actor);
    if (load->turns >= HD_QUEUE_MAX_TURNS / share ||
        load->bytes + bytes > HD_QUEUE_MAX_BYTES / share) {
        hd_error_set(error, HD_ERROR_TOO_MANY_REQUESTS,
                     "the desktop's queue is full (%d requests or %zu MiB): wait for some replies",
                     HD_QUEUE_MAX_TURNS, HD_QUEUE_MAX_BYTES >> 20);
        return NULL;
    }
    return turn_new(session, client, actor, bytes);
}

HD_WAITS bool hd_turn_enter(HdTurn *turn, HdLock *lock, GError **error) {
    turn->lock = lock;
    if (lock) {
        hd_lock_acquire(lock);
    }
    turn->has_lock = true;
    return hd_cancel_check(&turn->cancel, error);
}

static void leave(HdTurn *turn) {
    if (turn->has_lock && turn->lock) {
        hd_lock_release(turn->lock);
    }
    turn->has_lock = false;
}

HD_WAITS bool hd_turn_yield_until(HdTurn *turn, bool (*is_over)(void *data), void *data,
                                  int64_t deadline_us, GError **error) {
    leave(turn);
    while (!is_over(data) && g_get_monotonic_time() < deadline_us &&
           hd_cancel_wait(&turn->cancel, &turn->session->changed, deadline_us, NULL)) {
    }
    return hd_turn_enter(turn, turn->lock, error);
}

HD_WAITS void hd_turn_leave_queue(HdTurn *turn) {
    leave(turn);
    turn->is_input = false;
    hd_turn_enter(turn, NULL, NULL);
}

void hd_turn_free(HdTurn *turn) {
    HdSession *session = turn->session;
    const HdClient *client = turn->client;
    /* One that stood aside has gone on after its client's keys were released. */
    if (client && !client->is_connected &&
        hd_performer_holds(hd_desktop_performer(session->desktop), client->input_source)) {
        hd_session_release_soon(session, client->input_source);
    }
    leave(turn);
    g_queue_unlink(&session->turns, &turn->link);
    turn->load->turns--;
    turn->load->bytes -= turn->bytes;
    hd_condition_notify(&session->changed);
    hd_cancel_clear(&turn->cancel);
    json_decref(turn->id);
    json_decref(turn->progress);
    g_clear_pointer(&turn->client, hd_client_unref);
    hd_session_unref(session);
    g_free(turn);
}

static bool is_ending_input(const HdSession *session) {
    for (GList *link = session->turns.head; link; link = link->next) {
        const HdTurn *turn = link->data;
        if (turn->is_input && turn->has_lock && turn->cancel.reason) {
            return true;
        }
    }
    return false;
}

static HD_WAITS void lose_patience(void *data) {
    g_autoptr(HdSession) session = data;
    HdDesktop *desktop = session->desktop;
    for (hd_task_sleep_ms(PATIENCE_MS); is_ending_input(session); hd_task_sleep_ms(PATIENCE_MS)) {
        hd_desktop_interrupt(desktop);
    }
}

static void end_input(HdSession *session, const char *interruption) {
    g_autoptr(GError) reason = g_error_new_literal(HD_ERROR, HD_ERROR_CANCELLED, interruption);
    for (GList *link = session->turns.head; link; link = link->next) {
        HdTurn *turn = link->data;
        if (turn->is_input) {
            hd_cancel(&turn->cancel, reason);
        }
    }
    if (is_ending_input(session)) {
        hd_task_start(lose_patience, hd_session_ref(session));
    }
}

HD_WAITS HdTurn *hd_session_take_turn(HdSession *session, const HdActor *actor,
                                      const char *interruption, GError **error) {
    if (!hd_session_permit(session, actor, error)) {
        return NULL;
    }
    if (interruption) {
        end_input(session, interruption);
    }
    /* An interruption is how a full queue is cleared, so it is never refused for that. */
    g_autoptr(HdTurn) turn = interruption ? turn_new(session, NULL, actor, 0)
                                          : hd_turn_new(session, NULL, actor, 0, error);
    return turn && hd_turn_enter(turn, &session->queue, error) &&
                   hd_session_permit(session, actor, error)
               ? g_steal_pointer(&turn)
               : NULL;
}

HD_WAITS HdTurn *hd_session_take_last_turn(HdSession *session, int64_t patience_ms,
                                           const char *interruption) {
    HdTurn *turn = turn_new(session, NULL, &(HdActor){.scope = HD_SCOPE_NONE}, 0);
    int64_t deadline_us = hd_deadline_after_ms(patience_ms);
    while (hd_lock_demand(&session->queue) > 0 &&
           hd_condition_wait(&session->changed, deadline_us)) {
    }
    if (hd_lock_demand(&session->queue) > 0) {
        end_input(session, interruption);
    }
    hd_turn_enter(turn, &session->queue, NULL);
    return turn;
}

/* A desktop that is not running is not woken, and lets go of everything when it next runs. */
HD_WAITS void hd_session_release_keys(HdSession *session, const char *source) {
    HdDesktop *desktop = session->desktop;
    g_auto(HdUse) use = {0};
    HdDevices devices;
    if (hd_performer_holds(hd_desktop_performer(desktop), source) &&
        hd_desktop_state(desktop) == HD_DESKTOP_RUNNING && hd_desktop_use(desktop, &use, NULL)) {
        hd_performer_release(hd_desktop_performer(desktop),
                             hd_devices_init(&devices, use.machine, NULL), source, NULL);
    }
}

typedef struct {
    HdTurn *turn;
    char *source;
} Release;

static HD_WAITS void release(void *data) {
    g_autofree Release *request = data;
    g_autofree char *source = request->source;
    g_autoptr(HdTurn) turn = request->turn;
    hd_turn_enter(turn, &turn->session->queue, NULL);
    hd_session_release_keys(turn->session, source);
}

void hd_session_release_soon(HdSession *session, const char *source) {
    Release request = {turn_new(session, NULL, &(HdActor){.scope = HD_SCOPE_NONE}, 0),
                       g_strdup(source)};
    /* It takes no notice of being cancelled, but a restore need not wait for it. */
    request.turn->is_input = true;
    hd_task_start(release, g_memdup2(&request, sizeof request));
}

typedef struct {
    HdSession *session;
    HdId key_id;
} PressLease;

static HD_WAITS void release_when_due(void *data) {
    g_autofree PressLease *lease = data;
    g_autoptr(HdSession) session = lease->session;
    const int64_t *deadline_us = g_hash_table_lookup(session->press_leases, lease->key_id.text);
    while (g_get_monotonic_time() < *deadline_us) {
        hd_task_sleep_ms((*deadline_us - g_get_monotonic_time()) / 1000 + 1);
    }
    g_hash_table_remove(session->press_leases, lease->key_id.text);
    hd_session_release_soon(session, lease->key_id.text);
}

void hd_session_renew_press_lease(HdSession *session, const char *key_id) {
    int64_t *deadline_us = g_hash_table_lookup(session->press_leases, key_id);
    if (!deadline_us && hd_performer_holds(hd_desktop_performer(session->desktop), key_id)) {
        deadline_us = g_new(int64_t, 1);
        g_hash_table_insert(session->press_leases, g_strdup(key_id), deadline_us);
        PressLease lease = {hd_session_ref(session), hd_id_from(key_id)};
        hd_task_start(release_when_due, g_memdup2(&lease, sizeof lease));
    }
    if (deadline_us) {
        *deadline_us = hd_deadline_after_ms(PRESS_LEASE_MS);
    }
}

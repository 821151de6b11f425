/* What the files of this folder share. */
#pragma once

#include "common/tally.h"
#include "identity/party.h"
#include "ocr/reader.h"
#include "session/client.h"
#include "session/hub.h"
#include "session/limits.h"
#include "session/metrics.h"
#include "session/webhook.h"

typedef struct {
    HdHubTap func;
    void *data;
} HdTap;

/* The turns of one rank, or of whoever has control. Each has the queue's limits to itself. */
typedef struct {
    unsigned turns;
    size_t bytes;
} HdLoad;

struct HdHub {
    HdHubOptions options;
    GHashTable *sessions;  /* by desktop id */
    GArray *taps;          /* of HdTap */
    GQueue outcomes;       /* idempotency.c */
    HdTally outcome_bytes; /* by identity */
    GList *locked_keys;    /* of HdIdempotency */
    HdCondition key_unlocked;
    uint64_t clients_made;
    HdShares shares;
    HdMetrics *metrics;
    HdTally vnc_identities;
    HdTally vnc_parties;
    HdOcrReader *text_reader;
    HdWebhook *help_webhook; /* may be NULL */
};

struct HdSession {
    HdHub *hub;
    HdDesktop *desktop;
    HdStream *stream;
    HdPictureCache picture_cache;
    HdLock looking[2]; /* for pictures taken outside the queue: by watchers, and by others */
    HdLock asking;     /* for questions to the guest from outside the queue */
    GPtrArray *clients;
    HdTally client_parties;

    HdLock queue;
    GQueue turns; /* all that exist, in the queue or not */
    HdLoad loads[HD_RANK_ADMIN + 1];
    HdLoad controller_load;
    HdCondition changed; /* a turn ended, control changed, or help came */
    uint64_t actions_run;
    int64_t unsettled_since_us; /* of the last input, until a picture has waited for its effect */
    struct HdWatch *watch;      /* watch.c */
    struct HdElementAccess *elements; /* elements.c */
    GHashTable *press_leases;         /* by key id: the deadline of what it holds down */

    HdClient *controller;
    HdClient *lost_controller; /* a reference to the last that left, until control is settled */
    bool is_private;
    bool is_exclusive; /* the controller's URL gives its other connections no share */
    uint64_t
        control_generation; /* counts takes and releases: after a wait, only the last is obeyed */
    int64_t control_since_ms;
    int vnc_viewers;
    GQueue help; /* help.c */
};

struct HdClient {
    HdSession *session;
    HdActor actor;
    HdParty party;         /* that it is counted in, whatever name it gives later */
    char input_source[32]; /* its name for the performer */
    HdClientCallbacks callbacks;
    void *data;
    bool is_connected;
    HdViewer *viewer;
    HdLock own_queue; /* orders its requests that only look */
    GArray *raw;      /* of HdRawEvent: those that the last turn it queued will send; or NULL */
    HdTurn *raw_turn; /* that turn, while `raw` is set */
    bool has_clicked; /* since its last key */
    unsigned audited_buttons;
    unsigned buttons;         /* as of its last raw event */
    size_t raw_count;         /* in all its turns */
    HdPoint pressed_at;       /* last, while elements were recorded */
    int64_t repeats_until_us; /* until when a press there belongs to the same click */
};

struct HdTurn {
    HdSession *session;
    HdClient *client; /* may be NULL */
    HdActor actor;
    GList link;
    size_t bytes;
    HdLoad *load;
    HdLock *lock; /* that it waits for or holds; may be NULL */
    bool has_lock;
    bool is_input;               /* and so ended by a restore or a take-over */
    bool awaits_human;           /* which a take-over does not end */
    json_t *id;                  /* a request's; may be NULL */
    const char *idempotency_key; /* while its request runs; may be NULL */
    int64_t asked_ms;            /* of a request with such a key, until that is looked up; or 0 */
    json_t *progress;            /* filled in as it ends, for whoever cancelled it; may be NULL */
    HdCancel cancel;
};

/* session.c */
HdSession *hd_session_new(HdHub *hub, HdDesktop *desktop);

/* Takes `event`, and sends it to the taps and to every client but `except`, which may be NULL. */
void hd_session_emit(HdSession *session, json_t *event, const HdClient *except);

/* The same, to the taps alone. */
void hd_session_tap(HdSession *session, const json_t *event);

/* turn.c. A new turn is counted against the limits, and is in no queue yet. */
HdTurn *hd_turn_new(HdSession *session, HdClient *client, const HdActor *actor, size_t bytes,
                    GError **error);

/* Waits for `lock`. Fails if the turn was cancelled or its actor revoked meanwhile. */
HD_WAITS bool hd_turn_enter(HdTurn *turn, HdLock *lock, GError **error);

/* Lets others have the queue while `is_over` is false. Times out with no error. */
HD_WAITS bool hd_turn_yield_until(HdTurn *turn, bool (*is_over)(void *data), void *data,
                                  int64_t deadline_us, GError **error);

/* The turn goes on outside the queue, where it can only look. */
HD_WAITS void hd_turn_leave_queue(HdTurn *turn);

/* These let go of all that `source` holds, or everyone for NULL. Call the first with the queue; the
 * second takes a turn of its own. */
HD_WAITS void hd_session_release_keys(HdSession *session, const char *source);
void hd_session_release_soon(HdSession *session, const char *source);

/* A caller without a socket holds keys for 30 s from its last request. */
void hd_session_renew_press_lease(HdSession *session, const char *key_id);

/* control.c */
bool hd_session_is_controller(const HdSession *session, const HdActor *actor);
bool hd_session_may_act(HdSession *session, const HdActor *actor, GError **error);
json_t *hd_session_control_to_json(const HdSession *session);
void hd_session_drop_control(HdSession *session);

/* client.c */
void hd_client_end(HdClient *client, HdCloseCode code, const GError *reason);

/* help.c. The first gives the action's result. */
HD_WAITS json_t *hd_help_ask(HdTurn *turn, const char *message, int64_t timeout_ms, GError **error);
bool hd_help_check_answers(const HdSession *session, const json_t *answers, GError **error);
void hd_help_hand_back(HdSession *session, const HdActor *person, const json_t *answers);
json_t *hd_help_list(const HdSession *session);

/* A client: one open connection to a session, whatever its protocol. It holds keys, may have
 * control, and gets events. Loop thread only. */
#pragma once

#include "input/action.h"
#include "session/session.h"
#include "streaming/stream.h"

#define HD_SESSION_MAX_CLIENTS 1000
#define HD_CLIENT_MAX_RAW_EVENTS 4096

/* Why the service ends a connection. They are WebSocket close codes. */
typedef enum {
    HD_CLOSE_TRY_AGAIN = 1013,
    HD_CLOSE_REVOKED = 4403,
    HD_CLOSE_DELETED = 4404,
    HD_CLOSE_MOVED = 4503,
} HdCloseCode;

/* Neither may wait, nor free the client. */
typedef struct {
    void (*event)(const json_t *event, void *data);
    /* The connection is to be closed. Nothing more is accepted from it, or sent. */
    void (*end)(HdCloseCode code, const char *reason, void *data);
} HdClientCallbacks;

/* If it `resumes` a suspended desktop, it does so in the background. The actor has passed
 * HD_OPERATION_CONNECT. */
HdClient *hd_client_new(HdSession *session, const HdActor *actor, bool resumes,
                        HdClientCallbacks callbacks, void *data, GError **error);

/* Who it acts as: the actor that it was made with, on this connection and by its present name. */
const HdActor *hd_client_actor(const HdClient *client);

/* Names the person on an `assist` URL that names nobody but its signer. */
bool hd_client_set_holder(HdClient *client, const char *holder, GError **error);

/* Its requests still finish; then its keys are released and it gives up control. No callback
 * follows. Drops the reference that hd_client_new gave. */
void hd_client_disconnect(HdClient *client);

/* A reference keeps the memory, not the connection. */
HdClient *hd_client_ref(HdClient *client);
void hd_client_unref(HdClient *client);

/* What a client must know to begin: scope, screen, state and who has control. */
json_t *hd_client_hello(const HdClient *client);

/* Replaces its live stream; NULL options stop it. It is paused while the screen is private. */
bool hd_client_stream(HdClient *client, const HdStreamOptions *options, HdViewerCallbacks callbacks,
                      GError **error);
void hd_client_stream_ready(HdClient *client);

/* Ends everyone else's requests, and returns once their keys are released. Taking it again changes
 * only whether it is private, and whether it is `exclusive`: not shared with the URL's other
 * connections. */
HD_WAITS bool hd_client_take_control(HdClient *client, bool private, bool exclusive,
                                     GError **error);

/* Returns once what the person has sent has arrived, and control is back. `answers`, which may be
 * NULL, has texts by the ids of open requests for help. */
HD_WAITS bool hd_client_release_control(HdClient *client, const json_t *answers, GError **error);

/* How long its connection may show no sign of life: not long if it has control or holds keys, so
 * that they return. */
int64_t hd_client_silence_ms(const HdClient *client);

/* Whether its scope and the present control let it send input. */
bool hd_client_may_act(const HdClient *client, GError **error);

/* Takes its place in the queue before it first waits. Events that come while earlier ones wait
 * there join those, and that call returns at once. Pointer moves that the guest has no time for are
 * dropped in favour of the last. */
HD_WAITS bool hd_client_send_raw(HdClient *client, const HdRawEvent *events, size_t count,
                                 GError **error);

/* Returns once hd_client_send_raw has room for `count` more. */
HD_WAITS void hd_client_await_raw_room(HdClient *client, size_t count);

/* Call it on receiving anything else that will queue, so that later events go behind that. */
void hd_client_end_raw_batch(HdClient *client);

/* Sets the guest's clipboard, in order with the client's other input. What is set in private is
 * cleared when that ends. */
HD_WAITS bool hd_client_set_clipboard(HdClient *client, const char *text, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdClient, hd_client_unref)

/* The change feed: which kinds of things have changed since a cursor, as far as an actor may see
 * them (docs/reference/events.md). It holds no content, so a reader lists those things again. Loop
 * thread only. */
#pragma once

#include "api/api.h"

#define HD_CHANGES_MAX_WAIT_MS 25000

/* It listens to the hub and its audit record, and lasts until the process exits. */
HdChanges *hd_changes_new(HdHub *hub);

/* A run has got on, which the audit record does not tell. */
void hd_changes_add_job(HdChanges *changes, HdId owner_id);

/* {changed, reset, next}, as soon as there is a change for this actor, or after `wait_ms`. A
 * `cursor` that is NULL, too old, or from before the service started gives a reset. Fails as
 * hd_actor_check does, also while it waits. */
HD_WAITS json_t *hd_changes_await(HdChanges *changes, const HdActor *actor, const char *cursor,
                                  int64_t wait_ms, GError **error);

/* For other services that share a feed. Waits for changes of this service's own after `*position`,
 * which starts at 0 and is moved on, and sums up as many as concern `max_owners` identities. */
HD_WAITS json_t *hd_changes_await_digest(HdChanges *changes, int64_t *position, size_t max_owners);

/* Takes in another service's digest. NULL says that some may have been missed. */
void hd_changes_add_digest(HdChanges *changes, json_t *digest);

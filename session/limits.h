/* An identity's limits, where they meet requests and connections. Loop thread only. */
#pragma once

#include "session/session.h"

/* Takes `count` actions from the allowance of the desktop's owner, and fails as
 * hd_limits_take_actions does. People are not counted: those with an assist URL, and operators and
 * the admin with their own tokens. */
bool hd_session_take_actions(HdSession *session, const HdActor *actor, unsigned count,
                             GError **error);

/* Waits until one action is allowed, and takes it: for input that cannot be refused. */
HD_WAITS bool hd_turn_await_action(HdTurn *turn, GError **error);

/* Ends the requests that the owner's limits forbid and, if it is frozen, every connection. */
void hd_session_enforce_limits(HdSession *session);

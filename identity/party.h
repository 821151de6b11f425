/* How an actor is counted where room is short. */
#pragma once

#include "common/reserve.h"
#include "identity/actor.h"

HdRank hd_actor_rank(const HdActor *actor);

/* An agent can sign any number of URLs, so it is two parties: its `view` URLs, and all the rest.
 * An operator's or the admin's URLs are in different hands, so each is a party. */
HdParty hd_actor_party(const HdActor *actor);

#include "identity/party.h"

HdRank hd_actor_rank(const HdActor *actor) {
    if (actor->identity.kind == HD_IDENTITY_AGENT) {
        return HD_RANK_AGENT;
    }
    if (actor->scope == HD_SCOPE_NONE) {
        return actor->identity.kind == HD_IDENTITY_ADMIN ? HD_RANK_ADMIN : HD_RANK_PERSON;
    }
    return actor->scope == HD_SCOPE_ASSIST ? HD_RANK_PERSON : HD_RANK_LINK;
}

HdParty hd_actor_party(const HdActor *actor) {
    HdParty party = {hd_actor_rank(actor)};
    if (party.rank == HD_RANK_AGENT) {
        g_snprintf(party.name, sizeof party.name, "%s %d", actor->identity.id.text,
                   actor->scope == HD_SCOPE_VIEW);
    } else { /* a URL that was signed offline has no id */
        g_snprintf(party.name, sizeof party.name, "%s %d %s %s %s", actor->identity.id.text,
                   actor->scope, actor->url.desktop_id.text, actor->url.id.text, actor->url.holder);
    }
    return party;
}

/* What holds data of what. A desktop descends from its identity, and from each desktop whose
 * snapshot it has ever loaded, by a fork or a restore. An imported snapshot stands in that line
 * itself. All of this outlives deletion, so that erasure still finds it. */
#pragma once

#include "common/database.h"
#include "common/id.h"
#include "identity/store.h"
#include "snapshots/state.h"

bool hd_lineage_migrate(HdDatabase *database, GError **error);

/* Fails with HD_ERROR_NOT_FOUND once `parent_id` is erased, or on its way to that. */
bool hd_lineage_add(HdDatabase *database, HdIdentityStore *identities, const char *id,
                    const char *parent_id, GError **error);

/* For a snapshot that `desktop_id` took, here or elsewhere. To bring back what was erased is the
 * admin's choice, and begins a new line. */
bool hd_lineage_add_import(HdDatabase *database, HdIdentityStore *identities, const char *id,
                           const char *owner_id, const char *desktop_id, GError **error);

/* The identity that it belongs, or belonged, to; empty if that is not known. */
HdId hd_lineage_owner(HdDatabase *database, const char *id);

/* Of HdId: what it descends from directly. */
GArray *hd_lineage_parents(HdDatabase *database, const char *id);

/* For one that is about to pass to another identity. */
bool hd_lineage_forget_owner(HdDatabase *database, const char *id, GError **error);

/* Of HdId: `id`, and then all that descends from it. */
GArray *hd_lineage_descendants(HdDatabase *database, const char *id);

/* Also true if the two are the same. */
bool hd_lineage_descends(HdDatabase *database, const char *id, const char *ancestor_id);

/* What a saved state's data is counted as: the snapshot if it was imported, else its desktop. */
HdId hd_lineage_of_state(HdDatabase *database, const HdState *state);

/* Only for what is erased, with all of its descendants. */
bool hd_lineage_forget(HdDatabase *database, const char *id, GError **error);

/* Reads the first column of each row as an HdId. Takes `query`. */
GArray *hd_query_ids(HdQuery *query);

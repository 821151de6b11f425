/* Committed images: a desktop's saved state under a name, in its owner's directory. A desktop made
 * from one links its files as a fork does, so replacing or deleting the image changes no desktop
 * and no snapshot. Names are the home's, and one in the images directory comes first. */
#pragma once

#include "identity/authorize.h"
#include "provisioner/provisioner.h"
#include "provisioner/store/commit_table.h"

/* Makes the desktop, as it now is, the image `name` of the desktop's identity; if that has one of
 * this name, its new version. Input must not be under way on the desktop. */
HD_WAITS bool hd_commit_make(HdDesktop *desktop, const char *name, HdCommit *commit,
                             GError **error);

bool hd_commit_find(HdProvisioner *provisioner, const char *name, HdCommit *commit);

/* Where its files are. The caller frees it. */
char *hd_commit_directory(HdProvisioner *provisioner, const HdCommit *commit);

/* Desktops that the identity has made from it stay when its grant goes. */
HD_WAITS bool hd_commit_set_grant(HdProvisioner *provisioner, const HdCommit *commit,
                                  const char *identity_id, bool granted, GError **error);

/* Removes it with its grants, unless a legal hold covers it. */
HD_WAITS bool hd_commit_delete(HdProvisioner *provisioner, const HdCommit *commit, GError **error);

/* The same for an erasure, which asks the holds and syncs the database itself. */
bool hd_commit_destroy(HdProvisioner *provisioner, const HdCommit *commit, GError **error);

/* As hd_image_to_json. Who else may use it is shown only `with_grants`. */
json_t *hd_commit_to_json(HdProvisioner *provisioner, const HdCommit *commit, bool with_grants);

/* Appends to the array `items` those that the actor may see, or has been granted. */
void hd_commit_list(HdProvisioner *provisioner, const HdActor *actor, json_t *items);

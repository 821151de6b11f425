/* A small picture of the screen, kept beside each snapshot. */
#pragma once

#include "provisioner/saving/snapshot.h"
#include "session/session.h"

/* Saves the present screen in the background, unless it is private. */
void hd_thumbnail_save_soon(HdSession *session, const HdSnapshot *snapshot);

/* A JPEG, or HD_ERROR_NOT_FOUND. */
GBytes *hd_thumbnail_read(HdProvisioner *provisioner, const HdSnapshot *snapshot, GError **error);

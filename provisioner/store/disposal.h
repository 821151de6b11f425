/* Which directories may be removed. A start removes a directory that no record names only if its id
 * is in the table `disposable`. An id is put there before its directory is made and when its record
 * is deleted, and leaves when its record is stored and when its directory is gone. */
#pragma once

#include "common/database.h"
#include "provisioner/desktop.h"

bool hd_disposable_migrate(HdDatabase *database, GError **error);
bool hd_disposable_add(HdDatabase *database, const char *id, GError **error);
bool hd_disposable_remove(HdDatabase *database, const char *id, GError **error);
bool hd_disposable_has(HdDatabase *database, const char *id);
bool hd_disposable_clear(HdDatabase *database, GError **error);

/* Removes a disposable directory that no record on the disk can name. */
void hd_dispose_now(HdProvisioner *provisioner, const char *directory);

/* For a directory whose record has just been deleted. It goes in the background, once a power cut
 * can no longer bring the record back. */
void hd_dispose_after_sync(HdProvisioner *provisioner, const char *directory);

/* Syncs the database, and returns when all those directories have left their place. */
HD_WAITS bool hd_disposal_flush(HdProvisioner *provisioner, GError **error);

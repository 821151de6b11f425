/* Backing a home up, and restoring one (docs/guides/backups.md). */
#pragma once

#include "cli/command.h"
#include "common/cipher_key.h"

/* The two folders of a backup. */
#define HD_BACKUP_HOME "home"
#define HD_BACKUP_IMAGES "images"

bool hd_home_backup(HdCall *call, GError **error);
bool hd_home_restore(HdCall *call, GError **error);
bool hd_home_verify(HdCall *call, GError **error);

/* Fails unless it is a home, and this user's: files that root made there would be closed to the
 * service. */
bool hd_home_check_owner(const char *home, GError **error);

/* Takes the lock that a service holds, until `*fd` is closed. If a service has it, that is -1. */
bool hd_home_try_lock(const char *home, int *fd, GError **error);

/* Reads --key-file into `storage`, and points `*key` to that. Without the option, `*key` is NULL.
 */
bool hd_home_read_key(const HdCall *call, HdCipherKey *storage, const HdCipherKey **key,
                      GError **error);

/* If the home's master key is kept outside it, says that its backups need that key too. */
void hd_home_mention_master_key(const char *home);

/* Prints what a backup's manifest says. */
void hd_home_print(const HdCall *call, const json_t *manifest);

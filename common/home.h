/* The layout of a home. The manual's page on stored formats says what each of these holds. */
#pragma once

#include <glib.h>

#define HD_HOME_DATABASE "hotdesk.db"
#define HD_HOME_DATABASE_LOG "hotdesk.db-wal"
#define HD_HOME_GENERATION "generation"
#define HD_HOME_MASTER_KEY "master.key"
#define HD_HOME_ADMIN_TOKEN "admin.token"
#define HD_HOME_WORKER "worker" /* only in the home of a fleet's worker */
#define HD_HOME_IDENTITIES "identities"

/* In each identity's directory. The quarantine has the first three folders again. */
#define HD_HOME_DESKTOPS "desktops"
#define HD_HOME_SNAPSHOTS "snapshots"
#define HD_HOME_IMAGES "images"
#define HD_HOME_RECORDINGS "recordings"
#define HD_HOME_JOBS "jobs"
#define HD_HOME_QUARANTINE "quarantine"
#define HD_HOME_DATA_KEY "data.key"

/* What belongs to running machines, and is in no backup. A start empties the last two. */
#define HD_HOME_MACHINES "machines"
#define HD_HOME_LAUNCHER "launcher"
#define HD_HOME_LIBVIRT "libvirt"
#define HD_HOME_POOL "pool"
#define HD_HOME_TRASH "trash"

/* What belongs to the running service, and tells commands of it. */
#define HD_HOME_LOCK "lock"
#define HD_HOME_URL "url"
#define HD_HOME_CERTIFICATE "certificate" /* its path, and not its key, which a renewal changes */

/* A path below the home, from its parts. The caller frees it. */
#define hd_home_path(home, ...) g_build_filename(home, __VA_ARGS__, NULL)

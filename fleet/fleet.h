/* What routers, workers and commands share to reach a fleet. Loop thread only. */
#pragma once

#include "common/cipher_key.h"
#include "fleet/postgres.h"

/* Its texts are borrowed. It lasts until the process exits. */
typedef struct {
    const char *database_url;
    const char *store_url; /* http://HOST:PORT/BUCKET */
    const char *store_key_id;
    const char *store_secret;
    const char *store_region;
    const char *key_path;
    HdPostgres *postgres;
    HdCipherKey key; /* also each worker's master key; set by hd_fleet_open */
} HdFleet;

/* For `fleet init`, which has set `key`: makes the tables, and binds them to that key. Doing it
 * again with the same key is no error. */
HD_WAITS bool hd_fleet_create(HdFleet *fleet, GError **error);

/* Reads the key, checks that it is this fleet's, and brings the tables up to date. */
HD_WAITS bool hd_fleet_open(HdFleet *fleet, GError **error);

/* A key for one purpose, which `context` names in exactly 8 characters. Any thread. */
HdCipherKey hd_fleet_derive(const HdFleet *fleet, const char context[8]);

/* Conditions on a row of `workers`: it holds its lease, and it also takes new work. */
#define HD_SQL_IS_LIVE "state <> 'lost' AND lease_until > now()"
#define HD_SQL_IS_READY "state = 'ready' AND lease_until > now()"

/* Tells the router to send the request to that worker. Nothing may have been done for it yet. */
#define hd_fleet_misdirect(error, worker) hd_fail(error, HD_ERROR_MISDIRECTED, "%s", worker)

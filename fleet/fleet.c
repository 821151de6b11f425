#include "fleet/fleet.h"

#include "fleet/schema.h"
#include "identity/master_key.h"

#include <sodium.h>

HdCipherKey hd_fleet_derive(const HdFleet *fleet, const char context[8]) {
    HdCipherKey key;
    crypto_kdf_derive_from_key(key.bytes, sizeof key.bytes, 1, context, fleet->key.bytes);
    return key;
}

static char *fingerprint_of(const HdFleet *fleet) {
    HdCipherKey derived = hd_fleet_derive(fleet, "hd-fleet");
    return hd_cipher_key_format(&derived);
}

static HD_WAITS bool check_key(const HdFleet *fleet, GError **error) {
    g_autofree char *fingerprint = fingerprint_of(fleet);
    g_autoptr(json_t) rows = hd_postgres_query(
        fleet->postgres, error, "SELECT fingerprint = $1 AS same FROM fleet", "s", fingerprint);
    if (rows && json_array_size(rows) == 0) {
        return hd_fail(error, HD_ERROR_NOT_FOUND,
                       "the database has no fleet: run `hotdesk fleet init` first");
    }
    return rows && (json_is_true(json_object_get(json_array_get(rows, 0), "same")) ||
                    hd_fail(error, HD_ERROR_CONFLICT,
                            "the database belongs to a fleet whose key is not the one in %s",
                            fleet->key_path));
}

HD_WAITS bool hd_fleet_create(HdFleet *fleet, GError **error) {
    g_autofree char *fingerprint = fingerprint_of(fleet);
    return hd_postgres_migrate(fleet->postgres, "fleet", hd_fleet_migrations, error) &&
           hd_postgres_run(fleet->postgres, error,
                           "INSERT INTO fleet (fingerprint) VALUES ($1) ON CONFLICT DO NOTHING",
                           "s", fingerprint) &&
           check_key(fleet, error);
}

HD_WAITS bool hd_fleet_open(HdFleet *fleet, GError **error) {
    return hd_master_key_read(fleet->key_path, &fleet->key, error) &&
           hd_postgres_migrate(fleet->postgres, "fleet", hd_fleet_migrations, error) &&
           check_key(fleet, error);
}

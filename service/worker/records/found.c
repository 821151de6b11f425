#include "service/worker/records/found.h"

#include "common/file.h"
#include "common/generation.h"
#include "common/home.h"
#include "fleet/store/store.h"
#include "identity/master_key.h"
#include "identity/shared.h"
#include "service/worker/records/private.h"

#include <sodium.h>

enum {
    TOKEN_FILE_MAX_BYTES = 4096
};

static bool read_key(HdFleet *fleet, HdFounding founding, GError **error) {
    g_auto(HdCipherKey) master = {0};
    return hd_master_key_read(fleet->key_path, &fleet->key, error) &&
           (!founding.home || hd_master_key_load(founding.home, fleet->key_path, &master, error));
}

static bool make_key(HdFleet *fleet, HdFounding founding, GError **error) {
    randombytes_buf(&fleet->key, sizeof fleet->key);
    if (founding.home &&
        !hd_master_key_load(founding.home, founding.master_key, &fleet->key, error)) {
        return false;
    }
    g_autofree char *digits = hd_cipher_key_format(&fleet->key);
    g_autofree char *line = g_strconcat(digits, "\n", NULL);
    return hd_file_replace(fleet->key_path, line, strlen(line), 0600, error);
}

/* A new key is on disk before the database is bound to it, and goes again only if the database
 * certainly has another. */
static HD_WAITS bool bind_key(HdFleet *fleet, HdFounding founding, GError **error) {
    bool is_new = !g_file_test(fleet->key_path, G_FILE_TEST_EXISTS);
    if (!(is_new ? make_key : read_key)(fleet, founding, error)) {
        return false;
    }
    bool ok = hd_fleet_create(fleet, error);
    if (!ok && is_new && hd_error_is(*error, HD_ERROR_CONFLICT)) {
        hd_file_remove(fleet->key_path, NULL);
    }
    return ok;
}

static json_t *read_token(const char *home) {
    g_autofree char *path = hd_home_path(home, HD_HOME_ADMIN_TOKEN);
    g_autoptr(GBytes) content = hd_file_read(path, TOKEN_FILE_MAX_BYTES, NULL);
    g_autofree char *token = g_strdup(content ? g_bytes_get_data(content, NULL) : "");
    return json_pack("{s:o}", "admin_token", hd_json_text_or_null(g_strstrip(token)));
}

/* The store makes the admin of a home that is not yet shared, so a founder's opens first. */
static HD_WAITS json_t *publish(HdFleet *fleet, const char *home, bool is_founder,
                                bool renews_admin, GError **error) {
    bool is_verified;
    int64_t now_ms = hd_clock_now_ms();
    g_autoptr(HdDatabase) database = hd_generation_open(home, &is_verified, error);
    g_autoptr(HdIdentityStore) identities = NULL;
    g_autoptr(HdRecords) records = NULL;
    bool ok = database &&
              (!is_founder || (identities = hd_identity_store_open_with(
                                   database, home, fleet->key_path, now_ms, error))) &&
              (records = hd_records_open(fleet, database, home, error));
    if (ok && renews_admin && !is_founder) {
        ok = (identities =
                  hd_identity_store_open_with(database, home, fleet->key_path, now_ms, error)) &&
             hd_records_catch_up(records, error) &&
             hd_identity_store_renew_admin(identities, now_ms, error);
    }
    return ok && hd_records_flush(records, error) ? read_token(home) : NULL;
}

static HD_WAITS json_t *publish_scratch_home(HdFleet *fleet, bool renews_admin, GError **error) {
    g_autoptr(json_t) rows =
        hd_postgres_query(fleet->postgres, error, "SELECT FROM records LIMIT 1", "");
    g_autofree char *home = rows ? g_dir_make_tmp("hotdesk-XXXXXX", error) : NULL;
    if (!home) {
        return NULL;
    }
    json_t *reply = publish(fleet, home, json_array_size(rows) == 0, renews_admin, error);
    hd_file_remove(home, NULL);
    return reply;
}

HD_WAITS json_t *hd_fleet_found(HdFleet *fleet, HdFounding founding, GError **error) {
    HdPostgres *lock = bind_key(fleet, founding, error) && hd_worker_migrate(fleet, error) &&
                               hd_store_create_bucket(fleet, error)
                           ? hd_records_lock(fleet->postgres, error)
                           : NULL;
    if (!lock) {
        return NULL;
    }
    json_t *reply = founding.home ? publish(fleet, founding.home, true, false, error)
                                  : publish_scratch_home(fleet, founding.renews_admin, error);
    hd_postgres_end(lock, false, NULL);
    return reply;
}

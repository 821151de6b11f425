#include "cli/fleet_options.h"

bool hd_call_fleet(HdCall *call, HdFleet *fleet, GError **error) {
    const char *region = g_getenv("AWS_REGION");
    *fleet = (HdFleet){
        .database_url = hd_call_setting(call, "database", "HOTDESK_DATABASE"),
        .store_url = hd_call_setting(call, "store", "HOTDESK_STORE"),
        .store_key_id = g_getenv("AWS_ACCESS_KEY_ID"),
        .store_secret = g_getenv("AWS_SECRET_ACCESS_KEY"),
        .store_region = region && *region ? region : "us-east-1",
        .key_path = hd_call_setting(call, "fleet-key", "HOTDESK_FLEET_KEY"),
    };
    if (!fleet->database_url || !fleet->store_url || !fleet->key_path) {
        return hd_call_misuse(call, error, "a fleet needs --database, --store and --fleet-key");
    }
    fleet->postgres = hd_postgres_new(fleet->database_url, error);
    return fleet->postgres != NULL;
}

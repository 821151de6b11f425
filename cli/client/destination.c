#include "cli/client/destination.h"

#include "cli/client/trust.h"
#include "common/file.h"
#include "common/home.h"

#include <gio/gio.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_URL "http://127.0.0.1:7480"
#define SETTING_MAX_BYTES 4096

static char *find_setting(const HdCall *call, const char *option, const char *variable,
                          const char *file) {
    const char *given = hd_call_option_or_variable(call, option, variable);
    if (given) {
        return g_strstrip(g_strdup(given));
    }
    g_autofree char *path = g_build_filename(hd_call_home(call), file, NULL);
    g_autoptr(GBytes) text = hd_file_read(path, SETTING_MAX_BYTES, NULL);
    return text ? g_strstrip(g_strdup(g_bytes_get_data(text, NULL))) : NULL;
}

static bool choose_url(HdDestination *destination, const HdCall *call, GError **error) {
    g_autofree char *found = find_setting(call, "url", "HOTDESK_URL", HD_HOME_URL);
    const char *given = found ? found : DEFAULT_URL;
    destination->url = g_strconcat(strstr(given, "://") ? "" : "http://", given, NULL);
    while (g_str_has_suffix(destination->url, "/")) {
        destination->url[strlen(destination->url) - 1] = '\0';
    }
    g_autoptr(GUri) uri = g_uri_parse(destination->url, G_URI_FLAGS_NONE, NULL);
    if (!uri || !g_uri_get_host(uri) || g_uri_get_query(uri) || g_uri_get_fragment(uri) ||
        !g_strv_contains(HD_STRINGS("http", "https"), g_uri_get_scheme(uri))) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "\"%s\" is not a service's URL: give one like " DEFAULT_URL, given);
    }
    g_autoptr(GInetAddress) address = g_inet_address_new_from_string(g_uri_get_host(uri));
    destination->is_loopback =
        address ? g_inet_address_get_is_loopback(address) || g_inet_address_get_is_any(address)
                : g_ascii_strcasecmp(g_uri_get_host(uri), "localhost") == 0;
    return true;
}

static bool choose_token(HdDestination *destination, const HdCall *call, GError **error) {
    destination->token = find_setting(call, "token", "HOTDESK_TOKEN", HD_HOME_ADMIN_TOKEN);
    if (!destination->token) {
        return hd_fail(
            error, HD_ERROR_UNAUTHENTICATED,
            "there is no token: give --token or HOTDESK_TOKEN, or run \"hotdesk serve\", "
            "which writes %s/admin.token",
            hd_call_home(call));
    }
    for (const char *letter = destination->token; *letter; letter++) {
        if (!g_ascii_isgraph(*letter)) {
            return hd_fail(error, HD_ERROR_UNAUTHENTICATED,
                           "the token holds a space or a special character: copy it again");
        }
    }
    return true;
}

static bool choose_trust(HdDestination *destination, const HdCall *call, GError **error) {
    bool is_named = hd_call_option_or_variable(call, "url", "HOTDESK_URL") != NULL;
    destination->pinned_key = is_named ? NULL : hd_trust_own_key(call);
    destination->authorities = g_strdup(hd_trust_authorities(call));
    return !destination->authorities || access(destination->authorities, R_OK) == 0 ||
           hd_fail_errno(error, "cannot read the authorities in %s", destination->authorities);
}

bool hd_destination_find(HdDestination *destination, const HdCall *call, GError **error) {
    return choose_url(destination, call, error) && choose_token(destination, call, error) &&
           choose_trust(destination, call, error);
}

void hd_destination_clear(HdDestination *destination) {
    g_free(destination->url);
    g_free(destination->token);
    g_free(destination->authorities);
    g_free(destination->pinned_key);
}

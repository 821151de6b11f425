#include "api/address.h"

#define LETTERS_AND_DIGITS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS

static bool set_host(HdAddress *address, const char *host) {
    const char *default_port = address->is_secure ? ":443" : ":80";
    size_t length = strlen(host);
    if (length == 0 || length >= sizeof address->host ||
        strspn(host, LETTERS_AND_DIGITS ".-_:[]") != length) {
        return false;
    }
    g_strlcpy(address->host, host,
              length + 1 - (g_str_has_suffix(host, default_port) ? strlen(default_port) : 0));
    return true;
}

bool hd_address_parse(const char *url, HdAddress *address, GError **error) {
    g_autoptr(GRegex) form = g_regex_new("^http(s?)://([^/]+)((?:/[A-Za-z0-9._~-]+)*)/?$",
                                         G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    bool matches = g_regex_match(form, url, 0, &match);
    g_auto(GStrv) parts = matches ? g_match_info_fetch_all(match) : NULL;
    *address = (HdAddress){.is_secure = parts && *parts[1]};
    g_autofree char *host = parts ? g_ascii_strdown(parts[2], -1) : NULL;
    return (parts && set_host(address, host) &&
            g_strlcpy(address->prefix, parts[3], sizeof address->prefix) <
                sizeof address->prefix) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "\"%s\" is not a public URL: it has the form https://HOST[:PORT][/PATH]", url);
}

bool hd_address_of(const HdAddress *public_address, const HdRequest *request, HdAddress *address,
                   GError **error) {
    const char *routed = hd_request_header(request, HD_ADDRESS_HEADER);
    if (routed && hd_request_is_from_router(request)) {
        return hd_address_parse(routed, address, error);
    }
    const char *host = hd_request_header(request, "host");
    *address = public_address ? *public_address : (HdAddress){hd_request_is_secure(request)};
    return public_address || (host && set_host(address, host)) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST, "the request has no valid Host header");
}

const char *hd_address_local_path(const HdAddress *public_address, const HdRequest *request) {
    const char *path = hd_request_path(request);
    size_t length =
        public_address && !hd_request_is_from_router(request) ? strlen(public_address->prefix) : 0;
    bool has_prefix =
        length > 0 && g_str_has_prefix(path, public_address->prefix) && path[length] == '/';
    return has_prefix ? path + length : path;
}

char *hd_address_url(const HdAddress *address, const char *scheme, const char *path) {
    return g_strconcat(scheme, address->is_secure ? "s" : "", "://", address->host, address->prefix,
                       path, NULL);
}

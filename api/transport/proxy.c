#include "api/transport/proxy.h"

#include <gio/gio.h>
#include <netinet/in.h>

GPtrArray *hd_proxy_parse_list(const char *list, GError **error) {
    g_autoptr(GPtrArray) proxies = g_ptr_array_new_with_free_func(g_object_unref);
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    for (char **item = items; *item; item++) {
        GInetAddressMask *range = g_inet_address_mask_new_from_string(g_strstrip(*item), NULL);
        if (!range) {
            hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                         "\"%s\" is not an address or a range: give one like 127.0.0.1, or like "
                         "10.0.0.0/8 with the range's first address",
                         *item);
            return NULL;
        }
        g_ptr_array_add(proxies, range);
    }
    return g_steal_pointer(&proxies);
}

bool hd_proxy_is_trusted(const GPtrArray *proxies, const char *peer) {
    g_autoptr(GInetAddress) address =
        proxies && proxies->len > 0 ? g_inet_address_new_from_string(peer) : NULL;
    for (guint i = 0; address && i < proxies->len; i++) {
        if (g_inet_address_mask_matches(proxies->pdata[i], address)) {
            return true;
        }
    }
    return false;
}

/* Some proxies add the port. One that listens on IPv6 writes an IPv4 client as ::ffff:A.B.C.D, and
 * those would all count as one /64. */
static char *parse_entry(const char *entry) {
    g_autoptr(GSocketConnectable) host = g_network_address_parse(entry, 0, NULL);
    g_autoptr(GInetAddress) address =
        host ? g_inet_address_new_from_string(
                   g_network_address_get_hostname(G_NETWORK_ADDRESS(host)))
             : NULL;
    if (!address) {
        return NULL;
    }
    struct in6_addr bytes = {0};
    memcpy(&bytes, g_inet_address_to_bytes(address), g_inet_address_get_native_size(address));
    g_autoptr(GInetAddress) plain =
        IN6_IS_ADDR_V4MAPPED(&bytes)
            ? g_inet_address_new_from_bytes(&bytes.s6_addr[12], G_SOCKET_FAMILY_IPV4)
            : g_object_ref(address);
    return g_inet_address_to_string(plain);
}

char *hd_proxy_find_client(const GPtrArray *proxies, const char *peer, const char *forwarded_for) {
    char *client = g_strdup(peer);
    g_autofree char *entries = g_strdup(forwarded_for ? forwarded_for : "");
    while (*entries && hd_proxy_is_trusted(proxies, client)) {
        char *comma = strrchr(entries, ',');
        char *earlier = parse_entry(g_strstrip(comma ? comma + 1 : entries));
        if (!earlier) {
            break;
        }
        g_free(client);
        client = earlier;
        *(comma ? comma : entries) = '\0';
    }
    return client;
}

char *hd_peer_network(const char *peer) {
    g_autoptr(GInetAddress) address = g_inet_address_new_from_string(peer);
    if (!address || g_inet_address_get_family(address) != G_SOCKET_FAMILY_IPV6) {
        return g_strdup(peer);
    }
    guint8 bytes[16] = {0};
    memcpy(bytes, g_inet_address_to_bytes(address), 8);
    g_autoptr(GInetAddress) network = g_inet_address_new_from_bytes(bytes, G_SOCKET_FAMILY_IPV6);
    g_autofree char *text = g_inet_address_to_string(network);
    return g_strconcat(text, "/64", NULL);
}

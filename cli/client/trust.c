#include "cli/client/trust.h"

#include "api/transport/pin.h"
#include "common/file.h"
#include "common/home.h"

#include <limits.h>

const char *hd_trust_authorities(const HdCall *call) {
    return hd_call_option_or_variable(call, "ca-cert", "HOTDESK_CA_CERT");
}

char *hd_trust_own_key(const HdCall *call) {
    g_autofree char *announcement = hd_home_path(hd_call_home(call), HD_HOME_CERTIFICATE);
    g_autoptr(GBytes) path = hd_file_read(announcement, PATH_MAX, NULL);
    return path ? hd_tls_pin(g_bytes_get_data(path, NULL)) : NULL;
}

#include "images/debian.h"

#include <string.h>

#define OTHER_HOSTS_RELEASE "bookworm"
#define SOURCE                                                                                     \
    "deb [signed-by=" HD_DEBIAN_KEYRING "] %s %s%s main contrib non-free non-free-firmware\n"
#define MIRROR_PATTERN "^https?://[A-Za-z0-9_.:\\[\\]-]{1,255}(/[A-Za-z0-9_.:~%+/-]{0,1000})?\\z"

char *hd_debian_default_release(void) {
    g_autofree char *id = g_get_os_info(G_OS_INFO_KEY_ID);
    g_autofree char *release = g_get_os_info(G_OS_INFO_KEY_VERSION_CODENAME);
    return g_strdup(release && g_strcmp0(id, "debian") == 0 ? release : OTHER_HOSTS_RELEASE);
}

/* Without its final slashes. A refused URL is not quoted, as it may hold a password. */
static char *read_mirror(const char *url, const char *option, GError **error) {
    if (!g_regex_match_simple(MIRROR_PATTERN, url, G_REGEX_RAW, 0)) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "%s takes an http or https URL, as " HD_DEBIAN_MIRROR
                     "; a password belongs in /etc/apt/auth.conf",
                     option);
        return NULL;
    }
    size_t length = strlen(url);
    while (url[length - 1] == '/') {
        length--;
    }
    return g_strndup(url, length);
}

char *hd_debian_sources(const HdMirrors *mirrors, const char *release, GError **error) {
    g_autofree char *archive =
        read_mirror(mirrors->main ? mirrors->main : HD_DEBIAN_MIRROR, "--mirror", error);
    if (!archive) {
        return NULL;
    }
    g_autofree char *security = mirrors->security
                                    ? read_mirror(mirrors->security, "--security-mirror", error)
                                    : g_strconcat(archive, "-security", NULL);
    return security ? g_strdup_printf(SOURCE SOURCE SOURCE, archive, release, "", archive, release,
                                      "-updates", security, release, "-security")
                    : NULL;
}

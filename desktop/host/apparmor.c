#include "desktop/host/apparmor.h"

#include "common/file.h"

#include <string.h>

#define RESTRICTION "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
#define PROGRAM "/proc/self/exe"

char *hd_user_namespaces_remedy(void) {
    g_autofree char *restriction = NULL;
    g_autofree char *program = g_file_read_link(PROGRAM, NULL);
    if (!program || !g_file_get_contents(RESTRICTION, &restriction, NULL, NULL) ||
        *restriction != '1') {
        return g_strdup("allow user namespaces, and mounts in them: sudo sysctl "
                        "kernel.unprivileged_userns_clone=1 user.max_user_namespaces=65536");
    }
    g_autofree char *quoted = g_shell_quote(program);
    return g_strdup_printf("AppArmor restricts user namespaces here. To allow them for this "
                           "program, run: sudo %s doctor --install-apparmor-profile",
                           quoted);
}

static bool load_profile(const char *path, GError **error) {
    const char *command[] = {"apparmor_parser", "--replace", path, NULL};
    g_autoptr(GError) cause = NULL;
    int status = -1;
    return (g_spawn_sync(NULL, (GStrv)command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL,
                         &status, &cause) &&
            g_spawn_check_wait_status(status, &cause)) ||
           hd_fail(error, HD_ERROR_UNSUPPORTED,
                   "cannot load the profile, which needs AppArmor 4: %s", cause->message);
}

char *hd_apparmor_install_profile(GError **error) {
    g_autofree char *program = g_file_read_link(PROGRAM, NULL);
    if (!program || g_regex_match_simple("[\x01-\x1f\"\\\\*?[\\]{}^]", program, G_REGEX_RAW, 0)) {
        hd_error_set(error, HD_ERROR_UNSUPPORTED,
                     "AppArmor would read this program's path as a pattern: move it to a path "
                     "without any of \" \\ * ? [ ] { } ^");
        return NULL;
    }
    /* A name for each path, so that a checkout and the package can both have a profile. */
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, program, -1);
    g_autofree char *path = g_strdup_printf("/etc/apparmor.d/hotdesk-%.8s", digest);
    g_autofree char *profile =
        g_strdup_printf("# Lets Hotdesk use user namespaces, to build images and to confine QEMU.\n"
                        "abi <abi/4.0>,\n\n"
                        "profile hotdesk-%.8s \"%s\" flags=(unconfined) {\n  userns,\n}\n",
                        digest, program);
    if (!hd_file_replace(path, profile, strlen(profile), 0644, error)) {
        return NULL;
    }
    if (!load_profile(path, error)) {
        hd_file_remove(path, NULL); /* it would fail again at every boot */
        return NULL;
    }
    return g_steal_pointer(&path);
}

#include "images/namespaces.h"

#include "desktop/host/apparmor.h"

#include <unistd.h>

GStrv hd_namespaces_wrap(const char *const *argv) {
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add_many(command, "unshare", "--mount", "--pid", "--uts", "--ipc", "--fork",
                            "--kill-child", "--mount-proc", NULL);
    if (geteuid() != 0) {
        g_strv_builder_add_many(command, "--map-auto", "--map-root-user", NULL);
    }
    g_strv_builder_addv(command, (const char **)argv);
    return g_strv_builder_end(command);
}

static bool has_subordinate_ids(const char *path) {
    g_autofree char *text = NULL;
    g_autofree char *name = g_regex_escape_string(g_get_user_name(), -1);
    g_autofree char *pattern = g_strdup_printf("^(%s|%u):", name, getuid());
    return g_file_get_contents(path, &text, NULL, NULL) &&
           g_regex_match_simple(pattern, text, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static char *find_remedy(void) {
    if (geteuid() == 0) {
        return g_strdup("in a container, give the options --cap-add SYS_ADMIN --security-opt "
                        "apparmor=unconfined");
    }
    g_autofree char *mapper = g_find_program_in_path("newuidmap");
    if (!mapper) {
        return g_strdup("newuidmap is missing: sudo apt install uidmap");
    }
    if (!has_subordinate_ids("/etc/subuid") || !has_subordinate_ids("/etc/subgid")) {
        return g_strdup_printf("you need a range in /etc/subuid and /etc/subgid: sudo usermod "
                               "--add-subuids 1000000-1065535 --add-subgids 1000000-1065535 %s",
                               g_get_user_name());
    }
    return hd_user_namespaces_remedy();
}

bool hd_namespaces_check(GError **error) {
    g_auto(GStrv) command =
        hd_namespaces_wrap((const char *[]){"mount", "-t", "tmpfs", "tmpfs", "/mnt", NULL});
    g_autofree char *complaint = NULL;
    g_autoptr(GError) cause = NULL;
    int status = -1;
    if (!g_spawn_sync("/", command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, &complaint,
                      &status, &cause)) {
        return hd_fail(error, HD_ERROR_BUILD_FAILED, "%s; install util-linux", cause->message);
    }
    if (status == 0) {
        return true;
    }
    g_autofree char *remedy = find_remedy();
    g_autofree char *quote = g_utf8_make_valid(complaint, -1);
    return hd_fail(error, HD_ERROR_BUILD_FAILED,
                   "building an image needs namespaces in which it can mount (%s): %s",
                   g_strdelimit(g_strstrip(quote), "\n", ' '), remedy);
}

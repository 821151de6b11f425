#include "desktop/launcher/libvirt_directory.h"

#include "common/file.h"
#include "common/home.h"
#include "libvirt_resources.h"

#include <sys/stat.h>
#include <unistd.h>

/* Not /run or /tmp, which often forbid running programs. */
#define PARENT "/var/tmp"

enum {
    PASSABLE = 0711
};

/* Anyone can take the name of a directory that was cleaned away, and a copy of a home has the
 * original's link. */
static bool is_ours(const char *directory, const char *prefix) {
    struct stat status;
    return g_str_has_prefix(directory, prefix) && !strchr(directory + strlen(prefix), '/') &&
           lstat(directory, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

static char *find_or_make(const char *home, GError **error) {
    g_autofree char *tag = hd_libvirt_home_tag(home);
    g_autofree char *prefix = g_strdup_printf(PARENT "/hotdesk-%s-", tag);
    g_autofree char *link = hd_home_path(home, HD_HOME_LIBVIRT);
    g_autofree char *known = g_file_read_link(link, NULL);
    if (known && is_ours(known, prefix)) {
        return g_steal_pointer(&known);
    }
    if (known) {
        unlink(link);
    }
    g_autofree char *directory = g_strconcat(prefix, "XXXXXX", NULL);
    if (!g_mkdtemp(directory)) {
        hd_error_set_errno(error, "cannot make a directory for libvirt in " PARENT);
        return NULL;
    }
    if (chmod(directory, PASSABLE) < 0 || symlink(directory, link) < 0) {
        hd_error_set_errno(error, "cannot link %s to %s", link, directory);
        rmdir(directory);
        return NULL;
    }
    return g_steal_pointer(&directory);
}

/* Written anew at each start, which also makes libvirt probe a QEMU that was upgraded. */
static bool install_wrapper(const char *directory, GError **error) {
    g_autoptr(GBytes) program = g_resource_lookup_data(
        hd_libvirt_get_resource(), "/hotdesk/libvirt/" HD_LIBVIRT_WRAPPER_NAME, 0, error);
    g_autofree char *path = g_build_filename(directory, HD_LIBVIRT_WRAPPER_NAME, NULL);
    return program &&
           hd_file_replace(path, g_bytes_get_data(program, NULL), g_bytes_get_size(program), 0755,
                           error) &&
           (chmod(path, 0755) == 0 || hd_fail_errno(error, "cannot let libvirt run %s", path));
}

bool hd_libvirt_directory_exists(const char *home) {
    g_autofree char *link = hd_home_path(home, HD_HOME_LIBVIRT);
    return g_file_test(link, G_FILE_TEST_IS_DIR);
}

char *hd_libvirt_directory_open(const char *home, GError **error) {
    g_autofree char *directory = find_or_make(home, error);
    return directory && install_wrapper(directory, error) ? g_steal_pointer(&directory) : NULL;
}

/* libvirt would make these under our umask, which may shut QEMU's user out. */
static bool make_passable(const char *directory, const char *name, GError **error) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return hd_directory_make(path, error) &&
           (chmod(path, PASSABLE) == 0 || hd_fail_errno(error, "cannot open up %s", path));
}

char *hd_libvirt_directory_embed(const char *directory, const HdLibvirtAccount *account,
                                 GError **error) {
    /* Nothing that needs a daemon, or rights that a container lacks. */
    g_autofree char *settings = g_strdup_printf("user = \"+%u\"\n"
                                                "group = \"+%u\"\n"
                                                "stdio_handler = \"file\"\n"
                                                "security_driver = \"none\"\n"
                                                "security_default_confined = 0\n"
                                                "remember_owner = 0\n"
                                                "namespaces = []\n"
                                                "cgroup_controllers = []\n",
                                                account->user, account->group);
    g_autofree char *etc = g_build_filename(directory, "etc", NULL);
    g_autofree char *path = g_build_filename(etc, "qemu.conf", NULL);
    bool ok = make_passable(directory, "lib", error) && hd_directory_make(etc, error) &&
              hd_file_replace(path, settings, strlen(settings), 0600, error);
    return ok ? g_strconcat("qemu:///embed?root=", directory, NULL) : NULL;
}

void hd_libvirt_directory_forget(const char *directory, const char *domain_name) {
    g_autofree char *log = g_strdup_printf("%s/log/qemu/%s.log", directory, domain_name);
    unlink(log);
}

void hd_libvirt_directory_remove(const char *home, const char *directory) {
    g_autofree char *link = hd_home_path(home, HD_HOME_LIBVIRT);
    hd_file_remove(directory, NULL);
    unlink(link);
}

#include "cli/commands/install.h"

#include "cli/client/client.h"
#include "common/id.h"
#include "images/disk_format.h"

static bool read_options(HdCall *call, HdInstall *install, GError **error) {
    for (const char *const *name = HD_STRINGS("image", "snapshot", "screen"); *name; name++) {
        if (hd_call_has(call, *name)) {
            return hd_call_misuse(call, error, "give --iso or --%s, not both", *name);
        }
    }
    if (hd_call_repeated(call, "iso", HD_INSTALL_MAX_DISCS)) {
        return hd_call_misuse(call, error, "give at most %d discs", HD_INSTALL_MAX_DISCS);
    }
    if (!hd_call_has(call, "disk-gib")) {
        return hd_call_misuse(call, error, "--iso needs --disk-gib, the size of the empty disk");
    }
    install->windows_user = hd_call_option(call, "windows-user", NULL);
    install->windows_locale = hd_call_option(call, "windows-locale", "en-US");
    if (!install->windows_user && hd_call_has(call, "windows-locale")) {
        return hd_call_misuse(call, error, "--windows-locale goes with --windows-user");
    }
    if (install->windows_user && hd_call_has(call, "time-zone")) {
        return hd_call_misuse(call, error,
                              "with --windows-user the clock shows UTC: choose the time zone in "
                              "Windows afterwards");
    }
    for (unsigned i = 0; i < HD_INSTALL_MAX_DISCS; i++) {
        install->discs[i] = hd_call_repeated(call, "iso", i);
    }
    int64_t gib = 0;
    bool ok = hd_call_int(call, "disk-gib", 1, HD_DISK_MAX_BYTES >> 30, &gib, error);
    install->disk_bytes = gib << 30;
    return ok;
}

/* Before gigabytes are copied. */
static bool check_caller(HdCall *call, HdCaller *client, const json_t *fields, GError **error) {
    g_autoptr(json_t) caller = hd_caller_send(client, &(HdTransfer){"GET", "/v1/whoami"}, error);
    if (!caller) {
        return false;
    }
    if (g_strcmp0(json_string_value(json_object_get(caller, "role")), "admin") != 0) {
        return hd_fail(error, HD_ERROR_FORBIDDEN, "only the admin may install from a disc");
    }
    const char *identity = json_string_value(json_object_get(fields, "identity"));
    if (!identity) {
        return hd_call_misuse(call, error, "name the IDENTITY that is to own the desktop");
    }
    g_autofree char *path = g_strconcat("/v1/identities/", identity, NULL);
    g_autoptr(json_t) owner = hd_name_check(identity, "identity", error)
                                  ? hd_caller_send(client, &(HdTransfer){"GET", path}, error)
                                  : NULL;
    return owner != NULL;
}

static bool check_service_has(HdCaller *client, const HdImage *image, GError **error) {
    g_autoptr(json_t) list = hd_caller_list(client, "/v1/images", NULL, error);
    size_t index;
    const json_t *item;
    json_array_foreach (json_object_get(list, "items"), index, item) {
        if (g_strcmp0(json_string_value(json_object_get(item, "name")), image->name) == 0) {
            return true;
        }
    }
    return list && hd_fail(error, HD_ERROR_IMAGE_NOT_FOUND,
                           "the service does not see the discs, which are now in %s: run this on "
                           "its host, as its user and with its --images",
                           image->directory);
}

bool hd_install_prepare(HdCall *call, json_t *fields, GError **error) {
    bool installs = hd_call_has(call, "iso");
    for (const HdOption *option = HD_OPTIONS(HD_INSTALL_OPTIONS); option->name; option++) {
        g_autofree char *key = g_strdelimit(g_strdup(option->name), "-", '_');
        if (json_object_del(fields, key) == 0 && !installs) {
            return hd_call_misuse(call, error, "--%s goes with --iso", option->name);
        }
    }
    if (!installs) {
        return true;
    }
    HdInstall install = {0};
    g_autoptr(HdCaller) client =
        read_options(call, &install, error) ? hd_caller_new(call, error) : NULL;
    HdImport import = {.install = &install, .time_zone = install.windows_user ? "UTC" : NULL};
    g_autoptr(HdImage) image = client && check_caller(call, client, fields, error)
                                   ? hd_command_import(call, &import, error)
                                   : NULL;
    return image && check_service_has(client, image, error) &&
           json_object_set_new(fields, "image", json_string(image->name)) == 0;
}

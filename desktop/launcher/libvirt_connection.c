#include "desktop/launcher/libvirt_connection.h"

#include <libvirt/libvirt.h>
#include <libvirt/virterror.h>
#include <stdlib.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(virConnect, virConnectClose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(virDomain, virDomainFree)

struct HdLibvirt {
    char *uri;
    virConnect *embedded;
};

bool hd_libvirt_check_uri(const char *uri, GError **error) {
    g_autofree char *scheme = NULL, *host = NULL, *path = NULL;
    g_uri_split(uri, G_URI_FLAGS_NONE, &scheme, NULL, &host, NULL, &path, NULL, NULL, NULL);
    if (host && *host) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "the libvirt URI \"%s\" is remote, but QEMU must share memory and sockets "
                       "with Hotdesk: run Hotdesk on that host, with qemu:///system",
                       uri);
    }
    if ((g_strcmp0(scheme, "qemu") != 0 && g_strcmp0(scheme, "qemu+unix") != 0) ||
        (g_strcmp0(path, "/system") != 0 && g_strcmp0(path, "/session") != 0)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "the libvirt URI \"%s\" names no local QEMU driver: use qemu:///system or "
                       "qemu:///session, or give none for the embedded driver",
                       uri);
    }
    return true;
}

static bool fail(GError **error, HdErrorCode code, const char *what, const char *uri) {
    return hd_fail(error, code, "libvirt at %s %s: %s", uri, what, virGetLastErrorMessage());
}

/* As root the driver looks up the user that it was built for, before it reads its settings. It has
 * no code of its own for not finding it. */
static bool lacked_its_user(void) {
    return strstr(virGetLastErrorMessage(), "invalid argument: Failed to parse user") != NULL;
}

/* A daemon gets a connection for each call, so that its restarts need no handling. */
static virConnect *reach(const HdLibvirt *libvirt, GError **error) {
    if (libvirt->embedded) {
        virConnectRef(libvirt->embedded);
        return libvirt->embedded;
    }
    virConnect *connection = virConnectOpen(libvirt->uri);
    if (connection) {
        return connection;
    }
    if (lacked_its_user()) {
        hd_error_set(error, HD_ERROR_UNAVAILABLE,
                     "libvirt run by root needs its own user to exist (%s): on Debian, run "
                     "`useradd --system --user-group libvirt-qemu`",
                     virGetLastErrorMessage());
    } else {
        fail(error, HD_ERROR_UNAVAILABLE, "cannot be reached", libvirt->uri);
    }
    return NULL;
}

/* Without a handler, libvirt prints each error as well as returning it. */
static void keep_quiet(void *data, virError *error) {
}

static bool probe(virConnect *connection, const char *uri, const char *emulator, GError **error) {
    g_autofree char *abilities =
        virConnectGetDomainCapabilities(connection, emulator, "x86_64", NULL, "qemu", 0);
    return abilities || fail(error, HD_ERROR_UNAVAILABLE, "cannot run QEMU", uri);
}

HdLibvirt *hd_libvirt_new(const char *uri, const char *emulator, GError **error) {
    bool is_embedded = g_str_has_prefix(uri, "qemu:///embed");
    virInitialize();
    virSetErrorFunc(NULL, keep_quiet);
    if (is_embedded) {
        virEventRegisterDefaultImpl(); /* which is GLib's default context, and so our own loop */
    }
    HdLibvirt *libvirt = g_new0(HdLibvirt, 1);
    libvirt->uri = g_strdup(uri);
    g_autoptr(virConnect) connection = reach(libvirt, error);
    if (!connection || !probe(connection, uri, emulator, error)) {
        hd_libvirt_free(libvirt);
        return NULL;
    }
    if (is_embedded) {
        libvirt->embedded = g_steal_pointer(&connection);
    }
    return libvirt;
}

void hd_libvirt_free(HdLibvirt *libvirt) {
    g_clear_pointer(&libvirt->embedded, virConnectClose);
    g_free(libvirt->uri);
    g_free(libvirt);
}

bool hd_libvirt_is_system(const HdLibvirt *libvirt) {
    g_autofree char *path = NULL;
    g_uri_split(libvirt->uri, G_URI_FLAGS_NONE, NULL, NULL, NULL, NULL, &path, NULL, NULL, NULL);
    return g_strcmp0(path, "/system") == 0;
}

bool hd_libvirt_create(HdLibvirt *libvirt, const char *xml, GError **error) {
    g_autoptr(virConnect) connection = reach(libvirt, error);
    if (!connection) {
        return false;
    }
    g_autoptr(virDomain) domain = virDomainCreateXML(connection, xml, VIR_DOMAIN_START_PAUSED);
    return domain || fail(error, HD_ERROR_MACHINE_FAILED, "did not start QEMU", libvirt->uri);
}

void hd_libvirt_destroy(HdLibvirt *libvirt, const char *name) {
    g_autoptr(virConnect) connection = reach(libvirt, NULL);
    g_autoptr(virDomain) domain = connection ? virDomainLookupByName(connection, name) : NULL;
    if (domain) {
        virDomainDestroy(domain);
    }
}

bool hd_libvirt_has_none(HdLibvirt *libvirt, const char *prefix) {
    g_autoptr(virConnect) connection = reach(libvirt, NULL);
    g_autofree virDomain **domains = NULL;
    int count = connection ? virConnectListAllDomains(connection, &domains, 0) : -1;
    bool none = count >= 0;
    for (int i = 0; i < count; i++) {
        none = none && !g_str_has_prefix(virDomainGetName(domains[i]), prefix);
        virDomainFree(domains[i]);
    }
    return none;
}

/* How a machine is described to libvirt. */
#pragma once

#include "desktop/launcher/launcher.h"

/* Whom QEMU runs as. */
typedef struct {
    uid_t user;
    gid_t group;
} HdLibvirtAccount;

typedef struct {
    const char *home;
    const char *wrapper;             /* the emulator's path */
    const char *socket;              /* where the wrapper fetches its descriptors */
    const HdLibvirtAccount *account; /* NULL for libvirt's default */
} HdLibvirtDomain;

/* Eight digits that tell homes apart. */
char *hd_libvirt_home_tag(const char *home);

/* With an empty `machine_id`, what the names of all the home's domains start with. */
char *hd_libvirt_domain_name(const char *home, const char *machine_id);

char *hd_libvirt_domain_xml(const HdLibvirtDomain *domain, const HdLaunch *launch);

/* The directory for the wrapper, its sockets and the embedded driver's files. The home only links
 * to it: libvirt's socket paths must fit in 107 bytes, and QEMU's user may not enter the home. */
#pragma once

#include "desktop/launcher/libvirt_domain.h"

#define HD_LIBVIRT_WRAPPER_NAME "hotdesk-qemu"

bool hd_libvirt_directory_exists(const char *home);

/* Finds the home's directory or makes one, and puts this release's wrapper in it. Blocks. */
char *hd_libvirt_directory_open(const char *home, GError **error);

/* Configures the embedded driver in the directory, and gives its URI. Blocks. */
char *hd_libvirt_directory_embed(const char *directory, const HdLibvirtAccount *account,
                                 GError **error);

/* Removes the embedded driver's log of a domain that has ended, if there is one. */
void hd_libvirt_directory_forget(const char *directory, const char *domain_name);

void hd_libvirt_directory_remove(const char *home, const char *directory);

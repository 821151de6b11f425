/* The calls into libvirt. All but the first block, and may be made from any thread. */
#pragma once

#include "common/error.h"

typedef struct HdLibvirt HdLibvirt;

/* Accepts the URI of a QEMU driver in a daemon on this host, and no other. */
bool hd_libvirt_check_uri(const char *uri, GError **error);

/* Connects, and has libvirt try out `emulator`. A process can embed only one driver, once. */
HdLibvirt *hd_libvirt_new(const char *uri, const char *emulator, GError **error);
void hd_libvirt_free(HdLibvirt *libvirt);

/* Whether this is the system's daemon, which must be told each domain's user. */
bool hd_libvirt_is_system(const HdLibvirt *libvirt);

/* Starts a transient domain, paused. */
bool hd_libvirt_create(HdLibvirt *libvirt, const char *xml, GError **error);

/* Does nothing if there is no such domain. */
void hd_libvirt_destroy(HdLibvirt *libvirt, const char *name);

/* True only if libvirt answers, and no domain's name starts with `prefix`. */
bool hd_libvirt_has_none(HdLibvirt *libvirt, const char *prefix);

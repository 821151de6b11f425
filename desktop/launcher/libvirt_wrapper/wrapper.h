/* What the libvirt launcher and its wrapper agree on. libvirt hands a domain no descriptors of
 * ours, so it runs the wrapper as the domain's emulator, which fetches them and becomes QEMU. */
#pragma once

/* Ends libvirt's own arguments. The path of a socket follows, and then QEMU's command line. */
#define HD_WRAPPER_MARK "--hotdesk"

/* The socket gives one byte and these descriptors: what QEMU inherits, then the one for its log. */
#define HD_WRAPPER_INHERITED 11
#define HD_WRAPPER_FDS (HD_WRAPPER_INHERITED + 1)

#define HD_WRAPPER_FIRST_FD 3
#define HD_WRAPPER_PROBED_PROGRAM "qemu-system-x86_64"

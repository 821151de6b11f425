/* QEMU's command line: pinned device lists for each profile, whatever the launcher. */
#pragma once

#include "desktop/hardware/hardware.h"

#define HD_QEMU_PROGRAM "qemu-system-x86_64"
#define HD_QEMU_SANDBOX "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny"

/* The name of the guest's main memory in a migration stream. */
#define HD_MAIN_MEMORY_BLOCK "pc.ram"

#define HD_VIDEO_MEMORY_MIB 16

/* The block node that the disk device sits on. Its child is swapped to give it a chain of layers.
 */
#define HD_DISK_NODE "disk"

/* The nodes of UEFI's variables and of the TPM's state, which have the same child. */
#define HD_VARIABLES_NODE "variables"
#define HD_TPM_NODE "tpm-state"

/* The CD drives of the compatible profile are "disc1" and up, from list 2 on. */
#define HD_DISC_DRIVES 3

/* What QEMU inherits, in this order, from HD_PROCESS_FIRST_FD on. It opens no file of ours. */
typedef enum {
    HD_INHERIT_MONITOR, /* the first four are listening sockets */
    HD_INHERIT_QGA,
    HD_INHERIT_GUEST,
    HD_INHERIT_NETWORK,
    HD_INHERIT_MEMORY,   /* a sealed memory file, which QEMU maps privately */
    HD_INHERIT_FIRMWARE, /* this and the next two are from an HdFirmwareFiles */
    HD_INHERIT_VIDEO_BIOS,
    HD_INHERIT_VARIABLES,
    HD_INHERIT_PRELOAD, /* the library of desktop/tracking/preload */
    HD_INHERIT_DATA,    /* a listening socket */
    HD_INHERIT_TPM,     /* a connection to swtpm */
    HD_INHERIT_COUNT,
} HdInherited;

/* What a compatible machine starts from. Each is -1 where the hardware has no use for it. */
typedef struct {
    int firmware_fd;
    int video_bios_fd;
    int variables_fd; /* writable and as large as a layer, with the variables in their place */
    int tpm_state_fd; /* the TPM's state, of HD_TPM_STATE_BYTES; -1 if a saved state brings it */
} HdFirmwareFiles;

/* A socket's file name in the machine's directory, which is also its id in QEMU. NULL for what is
 * no socket. */
const char *hd_command_socket_name(HdInherited socket);

/* Those nodes as the command line has them, but with the child `top`: options for
 * "blockdev-reopen". */
json_t *hd_command_disk_views(const HdHardware *hardware, const char *top);

/* The machine starts paused, with an empty disk. With `incoming` it waits for a saved state. */
GStrv hd_command_new(const char *machine_id, const HdHardware *hardware, bool incoming);

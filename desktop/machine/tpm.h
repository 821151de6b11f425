/* A machine's TPM: a confined swtpm process, which ends with its QEMU.
 *
 * A saved state holds all of the TPM. A boot needs only what a TPM keeps while it is off. swtpm
 * writes that to a file in the machine's directory, and hd_tpm_store copies it to the end of the
 * disk, so that it goes wherever the disk goes. For a machine without a TPM, these do nothing. */
#pragma once

#include "desktop/machine/machine.h"

typedef struct HdTpm HdTpm;

/* Fails unless swtpm is installed. */
bool hd_tpm_check_host(GError **error);

/* Gives the connection for QEMU to inherit, or -1. `state_fd` is as in HdFirmwareFiles. */
HD_WAITS int hd_tpm_start(HdMachine *machine, int state_fd, GError **error);

/* Finds the process that an earlier service started. */
HD_WAITS void hd_tpm_adopt(HdMachine *machine);

HD_WAITS void hd_tpm_end(HdMachine *machine);
void hd_tpm_free(HdTpm *tpm);

/* -1 without a process. */
pid_t hd_tpm_pid(const HdMachine *machine);

/* Whether the disk's copy may be out of date. */
bool hd_tpm_has_changed(const HdMachine *machine);

/* Brings that copy up to date, and flushes the disk. Nothing else may change the machine's disk
 * meanwhile. */
HD_WAITS bool hd_tpm_store(HdMachine *machine, GError **error);

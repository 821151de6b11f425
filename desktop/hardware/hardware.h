/* The virtual computer that a saved state belongs to. A state loads only into the same one. */
#pragma once

#include "common/json.h"

typedef enum {
    HD_ACCEL_TCG,
    HD_ACCEL_KVM,
} HdAccel;

typedef enum {
    HD_PROFILE_VIRTIO,     /* for the images that we build */
    HD_PROFILE_COMPATIBLE, /* devices that every system has drivers for */
} HdProfile;

typedef enum {
    HD_FIRMWARE_BIOS,
    HD_FIRMWARE_UEFI,
} HdFirmware;

/* The flash memory for UEFI's variables. It lies in the disk's layers, after the last sector that
 * the guest sees, and so goes wherever the disk goes. */
#define HD_UEFI_VARIABLES_BYTES 540672

/* What a TPM keeps while it is off. It follows the variables. */
#define HD_TPM_STATE_BYTES 1048576

#define HD_TIME_ZONE_MAX_BYTES 63

/* The newest list of devices in command.c. Each earlier one can still be built. */
#define HD_DEVICES_VERSION 3

#define HD_CPU_MODEL_PATTERN "[A-Za-z0-9][A-Za-z0-9._-]{0,30}"

typedef struct {
    char model[32];
    bool is_named; /* by a recipe or an import, and so kept at a boot */

    /* Under KVM from list 2 on, once hd_cpu_fit has filled them in. */
    char vendor[13];    /* of the host, which the guest sees */
    char features[512]; /* how it differs from the model, as "sha-ni=off,ibpb=on" */
} HdCpu;

typedef struct {
    HdAccel accel;
    char machine_type[32]; /* versioned, so that a later QEMU builds the same computer */
    HdCpu cpu;
    int devices_version; /* of the pinned device list */
    int memory_mib;
    int cpus;
    int64_t disk_bytes; /* as the guest sees it */
    HdProfile profile;
    int idle_ppm; /* of a host processor, that its template used at rest; 0 if not measured */

    /* Of the compatible profile alone. */
    HdFirmware firmware;
    char time_zone[HD_TIME_ZONE_MAX_BYTES + 1]; /* that its clock shows */

    /* Under UEFI alone, from list 2 on. */
    bool has_secure_boot;
    bool has_tpm;
} HdHardware;

/* What an image that we build gets. */
HdHardware hd_hardware_new(HdAccel accel, int memory_mib, int cpus, int64_t disk_bytes);

/* Turns that into what an imported disk gets. Fails for a time zone that the host does not know. */
bool hd_hardware_make_compatible(HdHardware *hardware, HdFirmware firmware, const char *time_zone,
                                 GError **error);

/* Replaces the processor that it would get, unless `model` is NULL. Only the name's form is checked
 * here; hd_cpu_fit asks QEMU. */
bool hd_hardware_name_cpu(HdHardware *hardware, const char *model, GError **error);

/* What a disk that ran on `was` boots on today. */
HdHardware hd_hardware_renew(const HdHardware *was, HdAccel accel);

/* The size of each of the disk's layers, and where the TPM's state starts in them. */
int64_t hd_hardware_layer_bytes(const HdHardware *hardware);
int64_t hd_hardware_tpm_offset(const HdHardware *hardware);

bool hd_hardware_equal(const HdHardware *left, const HdHardware *right);

/* Fails with HD_ERROR_INCOMPATIBLE unless this release, under `accel`, can build it. */
bool hd_hardware_check(const HdHardware *hardware, HdAccel accel, GError **error);

json_t *hd_hardware_to_json(const HdHardware *hardware);
bool hd_hardware_from_json(const json_t *json, HdHardware *hardware, GError **error);

const char *hd_accel_name(HdAccel accel);
const char *hd_profile_name(HdProfile profile);
const char *hd_firmware_name(HdFirmware firmware);

/* `choice` is "auto", "kvm" or "tcg". Only "kvm" fails when KVM is unusable. */
bool hd_accel_choose(const char *choice, HdAccel *accel, GError **error);

/* Says why KVM cannot be used on this host, and how to mend it. */
bool hd_accel_check_kvm(GError **error);

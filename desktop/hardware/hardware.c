#include "desktop/hardware/hardware.h"

#include "common/file.h"

#include <fcntl.h>

enum {
    MAX_MEMORY_MIB = 64 * 1024,
    MAX_CPUS = 64,
};

HdHardware hd_hardware_new(HdAccel accel, int memory_mib, int cpus, int64_t disk_bytes) {
    return (HdHardware){
        .accel = accel,
        .machine_type = "pc-i440fx-7.2",
        .cpu = {"qemu64"}, /* the quickest to emulate; under KVM, hd_cpu_fit chooses another */
        .devices_version = HD_DEVICES_VERSION,
        .memory_mib = memory_mib,
        .cpus = cpus,
        .disk_bytes = disk_bytes,
    };
}

/* Windows needs SSE4.2 and POPCNT, which qemu64 lacks. */
static void choose_compatible_parts(HdHardware *hardware) {
    hardware->profile = HD_PROFILE_COMPATIBLE;
    g_strlcpy(hardware->machine_type, "pc-q35-7.2", sizeof hardware->machine_type);
    if (!hardware->cpu.is_named) {
        hardware->cpu = (HdCpu){"Westmere"};
    }
}

/* Text ends up in QEMU's options, and may come from an archive. */
static bool copy_matching(char *to, size_t capacity, const char *pattern, const char *text) {
    g_autofree char *whole = g_strdup_printf("^(?:%s)$", pattern);
    return g_strlcpy(to, text, capacity) < capacity &&
           g_regex_match_simple(whole, text, G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0);
}

/* GLib would also take a path. */
static bool copy_time_zone(HdHardware *hardware, const char *name) {
    return copy_matching(hardware->time_zone, sizeof hardware->time_zone,
                         "[A-Za-z][A-Za-z0-9/_+-]*", name);
}

static bool copy_model(HdCpu *cpu, const char *name) {
    return copy_matching(cpu->model, sizeof cpu->model, HD_CPU_MODEL_PATTERN, name);
}

bool hd_hardware_name_cpu(HdHardware *hardware, const char *model, GError **error) {
    if (!model) {
        return true;
    }
    hardware->cpu = (HdCpu){.is_named = true};
    return copy_model(&hardware->cpu, model) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "'%.80s' is not the name of a CPU model: give one like Skylake-Client-v3, "
                   "without options",
                   model);
}

bool hd_hardware_make_compatible(HdHardware *hardware, HdFirmware firmware, const char *time_zone,
                                 GError **error) {
    choose_compatible_parts(hardware);
    hardware->firmware = firmware;
    g_autoptr(GTimeZone) known =
        copy_time_zone(hardware, time_zone) ? g_time_zone_new_identifier(time_zone) : NULL;
    return known ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "there is no time zone '%.80s': give one like Europe/Berlin, or UTC", time_zone);
}

HdHardware hd_hardware_renew(const HdHardware *was, HdAccel accel) {
    HdHardware hardware = hd_hardware_new(accel, was->memory_mib, was->cpus, was->disk_bytes);
    hd_hardware_name_cpu(&hardware, was->cpu.is_named ? was->cpu.model : NULL, NULL);
    hardware.idle_ppm = accel == was->accel ? was->idle_ppm : 0;
    if (was->profile == HD_PROFILE_COMPATIBLE) {
        choose_compatible_parts(&hardware);
        hardware.firmware = was->firmware;
        hardware.has_secure_boot = was->has_secure_boot;
        hardware.has_tpm = was->has_tpm;
        memcpy(hardware.time_zone, was->time_zone, sizeof hardware.time_zone);
    }
    return hardware;
}

int64_t hd_hardware_layer_bytes(const HdHardware *hardware) {
    return hd_hardware_tpm_offset(hardware) + (hardware->has_tpm ? HD_TPM_STATE_BYTES : 0);
}

int64_t hd_hardware_tpm_offset(const HdHardware *hardware) {
    return hardware->disk_bytes +
           (hardware->firmware == HD_FIRMWARE_UEFI ? HD_UEFI_VARIABLES_BYTES : 0);
}

bool hd_hardware_equal(const HdHardware *left, const HdHardware *right) {
    g_autoptr(json_t) one = hd_hardware_to_json(left);
    g_autoptr(json_t) other = hd_hardware_to_json(right);
    return json_equal(one, other);
}

json_t *hd_hardware_to_json(const HdHardware *hardware) {
    json_t *json =
        json_pack("{s:s, s:s, s:s, s:i, s:i, s:i, s:I}", "accel", hd_accel_name(hardware->accel),
                  "machine_type", hardware->machine_type, "cpu_model", hardware->cpu.model,
                  "devices_version", hardware->devices_version, "memory_mib", hardware->memory_mib,
                  "cpus", hardware->cpus, "disk_bytes", (json_int_t)hardware->disk_bytes);
    if (hardware->profile != HD_PROFILE_VIRTIO) {
        json_object_update_new(json, json_pack("{s:s, s:s, s:s}", "profile",
                                               hd_profile_name(hardware->profile), "firmware",
                                               hd_firmware_name(hardware->firmware), "time_zone",
                                               hardware->time_zone));
    }
    if (hardware->devices_version >= 2) {
        const HdCpu *cpu = &hardware->cpu;
        json_object_update_new(json, json_pack("{s:b, s:s, s:s, s:i}", "cpu_named", cpu->is_named,
                                               "cpu_vendor", cpu->vendor, "cpu_features",
                                               cpu->features, "idle_ppm", hardware->idle_ppm));
    }
    if (hardware->has_secure_boot || hardware->has_tpm) {
        json_object_update_new(json,
                               json_pack("{s:b, s:b}", "secure_boot", hardware->has_secure_boot,
                                         "tpm", hardware->has_tpm));
    }
    return json;
}

static bool read_list_2(const json_t *json, HdHardware *hardware) {
    HdCpu *cpu = &hardware->cpu;
    const char *vendor = "", *features = "";
    int is_named = false;
    bool ok =
        json_unpack((json_t *)json, "{s?b, s?s, s?s, s?i}", "cpu_named", &is_named, "cpu_vendor",
                    &vendor, "cpu_features", &features, "idle_ppm", &hardware->idle_ppm) == 0;
    cpu->is_named = is_named;
    hardware->has_secure_boot = json_is_true(json_object_get(json, "secure_boot"));
    hardware->has_tpm = json_is_true(json_object_get(json, "tpm"));
    bool needs_uefi = hardware->has_secure_boot || hardware->has_tpm;
    return ok && (!needs_uefi || hardware->firmware == HD_FIRMWARE_UEFI) &&
           hardware->idle_ppm >= 0 && hardware->idle_ppm <= 1000000 &&
           copy_matching(cpu->vendor, sizeof cpu->vendor, "[ -~]*", vendor) &&
           copy_matching(cpu->features, sizeof cpu->features,
                         "(?:[a-z0-9][a-z0-9._-]*=(?:on|off)(?:,(?!$)|$))*", features);
}

static bool read_profile(const json_t *json, HdHardware *hardware) {
    if (!json_object_get(json, "profile")) {
        return true;
    }
    const char *profile = "", *firmware = "", *time_zone = "";
    json_unpack((json_t *)json, "{s:s, s:s, s:s}", "profile", &profile, "firmware", &firmware,
                "time_zone", &time_zone);
    hardware->profile = HD_PROFILE_COMPATIBLE;
    hardware->firmware = g_str_equal(firmware, "uefi") ? HD_FIRMWARE_UEFI : HD_FIRMWARE_BIOS;
    return g_str_equal(profile, hd_profile_name(hardware->profile)) &&
           g_str_equal(firmware, hd_firmware_name(hardware->firmware)) &&
           copy_time_zone(hardware, time_zone);
}

bool hd_hardware_from_json(const json_t *json, HdHardware *hardware, GError **error) {
    const char *accel = "", *machine_type = "", *cpu_model = "";
    json_int_t disk_bytes = 0;
    *hardware = (HdHardware){0};
    bool ok = json_unpack((json_t *)json, "{s:s, s:s, s:s, s:i, s:i, s:i, s:I}", "accel", &accel,
                          "machine_type", &machine_type, "cpu_model", &cpu_model, "devices_version",
                          &hardware->devices_version, "memory_mib", &hardware->memory_mib, "cpus",
                          &hardware->cpus, "disk_bytes", &disk_bytes) == 0 &&
              copy_matching(hardware->machine_type, sizeof hardware->machine_type,
                            "[A-Za-z0-9][A-Za-z0-9.-]*", machine_type) &&
              copy_model(&hardware->cpu, cpu_model) && hardware->memory_mib > 0 &&
              hardware->memory_mib <= MAX_MEMORY_MIB && hardware->cpus > 0 &&
              hardware->cpus <= MAX_CPUS && disk_bytes > 0 && disk_bytes <= G_MAXINT64 / 2 &&
              read_profile(json, hardware) &&
              (hardware->devices_version < 2 || read_list_2(json, hardware));
    hardware->accel = g_str_equal(accel, "kvm") ? HD_ACCEL_KVM : HD_ACCEL_TCG;
    hardware->disk_bytes = disk_bytes;
    return ok || hd_fail(error, HD_ERROR_DAMAGED, "the description of the hardware is damaged");
}

bool hd_hardware_check(const HdHardware *hardware, HdAccel accel, GError **error) {
    if (hardware->accel != accel) {
        return hd_fail(error, HD_ERROR_INCOMPATIBLE,
                       "it was saved under %s, and this service runs %s",
                       hd_accel_name(hardware->accel), hd_accel_name(accel));
    }
    if (hardware->devices_version < 1 || hardware->devices_version > HD_DEVICES_VERSION) {
        return hd_fail(error, HD_ERROR_INCOMPATIBLE,
                       "it was saved with device list %d, and this Hotdesk has only lists 1 to %d",
                       hardware->devices_version, HD_DEVICES_VERSION);
    }
    return true;
}

const char *hd_accel_name(HdAccel accel) {
    return accel == HD_ACCEL_KVM ? "kvm" : "tcg";
}

const char *hd_profile_name(HdProfile profile) {
    return profile == HD_PROFILE_COMPATIBLE ? "compatible" : "virtio";
}

const char *hd_firmware_name(HdFirmware firmware) {
    return firmware == HD_FIRMWARE_UEFI ? "uefi" : "bios";
}

/* Inside some virtual machines /dev/kvm opens although the processor offers no virtualisation, and
 * a guest then never boots. So the flags are checked too. */
bool hd_accel_check_kvm(GError **error) {
    g_autofree char *cpus = NULL;
    if (!g_file_get_contents("/proc/cpuinfo", &cpus, NULL, NULL) ||
        !g_regex_match_simple("^flags.*\\b(vmx|svm)\\b", cpus, G_REGEX_MULTILINE, 0)) {
        return hd_fail(error, HD_ERROR_UNSUPPORTED,
                       "the processor shows neither vmx nor svm: turn on virtualisation in the "
                       "firmware, or nested virtualisation if this is a virtual machine");
    }
    hd_autofd int device = open("/dev/kvm", O_RDWR | O_CLOEXEC);
    if (device < 0) {
        return hd_fail(error, HD_ERROR_UNSUPPORTED,
                       "cannot open /dev/kvm (%s): run `sudo adduser $USER kvm` and log in again",
                       g_strerror(errno));
    }
    return true;
}

bool hd_accel_choose(const char *choice, HdAccel *accel, GError **error) {
    if (g_str_equal(choice, "auto")) {
        *accel = hd_accel_check_kvm(NULL) ? HD_ACCEL_KVM : HD_ACCEL_TCG;
        return true;
    }
    *accel = g_str_equal(choice, "kvm") ? HD_ACCEL_KVM : HD_ACCEL_TCG;
    if (!g_str_equal(choice, hd_accel_name(*accel))) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "unknown accelerator \"%s\": use auto, kvm or tcg", choice);
    }
    return *accel == HD_ACCEL_TCG || hd_accel_check_kvm(error);
}

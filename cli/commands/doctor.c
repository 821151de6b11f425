/* Checks of the host. Each gives what it found, or fails with the fault and how to mend it. */
#include "cli/commands.h"
#include "cli/output.h"
#include "common/generation.h"
#include "common/home.h"
#include "common/task.h"
#include "desktop/hardware/command.h"
#include "desktop/host/apparmor.h"
#include "desktop/host/cgroup.h"
#include "desktop/host/confine_probe.h"
#include "identity/master_key.h"
#include "images/debian.h"
#include "images/image.h"
#include "images/namespaces.h"
#include "input/layout.h"
#include "provisioner/recovery/quarantine.h"
#include "service/service.h"

#include <gio/gio.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define GIB (INT64_C(1) << 30)
#define WANTED_MEMORY_BYTES (2 * GIB)
#define WANTED_DISK_BYTES (5 * GIB)

G_GNUC_PRINTF(2, 3)
static char *fault(GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    hd_error_set(error, HD_ERROR_UNSUPPORTED, "%s", message);
    return NULL;
}

/* What a program prints, or NULL if it is missing or fails. */
static char *output_of(const char *const *argv) {
    g_autofree char *text = NULL;
    int status = 0;
    bool ran =
        g_spawn_sync(NULL, (GStrv)argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL,
                     NULL, NULL, &text, NULL, &status, NULL);
    return ran && status == 0 ? g_steal_pointer(&text) : NULL;
}

static char *read_text(const char *path) {
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

/* The number after `label`, or -1. */
static int64_t number_after(const char *text, const char *label) {
    const char *found = text ? strstr(text, label) : NULL;
    return found ? g_ascii_strtoll(found + strlen(label), NULL, 10) : -1;
}

static char *check_qemu(const HdCall *call, GError **error) {
    g_autofree char *text = output_of(HD_STRINGS(HD_QEMU_PROGRAM, "-version"));
    if (!text) {
        return fault(error, HD_QEMU_PROGRAM " does not run: sudo apt install qemu-system-x86");
    }
    int major = (int)number_after(text, "version ");
    int minor = (int)number_after(text, ".");
    if (major < 7 || (major == 7 && minor < 2)) {
        return fault(error, "version %d.%d is too old: install 7.2 or later, as in Debian 12",
                     major, minor);
    }
    return g_strdup_printf("version %d.%d", major, minor);
}

static char *check_display(const HdCall *call, GError **error) {
    g_autofree char *displays = output_of(HD_STRINGS(HD_QEMU_PROGRAM, "-display", "help"));
    g_autofree char *devices = output_of(HD_STRINGS(HD_QEMU_PROGRAM, "-device", "help"));
    if (!displays || !strstr(displays, "\ndbus\n")) {
        return fault(error, "QEMU has no dbus display: sudo apt install qemu-system-common (from "
                            "QEMU 8 on, qemu-system-modules-opengl)");
    }
    if (!devices || !strstr(devices, "\"virtio-gpu-pci\"")) {
        return fault(error, "QEMU has no virtio-gpu: sudo apt install qemu-system-common");
    }
    return g_strdup("dbus and virtio-gpu");
}

static char *find_program(const char *program, const char *package, GError **error) {
    char *path = g_find_program_in_path(program);
    return path ? path : fault(error, "%s is missing: sudo apt install %s", program, package);
}

static char *check_qemu_img(const HdCall *call, GError **error) {
    return find_program("qemu-img", "qemu-utils", error);
}

static char *check_kvm(const HdCall *call, GError **error) {
    g_autoptr(GError) reason = NULL;
    return hd_accel_check_kvm(&reason)
               ? g_strdup("usable")
               : fault(error,
                       "%s. Until then desktops are emulated (TCG), which works but is slow "
                       "and is not a security boundary",
                       reason->message);
}

static char *check_mounts(const HdCall *call, GError **error) {
    return hd_confine_probe_mounts(error) ? g_strdup("holds: QEMU sees no file of ours") : NULL;
}

static char *check_landlock(const HdCall *call, GError **error) {
    return hd_confine_probe_landlock(error) ? g_strdup("holds: QEMU opens no file of ours") : NULL;
}

static char *check_filter(const HdCall *call, GError **error) {
    return hd_confine_probe_filter(error) ? g_strdup("holds: QEMU opens no socket") : NULL;
}

static HdAccel best_accel(void) {
    return hd_accel_check_kvm(NULL) ? HD_ACCEL_KVM : HD_ACCEL_TCG;
}

static HD_WAITS void start_confined_qemu(void *error) {
    hd_confine_probe_qemu(best_accel(), error);
}

static char *check_sandbox(const HdCall *call, GError **error) {
    g_autoptr(GError) reason = NULL;
    hd_task_run(start_confined_qemu, &reason);
    return reason ? fault(error,
                          "QEMU does not start when confined (%s): use Debian's, or one built "
                          "with seccomp and installed as PREFIX/bin/" HD_QEMU_PROGRAM,
                          reason->message)
                  : g_strdup("holds: QEMU starts confined, under its own seccomp sandbox");
}

static char *check_mmdebstrap(const HdCall *call, GError **error) {
    return find_program("mmdebstrap", "mmdebstrap", error);
}

static char *check_keyring(const HdCall *call, GError **error) {
    return g_file_test(HD_DEBIAN_KEYRING, G_FILE_TEST_EXISTS)
               ? g_strdup(HD_DEBIAN_KEYRING)
               : fault(error, "building an image needs Debian's keys: sudo apt install "
                              "debian-archive-keyring");
}

static char *check_namespaces(const HdCall *call, GError **error) {
    return hd_namespaces_check(error) ? g_strdup("available") : NULL;
}

static char *check_layouts(const HdCall *call, GError **error) {
    g_autoptr(HdLayout) layout = hd_layout_new("us", NULL);
    return layout ? g_strdup("found")
                  : fault(error, "the layout \"us\" does not load: sudo apt install xkb-data");
}

static char *check_yama(const HdCall *call, GError **error) {
    g_autofree char *text = read_text("/proc/sys/kernel/yama/ptrace_scope");
    int scope = (int)number_after(text, "");
    if (scope > 1) {
        return fault(error,
                     "ptrace_scope is %d, which makes snapshots slower: set "
                     "kernel.yama.ptrace_scope=1 with sysctl (from 3, that takes a reboot)",
                     scope);
    }
    return scope < 0 ? g_strdup("not in this kernel")
                     : g_strdup_printf("ptrace_scope is %d", scope);
}

static char *check_tracking(const HdCall *call, GError **error) {
    HdTracking tracking = HD_TRACKING_OFF;
    hd_tracking_choose("auto", &tracking, NULL);
    return tracking != HD_TRACKING_OFF
               ? g_strdup_printf("%s: a snapshot reads only what has changed",
                                 hd_tracking_name(tracking))
               : fault(error, "the kernel tracks no writes, so snapshots slow down as a guest is "
                              "used: use Linux 6.7 with the system calls userfaultfd and "
                              "pidfd_getfd allowed, or a kernel with CONFIG_MEM_SOFT_DIRTY");
}

/* Delegation goes with a process, so that of the home's service counts if it runs. */
static char *check_cgroups(const HdCall *call, GError **error) {
    pid_t service = hd_service_pid(hd_call_home(call));
    g_autoptr(GError) reason = NULL;
    g_autofree char *group = hd_cgroup_find_delegated(service > 0 ? service : getpid(), &reason);
    return group ? g_strdup_printf("%s is delegated: each machine gets a control group", group)
                 : fault(error,
                         "%s. Until then machines get no share of the processors, and no "
                         "limit from the kernel",
                         reason->message);
}

static char *check_memory(const HdCall *call, GError **error) {
    g_autofree char *text = read_text("/proc/meminfo");
    int64_t bytes = MAX(number_after(text, "MemAvailable:"), 0) * 1024;
    g_autofree char *size = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
    return bytes >= WANTED_MEMORY_BYTES
               ? g_strdup_printf("%s available", size)
               : fault(error, "only %s is available: end other programs until 2 GiB is", size);
}

/* The path itself if it exists, else the directory that it would be made in. */
static char *nearest_existing(const char *path) {
    char *existing = g_strdup(path);
    while (!g_file_test(existing, G_FILE_TEST_EXISTS)) {
        g_autofree char *missing = existing;
        existing = g_path_get_dirname(missing);
    }
    return existing;
}

static char *check_directory(const char *path, const char *option, GError **error) {
    g_autofree char *existing = nearest_existing(path);
    if (!g_file_test(existing, G_FILE_TEST_IS_DIR) || access(existing, W_OK | X_OK) < 0) {
        return fault(error, "%s is not a directory that you can write: mend that, or give %s",
                     existing, option);
    }
    return g_strconcat(path, strcmp(existing, path) == 0 ? "" : " (will be made)", NULL);
}

static char *check_home(const HdCall *call, GError **error) {
    return check_directory(hd_call_home(call), "--home", error);
}

static char *check_database(const HdCall *call, GError **error) {
    bool is_verified = false;
    return hd_generation_check(hd_call_home(call), &is_verified, error)
               ? g_strdup(is_verified ? "is the home's latest" : "will be taken as it is")
               : NULL;
}

/* A credential is given to the service alone, so a service that runs is the only proof of one. */
static char *check_master_key(const HdCall *call, GError **error) {
    const char *home = hd_call_home(call), *outside = hd_call_master_key(call);
    g_autofree char *awaited = hd_master_key_awaited(home);
    if (!outside && hd_master_key_is_unset(home)) {
        return g_strdup("will be made in the home");
    }
    if (!outside && awaited && hd_service_pid(home) > 0) {
        return g_strdup("is kept outside the home, and the running service has it");
    }
    g_auto(HdCipherKey) key = {0};
    return hd_master_key_load(home, outside, &key, error)
               ? g_strdup(outside ? outside : "is in the home")
               : NULL;
}

static char *check_key_privacy(const HdCall *call, GError **error) {
    const char *home = hd_call_home(call), *outside = hd_call_master_key(call);
    g_autofree char *inside = hd_home_path(home, HD_HOME_MASTER_KEY);
    g_autofree char *awaited = hd_master_key_awaited(home);
    if (outside && !awaited && g_file_test(inside, G_FILE_TEST_EXISTS)) {
        return fault(error,
                     "the home and its backups still hold the master key: once %s is safely kept, "
                     "remove %s and restart",
                     outside, inside);
    }
    const char *path = outside ? outside : inside;
    struct stat status;
    return stat(path, &status) == 0 && (status.st_mode & S_IROTH)
               ? fault(error, "the master key is readable by all users: chmod o= %s", path)
               : g_strdup("no stray or public master key was found");
}

static char *check_quarantine(const HdCall *call, GError **error) {
    g_autoptr(GArray) items = hd_quarantine_list(hd_call_home(call));
    return items->len == 0
               ? g_strdup("empty")
               : fault(error,
                       "%s%s set aside, as the database does not know it: put the right database "
                       "back, or see `hotdesk quarantine list`",
                       g_array_index(items, HdQuarantined, 0).id.text,
                       items->len > 1 ? " and more is" : " is");
}

static char *check_images(const HdCall *call, GError **error) {
    return check_directory(hd_call_images(call), "--images", error);
}

static char *check_disk(const HdCall *call, GError **error) {
    int64_t least_bytes = INT64_MAX;
    const char *fullest = hd_call_home(call);
    const char *const *paths = HD_STRINGS(hd_call_home(call), hd_call_images(call));
    for (; *paths; paths++) {
        g_autofree char *existing = nearest_existing(*paths);
        struct statvfs space;
        int64_t bytes = statvfs(existing, &space) ? 0 : (int64_t)(space.f_bavail * space.f_frsize);
        if (bytes < least_bytes) {
            least_bytes = bytes;
            fullest = *paths;
        }
    }
    g_autofree char *size = g_format_size_full(least_bytes, G_FORMAT_SIZE_IEC_UNITS);
    return least_bytes >= WANTED_DISK_BYTES
               ? g_strdup_printf("%s free", size)
               : fault(error, "only %s is free for %s: make room for 5 GiB", size, fullest);
}

static char *check_image(const HdCall *call, GError **error) {
    HdAccel accel = best_accel();
    g_autoptr(HdImage) image = hd_image_open(hd_call_images(call), "desktop", NULL, error);
    g_autofree char *template = image ? hd_image_template_directory(image, accel, error) : NULL;
    return template ? g_strdup_printf("desktop %s, for %s", image->version, hd_accel_name(accel))
                    : NULL;
}

static const struct {
    const char *name;
    char *(*run)(const HdCall *call, GError **error);
    bool essential; /* no desktop runs without it */
} checks[] = {
    {"qemu", check_qemu, true},
    {"display", check_display, true},
    {"qemu-img", check_qemu_img, true},
    {"kvm", check_kvm, false},
    {"sandbox", check_sandbox, true},
    {"mounts", check_mounts, false},
    {"landlock", check_landlock, false},
    {"filter", check_filter, false},
    {"mmdebstrap", check_mmdebstrap, false},
    {"keyring", check_keyring, false},
    {"namespaces", check_namespaces, false},
    {"layouts", check_layouts, true},
    {"yama", check_yama, false},
    {"tracking", check_tracking, false},
    {"cgroups", check_cgroups, false},
    {"memory", check_memory, false},
    {"disk", check_disk, false},
    {"home", check_home, true},
    {"database", check_database, true},
    {"master-key", check_master_key, true},
    {"key-privacy", check_key_privacy, false},
    {"quarantine", check_quarantine, false},
    {"images", check_images, true},
    {"image", check_image, false},
};

static bool install_apparmor_profile(HdCall *call, GError **error) {
    if (geteuid() != 0) {
        return hd_call_misuse(call, error, "--install-apparmor-profile needs root: use sudo");
    }
    g_autofree char *path = hd_apparmor_install_profile(error);
    if (path) {
        printf("Wrote and loaded %s. Restart Hotdesk if it is running.\n", path);
    }
    return path != NULL;
}

static bool examine(HdCall *call, GError **error) {
    if (hd_call_has(call, "install-apparmor-profile")) {
        return install_apparmor_profile(call, error);
    }
    g_autoptr(json_t) report = json_pack("{s:[], s:n}", "items", "next");
    int failures = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        g_autoptr(GError) failure = NULL;
        g_autofree char *finding = checks[i].run(call, &failure);
        const char *severity = checks[i].essential ? "failed" : "warning";
        failures += failure && checks[i].essential;
        json_array_append_new(json_object_get(report, "items"),
                              json_pack("{s:s, s:s, s:o}", "check", checks[i].name, "status",
                                        failure ? severity : "ok", "detail",
                                        hd_json_text(failure ? failure->message : finding, -1)));
    }
    hd_output_reply(call, report, NULL);
    return failures == 0 || hd_fail(error, HD_ERROR_UNSUPPORTED,
                                    "desktops cannot run here until what failed is mended");
}

const HdCommand hd_commands_doctor[] = {
    {
        .name = "doctor",
        .summary = "Check this host, and say how to mend each fault",
        .details = "The exit code is 1 if a check failed. A warning leaves it 0.",
        .options = HD_OPTIONS({"install-apparmor-profile", NULL,
                               "Do not check: on Ubuntu, let this program use user namespaces"}),
        .uses = HD_USES_HOME | HD_USES_IMAGES | HD_USES_MASTER_KEY | HD_USES_JSON,
        .examples = HD_STRINGS("hotdesk doctor", "hotdesk doctor --home /srv/hotdesk --json"),
        .run = examine,
    },
    {NULL},
};

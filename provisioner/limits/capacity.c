#include "provisioner/limits/capacity.h"

#include "desktop/host/host_memory.h"
#include "provisioner/limits/admission.h"
#include "provisioner/private.h"
#include "provisioner/store/tables.h"

#include <sys/statvfs.h>
#include <unistd.h>

static json_t *count_desktops(const HdProvisioner *provisioner) {
    json_t *counts = json_object();
    for (HdDesktopState state = 0; state <= HD_DESKTOP_FAILED; state++) {
        json_int_t count = 0;
        for (guint i = 0; i < provisioner->desktops->len; i++) {
            count += hd_desktop_state(provisioner->desktops->pdata[i]) == state;
        }
        json_object_set_new(counts, hd_desktop_state_name(state), json_integer(count));
    }
    return counts;
}

static void add(json_t *capacity, const char *name, int64_t amount) {
    json_object_set_new(capacity, name, json_integer(amount));
}

static void add_memory(const HdProvisioner *provisioner, json_t *capacity) {
    int64_t room = hd_memory_room(provisioner);
    add(capacity, "memory_total_bytes", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    add(capacity, "memory_available_bytes", hd_host_available_bytes());
    add(capacity, "memory_limit_bytes", provisioner->options.memory_limit_bytes);
    add(capacity, "memory_desktop_bytes", hd_memory_held_by_desktops(provisioner));
    add(capacity, "memory_base_bytes", hd_memory_held_by_bases(provisioner));
    add(capacity, "memory_room_bytes", MAX(room, 0));
}

static void add_disk(HdProvisioner *provisioner, json_t *capacity) {
    struct statvfs space = {0};
    statvfs(provisioner->options.home, &space);
    HdQuota used = {0};
    hd_tables_count_all_snapshots(provisioner->database, &used);
    add(capacity, "disk_total_bytes", (int64_t)(space.f_blocks * space.f_frsize));
    add(capacity, "disk_free_bytes", hd_free_disk_bytes(provisioner));
    add(capacity, "disk_reserve_bytes", provisioner->options.disk_reserve_bytes);
    add(capacity, "snapshots", used.snapshots);
    add(capacity, "snapshot_bytes", used.snapshot_bytes);
}

json_t *hd_capacity_describe(HdProvisioner *provisioner) {
    json_t *capacity =
        json_pack("{s:s, s:i, s:o}", "accel", hd_accel_name(provisioner->options.accel), "cpus",
                  (int)g_get_num_processors(), "desktops", count_desktops(provisioner));
    add_memory(provisioner, capacity);
    add_disk(provisioner, capacity);
    return capacity;
}

#include "provisioner/limits/admission.h"

#include "common/file.h"
#include "desktop/host/host_memory.h"
#include "provisioner/limits/quota.h"
#include "provisioner/private.h"

#define MIB ((int64_t)1024 * 1024)

/* Left to the host, beside a quarter of what the machines hold, for them to grow into. */
#define HOST_RESERVE_BYTES (256 * MIB)

/* An imported guest counts as running at once, and has by then hardly begun to boot. */
#define UNSEEN_BOOT_US ((int64_t)120 * G_USEC_PER_SEC)

int64_t hd_admission_estimate(const HdTemplateCache *cache, const HdState *state, bool boots) {
    int64_t pages = boots ? cache->template->page_count : state ? state->pages->len : 0;
    return HD_MACHINE_BYTES + pages * HD_PAGE_BYTES;
}

int64_t hd_memory_held_by(const HdDesktop *desktop) {
    return desktop->machine ? hd_memory_private_bytes(hd_machine_pid(desktop->machine)) : 0;
}

int64_t hd_memory_expected_of(const HdDesktop *desktop) {
    const HdDesktopRecord *record = &desktop->record;
    bool boots_unseen = record->hardware.profile == HD_PROFILE_COMPATIBLE &&
                        desktop->booted_at_us &&
                        g_get_monotonic_time() - desktop->booted_at_us < UNSEEN_BOOT_US;
    int64_t held = hd_memory_held_by(desktop);
    return desktop->machine && (record->status.is_booting || boots_unseen)
               ? MAX(held, record->hardware.memory_mib * MIB)
               : held;
}

static int64_t sum(const HdProvisioner *provisioner, int64_t (*measure)(const HdDesktop *)) {
    int64_t bytes = 0;
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        bytes += measure(provisioner->desktops->pdata[i]);
    }
    return bytes;
}

int64_t hd_memory_held_by_desktops(const HdProvisioner *provisioner) {
    return sum(provisioner, hd_memory_held_by);
}

static int64_t count_once(GHashTable *seen, HdBaseUsage base) {
    return g_hash_table_add(seen, GSIZE_TO_POINTER(base.inode)) ? base.bytes : 0;
}

/* A machine keeps its base alive after the cached base has gone, or the service that made it. */
int64_t hd_memory_held_by_bases(const HdProvisioner *provisioner) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    int64_t bytes = 0;
    for (guint i = 0; i < provisioner->caches->len; i++) {
        const HdTemplateCache *cache = provisioner->caches->pdata[i];
        for (guint j = 0; j < cache->bases->len; j++) {
            const HdCachedBase *cached = cache->bases->pdata[j];
            bytes += count_once(seen, hd_base_usage_of_file(cached->base->fd));
        }
    }
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        const HdDesktop *desktop = provisioner->desktops->pdata[i];
        if (desktop->machine) {
            bytes += count_once(seen, hd_base_usage_of_process(hd_machine_pid(desktop->machine)));
        }
    }
    return bytes;
}

static int64_t yet_to_write(const HdDesktop *desktop) {
    bool may_boot = desktop->record.status.is_booting || desktop->booted_at_us;
    return may_boot ? hd_memory_expected_of(desktop) - hd_memory_held_by(desktop) : 0;
}

typedef struct {
    int64_t bytes;
    int64_t held_bytes; /* by desktops */
    bool is_by_limit;   /* rather than by the host */
} Room;

static Room find_room(const HdProvisioner *provisioner) {
    int64_t held = hd_memory_held_by_desktops(provisioner);
    int64_t limit = provisioner->options.memory_limit_bytes;
    int64_t available = hd_host_available_bytes() - HOST_RESERVE_BYTES;
    int64_t under_limit = limit ? limit - held - hd_memory_held_by_bases(provisioner) : G_MAXINT64;
    int64_t room = MIN(available, under_limit) - held / 4 - provisioner->promised_bytes -
                   sum(provisioner, yet_to_write);
    return (Room){room, held, under_limit < available};
}

int64_t hd_memory_room(const HdProvisioner *provisioner) {
    return find_room(provisioner).bytes;
}

bool hd_admit_to_memory(HdProvisioner *provisioner, int64_t bytes, HdAdmission *admission,
                        GError **error) {
    Room room = find_room(provisioner);
    if (bytes > room.bytes) {
        return hd_fail(error, HD_ERROR_OUT_OF_MEMORY,
                       "not enough memory: this needs about %d MiB, and %s leaves %d MiB beside a "
                       "margin for the %d MiB that desktops hold; suspend or delete one",
                       (int)(bytes / MIB), room.is_by_limit ? "--memory-limit" : "the host",
                       (int)(MAX(room.bytes, 0) / MIB), (int)(room.held_bytes / MIB));
    }
    provisioner->promised_bytes += bytes;
    *admission = (HdAdmission){provisioner, bytes};
    return true;
}

bool hd_admit(HdProvisioner *provisioner, int64_t bytes, HdAdmission *admission, GError **error) {
    if (provisioner->closing) {
        return hd_fail(error, HD_ERROR_UNAVAILABLE, "the service is stopping");
    }
    return hd_admit_to_memory(provisioner, bytes, admission, error) &&
           hd_admit_to_disk(provisioner, error);
}

/* What the template's base has yet to grow by, once all of it is touched. */
static int64_t hole_bytes(const HdTemplateCache *cache) {
    int64_t filled = (int64_t)cache->template->state->pages->len * HD_PAGE_BYTES;
    for (guint i = 0; i < cache->bases->len; i++) {
        const HdCachedBase *cached = cache->bases->pdata[i];
        filled = *cached->state_id.text ? filled : hd_base_usage_of_file(cached->base->fd).bytes;
    }
    return (int64_t)cache->template->page_count * HD_PAGE_BYTES - filled;
}

/* Its present machine is about to end, and so gives back what it holds. */
bool hd_admit_machine(HdDesktop *desktop, const HdTemplateCache *cache, const HdState *state,
                      bool boots, HdAdmission *admission, GError **error) {
    int64_t own = hd_admission_estimate(cache, state, boots) - hd_memory_expected_of(desktop);
    own = MAX(own, 0);
    return hd_quota_allow_memory(desktop->provisioner, desktop->record.identity_id.text, own,
                                 error) &&
           hd_admit(desktop->provisioner, own + (boots ? hole_bytes(cache) : 0), admission, error);
}

bool hd_admit_migration(HdDesktop *desktop, HdAdmission *admission, GError **error) {
    int64_t holes = desktop->record.hardware.memory_mib * MIB -
                    hd_base_usage_of_process(hd_machine_pid(desktop->machine)).bytes;
    return holes < HD_MACHINE_BYTES ||
           hd_admit_to_memory(desktop->provisioner, holes, admission, error);
}

void hd_admission_clear(HdAdmission *admission) {
    if (admission->provisioner) {
        admission->provisioner->promised_bytes -= admission->bytes;
        admission->provisioner = NULL;
    }
}

int64_t hd_free_disk_bytes(HdProvisioner *provisioner) {
    return hd_file_system_free_bytes(provisioner->options.home);
}

bool hd_admit_to_disk(HdProvisioner *provisioner, GError **error) {
    return hd_capture_check_reserve(provisioner->options.home,
                                    provisioner->options.disk_reserve_bytes, error);
}

#include "provisioner/metrics.h"

#include "provisioner/cache/image_pool.h"
#include "provisioner/limits/admission.h"
#include "provisioner/private.h"
#include "provisioner/store/tables.h"

#include <unistd.h>

static const HdMetric desktops = {"hotdesk_desktops", HD_GAUGE, "Desktops, by state."};
static const HdMetric pooled = {"hotdesk_pool_ready", HD_GAUGE, "Desktops that are kept ready."};
static const HdMetric memory = {
    "hotdesk_memory_bytes", HD_GAUGE,
    "Memory held by desktops, by the bases that they share, and by the service."};

static void add_desktops(const HdProvisioner *provisioner, HdMetrics *metrics) {
    for (HdDesktopState state = 0; state <= HD_DESKTOP_FAILED; state++) {
        hd_metrics_declare(metrics, desktops, HD_STRINGS("state", hd_desktop_state_name(state)));
    }
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        const HdDesktop *desktop = provisioner->desktops->pdata[i];
        hd_metrics_add(metrics, desktops,
                       HD_STRINGS("state", hd_desktop_state_name(hd_desktop_state(desktop))), 1);
    }
}

static void add_amount(HdMetrics *metrics, const char *name, const char *help, int64_t amount) {
    hd_metrics_add(metrics, (HdMetric){name, HD_GAUGE, help}, NULL, (double)amount);
}

static void add_pools(const HdProvisioner *provisioner, HdMetrics *metrics) {
    int64_t images = 0;
    HdPoolCount committed = hd_image_pools_count(provisioner, NULL);
    hd_metrics_add(metrics, pooled, NULL, committed.ready);
    for (guint i = 0; i < provisioner->caches->len; i++) {
        const HdTemplateCache *cache = provisioner->caches->pdata[i];
        hd_metrics_add(metrics, pooled, NULL, cache->ready.length);
        images += cache->is_current;
    }
    add_amount(metrics, "hotdesk_pool_size", "Desktops that should be ready, for all images.",
               images * provisioner->options.pool_size + committed.size);
}

static void add_memory(const HdProvisioner *provisioner, HdMetrics *metrics) {
    hd_metrics_add(metrics, memory, HD_STRINGS("holder", "desktops"),
                   (double)hd_memory_held_by_desktops(provisioner));
    hd_metrics_add(metrics, memory, HD_STRINGS("holder", "bases"),
                   (double)hd_memory_held_by_bases(provisioner));
    hd_metrics_add(metrics, memory, HD_STRINGS("holder", "service"),
                   (double)hd_memory_private_bytes(getpid()));
    add_amount(metrics, "hotdesk_memory_limit_bytes", "The --memory-limit, or 0.",
               provisioner->options.memory_limit_bytes);
}

static void add_disk(HdProvisioner *provisioner, HdMetrics *metrics) {
    HdQuota used = {0};
    hd_tables_count_all_snapshots(provisioner->database, &used);
    add_amount(metrics, "hotdesk_stored_snapshots", "Snapshots that are kept.", used.snapshots);
    add_amount(metrics, "hotdesk_stored_snapshot_bytes", "What those added when they were taken.",
               used.snapshot_bytes);
    add_amount(metrics, "hotdesk_disk_free_bytes", "Free on the file system of the home.",
               hd_free_disk_bytes(provisioner));
    add_amount(metrics, "hotdesk_disk_reserve_bytes",
               "With less than this free, desktops and snapshots are refused.",
               provisioner->options.disk_reserve_bytes);
}

void hd_provisioner_add_gauges(HdProvisioner *provisioner, HdMetrics *metrics) {
    add_desktops(provisioner, metrics);
    add_pools(provisioner, metrics);
    add_memory(provisioner, metrics);
    add_disk(provisioner, metrics);
}

#include "provisioner/private.h"

#include "common/home.h"
#include "desktop/input/key_guard.h"
#include "images/image.h"
#include "provisioner/cache/image_pool.h"
#include "provisioner/cache/standby.h"
#include "provisioner/network.h"
#include "provisioner/store/commit_table.h"
#include "provisioner/store/tables.h"

enum {
    CLOSE_TIMEOUT_MS = 20000,
    CLOSE_POLL_MS = 10,
    MAX_LAYOUTS = 1000,
};

HD_WAITS HdProvisioner *hd_provisioner_open(const HdProvisionerOptions *options,
                                            HdDatabase *database, HdIdentityStore *identities,
                                            GError **error) {
    HdProvisioner *provisioner = g_new(HdProvisioner, 1);
    *provisioner = (HdProvisioner){
        .options = *options,
        .database = database,
        .identities = identities,
        .host = {options->launcher, hd_home_path(options->home, HD_HOME_MACHINES), true,
                 options->cgroup, hd_key_guard_new(), options->tracking},
        .pool_directory = hd_home_path(options->home, HD_HOME_POOL),
        .trash_directory = hd_home_path(options->home, HD_HOME_TRASH),
        .desktops = hd_desktops_new(),
        .desktops_by_id = g_hash_table_new(g_str_hash, g_str_equal),
        .quarantined_machines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .caches = g_ptr_array_new(),
        .layouts = g_hash_table_new(g_str_hash, g_str_equal),
    };
    if (!hd_tables_migrate(database, error) || !hd_commit_table_migrate(database, error) ||
        !hd_network_migrate(database, error) || !hd_provisioner_recover(provisioner, error)) {
        return NULL;
    }
    hd_enforce_start(provisioner);
    hd_task_start(hd_periodic_run, provisioner);
    hd_task_start(hd_disk_watch_run, provisioner);
    hd_task_start(hd_memory_watch_run, provisioner);
    hd_database_sync(database, NULL); /* which gives a new home its first generation */
    return provisioner;
}

static bool is_busy(const HdProvisioner *provisioner) {
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        const HdDesktop *desktop = provisioner->desktops->pdata[i];
        if (hd_lock_demand(&desktop->lock) > 0 || desktop->write_back_is_due) {
            return true;
        }
    }
    return provisioner->background_tasks > 0;
}

static HD_WAITS bool suspend_all(HdProvisioner *provisioner, GError **error) {
    bool ok = true;
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        g_autoptr(HdDesktop) desktop = hd_desktop_ref(provisioner->desktops->pdata[i]);
        g_autoptr(GError) failure = NULL;
        g_autoptr(HdLock) adopted = hd_desktop_lock(desktop, NULL);
        g_clear_pointer(&adopted, hd_lock_release);
        if (*desktop->record.machine_id.text &&
            !(hd_desktop_await_boot(desktop, &failure) && hd_desktop_suspend(desktop, &failure)) &&
            ok) {
            ok = false;
            g_propagate_prefixed_error(error, g_steal_pointer(&failure),
                                       "cannot suspend %s: ", desktop->record.id.text);
        }
    }
    return ok;
}

/* Leaving at any moment is safe. Waiting only spares the next start some work, and a guest the
 * time until then that it would spend paused. */
HD_WAITS bool hd_provisioner_close(HdProvisioner *provisioner, bool suspend, GError **error) {
    provisioner->closing = true;
    hd_condition_notify(&provisioner->changed);
    bool ok = !suspend || suspend_all(provisioner, error);
    for (guint i = 0; i < provisioner->caches->len; i++) {
        hd_template_cache_fill(provisioner->caches->pdata[i]);
        hd_image_pools_trim(provisioner->caches->pdata[i]);
    }
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        hd_standby_tend(provisioner->desktops->pdata[i]);
    }
    int64_t deadline_us = hd_deadline_after_ms(CLOSE_TIMEOUT_MS);
    while (is_busy(provisioner) && g_get_monotonic_time() < deadline_us) {
        hd_task_sleep_ms(CLOSE_POLL_MS);
    }
    return ok;
}

void hd_provisioner_listen(HdProvisioner *provisioner, HdDesktopListener listener, void *data) {
    provisioner->listener = listener;
    provisioner->listener_data = data;
}

const char *hd_provisioner_home(const HdProvisioner *provisioner) {
    return provisioner->options.home;
}

HdDatabase *hd_provisioner_database(const HdProvisioner *provisioner) {
    return provisioner->database;
}

const GPtrArray *hd_provisioner_desktops(const HdProvisioner *provisioner) {
    return provisioner->desktops;
}

HdDesktop *hd_provisioner_find(const HdProvisioner *provisioner, const char *id) {
    return g_hash_table_lookup(provisioner->desktops_by_id, id);
}

static int count_ready(const HdProvisioner *provisioner, const char *image) {
    guint ready = 0;
    for (guint i = 0; i < provisioner->caches->len; i++) {
        const HdTemplateCache *cache = provisioner->caches->pdata[i];
        ready += g_str_equal(cache->origin.image, image) ? cache->ready.length : 0;
    }
    return (int)ready;
}

bool hd_provisioner_has_image(const HdProvisioner *provisioner, const char *name) {
    g_autoptr(HdImage) image = hd_image_open(provisioner->options.images, name, NULL, NULL);
    return image != NULL;
}

json_t *hd_provisioner_images(HdProvisioner *provisioner) {
    g_autoptr(GPtrArray) images = hd_image_list(provisioner->options.images);
    json_t *items = json_array();
    for (guint i = 0; i < images->len; i++) {
        const HdImage *image = images->pdata[i];
        json_t *item = hd_image_to_json(image);
        json_object_set_new(item, "pool",
                            json_pack("{s:i, s:i}", "size", provisioner->options.pool_size, "ready",
                                      count_ready(provisioner, image->name)));
        json_array_append_new(items, item);
    }
    return items;
}

HdLayout *hd_provisioner_layout(HdProvisioner *provisioner, const char *name, GError **error) {
    HdLayout *layout = g_hash_table_lookup(provisioner->layouts, name);
    if (!layout && g_hash_table_size(provisioner->layouts) >= MAX_LAYOUTS) {
        hd_error_set(error, HD_ERROR_TOO_MANY_REQUESTS,
                     "the service already holds %d keyboard layouts", MAX_LAYOUTS);
    } else if (!layout && (layout = hd_layout_new(name, error))) {
        g_hash_table_insert(provisioner->layouts, g_strdup(name), layout);
    }
    return layout;
}

char *hd_provisioner_directory(HdProvisioner *provisioner, const char *identity_id,
                               const char *kind, const char *id) {
    g_autofree char *identity = hd_identity_directory(provisioner->identities, identity_id);
    return g_build_filename(identity, kind, id, NULL);
}

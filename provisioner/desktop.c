#include "provisioner/private.h"

#include "common/home.h"
#include "common/log.h"
#include "desktop/guest/capabilities.h"
#include "provisioner/network.h"
#include "provisioner/store/disposal.h"
#include "provisioner/store/lineage.h"
#include "provisioner/store/tables.h"

HdDesktop *hd_desktop_new(HdProvisioner *provisioner, const HdDesktopRecord *record,
                          GError **error) {
    const HdSettings *settings = &record->settings;
    HdLayout *layout = hd_provisioner_layout(provisioner, settings->keyboard, error);
    if (!layout) {
        return NULL;
    }
    HdDesktop *desktop = g_rc_box_new0(HdDesktop);
    desktop->record = *record;
    desktop->provisioner = provisioner;
    desktop->directory = hd_provisioner_directory(provisioner, record->identity_id.text,
                                                  HD_HOME_DESKTOPS, record->id.text);
    /* A screen changes less than once a millisecond, so this keeps `seq` rising across restarts. */
    uint64_t seq = (uint64_t)MAX(hd_clock_now_ms() - record->created_ms, 0);
    desktop->screen = hd_screen_new(settings->screen_width, settings->screen_height, seq);
    desktop->performer = hd_performer_new(layout, settings->screen_width, settings->screen_height);
    desktop->volume = hd_volume_new(NULL, desktop->directory, NULL);
    desktop->network = hd_desktop_network_new(desktop);
    desktop->used_at_us = g_get_monotonic_time();
    g_ptr_array_add(provisioner->desktops, hd_desktop_ref(desktop));
    g_hash_table_insert(provisioner->desktops_by_id, desktop->record.id.text, desktop);
    return desktop;
}

HdDesktop *hd_desktop_new_stored(HdProvisioner *provisioner, const HdDesktopRecord *record,
                                 const GArray *layers, GError **error) {
    HdDesktop *desktop = hd_desktop_new(provisioner, record, error);
    if (desktop) {
        desktop->revision = MAX(record->revision, 1);
        g_array_append_vals(desktop->volume->layers, layers->data, layers->len);
    }
    return desktop;
}

HdDesktop *hd_desktop_find_by_name(HdProvisioner *provisioner, const char *identity_id,
                                   const char *name) {
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        HdDesktop *desktop = provisioner->desktops->pdata[i];
        if (g_str_equal(desktop->record.identity_id.text, identity_id) &&
            g_str_equal(desktop->record.name, name)) {
            return desktop;
        }
    }
    return NULL;
}

void hd_desktop_unlist(HdDesktop *desktop, HdDesktopEvent why) {
    desktop->deleted = true;
    hd_desktop_announce(desktop, why);
    hd_condition_notify(&desktop->changed);
    g_hash_table_remove(desktop->provisioner->desktops_by_id, desktop->record.id.text);
    g_ptr_array_remove(desktop->provisioner->desktops, desktop);
}

static void desktop_clear(void *data) {
    HdDesktop *desktop = data;
    g_assert(!desktop->machine);
    hd_network_free(desktop->network);
    hd_screen_free(desktop->screen);
    hd_performer_free(desktop->performer);
    hd_volume_free(desktop->volume);
    g_clear_pointer(&desktop->parent_files, g_ptr_array_unref);
    g_free(desktop->input_at_load);
    g_free(desktop->directory);
}

HdDesktop *hd_desktop_ref(HdDesktop *desktop) {
    return g_rc_box_acquire(desktop);
}

void hd_desktop_unref(HdDesktop *desktop) {
    g_rc_box_release_full(desktop, desktop_clear);
}

GPtrArray *hd_desktops_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)hd_desktop_unref);
}

const char *hd_desktop_id(const HdDesktop *desktop) {
    return desktop->record.id.text;
}

const char *hd_desktop_owner_id(const HdDesktop *desktop) {
    return desktop->record.identity_id.text;
}

const char *hd_desktop_directory(const HdDesktop *desktop) {
    return desktop->directory;
}

const HdDesktopRecord *hd_desktop_record(const HdDesktop *desktop) {
    return &desktop->record;
}

HdScreen *hd_desktop_screen(const HdDesktop *desktop) {
    return desktop->screen;
}

HdPerformer *hd_desktop_performer(const HdDesktop *desktop) {
    return desktop->performer;
}

HdNetwork *hd_desktop_network(const HdDesktop *desktop) {
    return desktop->network;
}

HdDesktopState hd_desktop_state(const HdDesktop *desktop) {
    return hd_status_state(&desktop->record.status);
}

bool hd_desktop_is_deleted(const HdDesktop *desktop) {
    return desktop->deleted;
}

HdMachine *hd_desktop_machine(const HdDesktop *desktop) {
    return desktop->machine;
}

static bool fail_deleted(const HdDesktop *desktop, GError **error) {
    if (*hd_tables_owner(desktop->provisioner->database, desktop->record.id.text).text) {
        return hd_fail(error, HD_ERROR_UNAVAILABLE, HD_MOVING_MESSAGE);
    }
    return hd_fail(error, HD_ERROR_NOT_FOUND, "the desktop %s was deleted",
                   desktop->record.id.text);
}

bool hd_desktop_store(HdDesktop *desktop, GError **error) {
    if (desktop->deleted) {
        return fail_deleted(desktop, error);
    }
    const HdProvisioner *provisioner = desktop->provisioner;
    HdDatabase *database = provisioner->database;
    HdDesktopRecord *record = &desktop->record;
    record->revision = desktop->revision + 1;
    hd_database_begin(database);
    bool ok = (desktop->revision > 0 ||
               (hd_lineage_add(database, provisioner->identities, record->id.text,
                               record->identity_id.text, error) &&
                hd_disposable_remove(database, record->id.text, error))) &&
              hd_tables_put_desktop(database, record, desktop->volume->layers, error);
    if (!hd_database_end(database, ok, error)) {
        return false;
    }
    desktop->revision++;
    return true;
}

static void log_event(const HdDesktop *desktop, HdDesktopEvent event) {
    static const char *const names[][2] = {
        [HD_DESKTOP_CREATED] = {"desktop.created", "created"},
        [HD_DESKTOP_STATE_CHANGED] = {"desktop.state"},
        [HD_DESKTOP_RESTORED] = {"desktop.restored", "restored"},
        [HD_DESKTOP_DELETED] = {"desktop.deleted", "deleted"},
        [HD_DESKTOP_ARRIVED] = {"desktop.arrived", "arrived"},
        [HD_DESKTOP_DEPARTED] = {"desktop.departed", "departed"},
    };
    const HdDesktopRecord *record = &desktop->record;
    const char *verb = names[event][1],
               *state = verb ? NULL : hd_desktop_state_name(hd_status_state(&record->status));
    if (desktop->revision > 0) {
        hd_log(state && hd_status_state(&record->status) == HD_DESKTOP_FAILED ? G_LOG_LEVEL_WARNING
                                                                              : G_LOG_LEVEL_MESSAGE,
               names[event][0],
               json_pack("{s:s, s:s, s:s?, s:o, s:o}", "desktop_id", record->id.text, "identity_id",
                         record->identity_id.text, "state", state, "cause",
                         hd_json_text_or_null(state ? hd_cause_name(record->status.cause) : ""),
                         "reason",
                         hd_json_text_or_null(state ? hd_status_reason(&record->status) : "")),
               "desktop %s", verb ? verb : state);
    }
}

void hd_desktop_announce(HdDesktop *desktop, HdDesktopEvent event) {
    HdProvisioner *provisioner = desktop->provisioner;
    log_event(desktop, event);
    if (provisioner->listener &&
        (!desktop->deleted || event == HD_DESKTOP_DELETED || event == HD_DESKTOP_DEPARTED)) {
        provisioner->listener(desktop, event, provisioner->listener_data);
    }
}

void hd_desktop_enter(HdDesktop *desktop, HdPhase phase, HdCause cause, const char *detail) {
    if (desktop->deleted) {
        return;
    }
    hd_status_enter(&desktop->record.status, phase, cause, detail);
    /* If this fails, as on a full disk, a restart learns the same from the machine. */
    g_autoptr(GError) failure = NULL;
    if (!hd_desktop_store(desktop, &failure)) {
        g_warning("%s: %s", desktop->record.id.text, failure->message);
    }
    hd_condition_notify(&desktop->changed);
    hd_desktop_announce(desktop, HD_DESKTOP_STATE_CHANGED);
}

HD_WAITS HdLock *hd_desktop_lock(HdDesktop *desktop, GError **error) {
    while (desktop->record.status.phase == HD_PHASE_ADOPTING && !desktop->deleted) {
        hd_condition_wait(&desktop->changed, HD_NO_DEADLINE);
    }
    g_autoptr(HdLock) held = hd_lock_acquire(&desktop->lock);
    if (desktop->deleted) {
        fail_deleted(desktop, error);
        return NULL;
    }
    return g_steal_pointer(&held);
}

bool hd_desktop_fail_not_running(const HdDesktop *desktop, GError **error) {
    const HdDesktopRecord *record = &desktop->record;
    if (desktop->deleted) {
        return fail_deleted(desktop, error);
    }
    const HdStatus *status = &record->status;
    HdDesktopState state = hd_status_state(status);
    const char *way_out = state == HD_DESKTOP_STARTING             ? "try again once it runs"
                          : hd_cause_is_disk(status->cause)        ? "resume it once there is room"
                          : status->phase == HD_PHASE_UNRESPONSIVE ? "wait, or stop it by force"
                          : status->phase == HD_PHASE_SUSPENDED || status->phase == HD_PHASE_PAUSED
                              ? "resume it"
                              : "start it, or restore a snapshot";
    const char *reason = hd_status_reason(status);
    return hd_fail(error, HD_ERROR_NOT_RUNNING, "the desktop is %s%s%s%s: %s",
                   hd_desktop_state_name(state), *reason ? " (" : "", reason, *reason ? ")" : "",
                   way_out);
}

HD_WAITS bool hd_desktop_open_volume(HdDesktop *desktop, GError **error) {
    if (!desktop->cache) {
        desktop->cache =
            hd_template_cache_open(desktop->provisioner, &desktop->record.origin, error);
        desktop->volume->template = desktop->cache ? desktop->cache->template : NULL;
    }
    return desktop->cache != NULL;
}

/* Any request resumes a suspended desktop, so that can do what it could when it was saved. */
static int capabilities_of(const HdDesktop *desktop) {
    const HdDesktopRecord *record = &desktop->record;
    if (hd_status_state(&record->status) != HD_DESKTOP_RUNNING &&
        hd_status_state(&record->status) != HD_DESKTOP_SUSPENDED) {
        return 0;
    }
    return desktop->machine             ? hd_capabilities_of(desktop->machine)
           : record->knows_capabilities ? record->capabilities
                                        : hd_capabilities_presumed(record->hardware.profile);
}

json_t *hd_desktop_to_json(const HdDesktop *desktop) {
    const HdDesktopRecord *record = &desktop->record;
    HdIdentity owner = {0};
    hd_identity_get(desktop->provisioner->identities, record->identity_id.text, &owner, NULL);
    json_t *json = json_pack(
        "{s:s, s:s, s:s, s:s, s:o, s:o, s:s, s:s, s:s, s:{s:i, s:i}, s:s, s:i, s:i, s:o, s:o, s:o}",
        "id", record->id.text, "identity", owner.name, "name", record->name, "state",
        hd_desktop_state_name(hd_status_state(&record->status)), "cause",
        hd_json_text_or_null(hd_cause_name(record->status.cause)), "reason",
        hd_json_text_or_null(hd_status_reason(&record->status)), "image",
        hd_desktop_record_image(record), "image_version", hd_desktop_record_image_version(record),
        "accel", hd_accel_name(record->hardware.accel), "screen", "width",
        hd_screen_width(desktop->screen), "height", hd_screen_height(desktop->screen), "keyboard",
        record->settings.keyboard, "memory_mib", record->hardware.memory_mib, "cpus",
        record->hardware.cpus, "snapshot", hd_json_text_or_null(record->snapshot_id.text),
        "forked_from", hd_json_text_or_null(record->forked_from.text), "created_at",
        hd_json_time(record->created_ms));
    json_object_set_new(json, "restored_at", hd_json_time(record->restored_ms));
    json_object_set_new(json, "last_snapshot", hd_json_text_or_null(record->last_snapshot_id.text));
    const HdLoss *loss = &record->loss;
    if (loss->at_ms) {
        json_object_set_new(json, "lost",
                            json_pack("{s:s, s:s, s:o, s:o}", "worker", loss->worker, "snapshot",
                                      loss->snapshot_id.text, "since", hd_json_time(loss->since_ms),
                                      "at", hd_json_time(loss->at_ms)));
    }
    hd_desktop_record_show_settings(record, json);
    int capabilities = capabilities_of(desktop);
    json_object_set_new(json, "capabilities", hd_capabilities_to_json(capabilities));
    json_object_set_new(json, "os",
                        hd_capabilities_os_to_json(capabilities, record->hardware.profile));
    return json;
}

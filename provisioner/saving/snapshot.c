#include "provisioner/saving/snapshot.h"

#include "common/crash.h"
#include "common/home.h"
#include "identity/legal_hold.h"
#include "provisioner/cache/standby.h"
#include "provisioner/limits/admission.h"
#include "provisioner/limits/quota.h"
#include "provisioner/private.h"
#include "provisioner/saving/supply.h"
#include "provisioner/store/disposal.h"
#include "snapshots/files.h"

char *hd_snapshot_directory(HdProvisioner *provisioner, const HdSnapshot *snapshot) {
    char *borrowed = hd_supply_borrowed_directory(provisioner, snapshot->id.text);
    return borrowed ? borrowed
                    : hd_provisioner_directory(provisioner, snapshot->identity_id.text,
                                               HD_HOME_SNAPSHOTS, snapshot->id.text);
}

bool hd_snapshot_find(HdProvisioner *provisioner, const char *id, HdSnapshot *snapshot) {
    return hd_tables_get_snapshot(provisioner->database, id, snapshot) ||
           hd_supply_find_borrowed(provisioner, id, snapshot);
}

static HdSnapshot describe(const HdDesktop *desktop, const HdState *state,
                           const HdSnapshotOptions *options, const HdCaptureReport *report,
                           int64_t now_ms) {
    const HdDesktopRecord *record = &desktop->record;
    int64_t expires_in_s = options->expires_in_s >= 0
                               ? options->expires_in_s
                               : desktop->provisioner->options.snapshot_retention_s;
    HdSnapshot snapshot = {
        .id = state->id,
        .identity_id = record->identity_id,
        .desktop_id = record->id,
        .bytes = report->stored_bytes,
        .pause_us = report->pause_us,
        .method = report->by_migration ? HD_METHOD_MIGRATION : HD_METHOD_PRIVATE_PAGES,
        .created_ms = now_ms,
        .expires_ms = expires_in_s ? now_ms + expires_in_s * 1000 : 0,
    };
    g_strlcpy(snapshot.label, options->label ? options->label : "", sizeof snapshot.label);
    g_strlcpy(snapshot.image, hd_desktop_record_image(record), sizeof snapshot.image);
    return snapshot;
}

static bool record_snapshot(HdDesktop *desktop, HdSnapshot *snapshot, GError **error) {
    HdProvisioner *provisioner = desktop->provisioner;
    HdId before = desktop->record.snapshot_id, last = desktop->record.last_snapshot_id;
    HdSnapshot parent;
    /* A fork into another identity starts a tree of its own. */
    if (hd_snapshot_find(provisioner, before.text, &parent) &&
        g_str_equal(parent.identity_id.text, snapshot->identity_id.text)) {
        snapshot->parent_id = parent.id;
    }
    desktop->record.snapshot_id = desktop->record.last_snapshot_id = snapshot->id;
    hd_database_begin(provisioner->database);
    bool ok = hd_tables_add_snapshot(provisioner->database, snapshot, error) &&
              hd_desktop_store(desktop, error);
    if (!hd_database_end(provisioner->database, ok, error)) {
        desktop->record.snapshot_id = before;
        desktop->record.last_snapshot_id = last;
        return false;
    }
    return true;
}

bool hd_snapshot_destroy(HdProvisioner *provisioner, const HdSnapshot *snapshot, GError **error) {
    HdSnapshot present; /* its parent may have changed since the caller read it */
    if (!hd_snapshot_find(provisioner, snapshot->id.text, &present)) {
        return true;
    }
    if (!hd_tables_remove_snapshot(provisioner->database, &present, error)) {
        return false;
    }
    /* This one field changes without the desktop's lock, which a stuck guest may hold for long. */
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        HdDesktop *desktop = provisioner->desktops->pdata[i];
        if (desktop->record.status.phase != HD_PHASE_CREATING &&
            g_str_equal(desktop->record.snapshot_id.text, present.id.text)) {
            desktop->record.snapshot_id = present.parent_id;
            hd_standby_tend(desktop);
            hd_desktop_write_back_soon(desktop);
        }
    }
    hd_template_caches_forget(provisioner, present.id.text);
    hd_crash_point("snapshot's record removed");
    g_autofree char *directory = hd_snapshot_directory(provisioner, &present);
    hd_dispose_after_sync(provisioner, directory);
    return true;
}

HD_WAITS bool hd_snapshot_delete(HdProvisioner *provisioner, const HdSnapshot *snapshot,
                                 GError **error) {
    HdTarget target = {snapshot->identity_id.text, snapshot->desktop_id.text};
    return hd_legal_hold_check(provisioner->identities, target, error) &&
           hd_snapshot_destroy(provisioner, snapshot, error) &&
           hd_disposal_flush(provisioner, error);
}

void hd_snapshot_expire(HdProvisioner *provisioner, const HdSnapshot *snapshot) {
    HdTarget target = {snapshot->identity_id.text, snapshot->desktop_id.text};
    if (hd_audit_allow_expiry(provisioner->options.audit, target, "snapshot.expire",
                              snapshot->id.text, NULL)) {
        hd_snapshot_destroy(provisioner, snapshot, NULL);
    }
}

static void remove_surplus(const HdDesktop *desktop) {
    const HdDesktopRecord *record = &desktop->record;
    if (record->keep_snapshots > 0) {
        g_autoptr(GArray) surplus = hd_tables_surplus_snapshots(
            desktop->provisioner->database, record->id.text, record->keep_snapshots);
        for (guint i = 0; i < surplus->len; i++) {
            hd_snapshot_expire(desktop->provisioner, &g_array_index(surplus, HdSnapshot, i));
        }
    }
}

HD_WAITS bool hd_snapshot_take(HdDesktop *desktop, const HdSnapshotOptions *options,
                               HdSnapshot *snapshot, GError **error) {
    HdProvisioner *provisioner = desktop->provisioner;
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, error);
    if (!held || !hd_quota_allow_snapshot(provisioner, desktop->record.identity_id.text, error) ||
        !hd_admit_to_disk(provisioner, error) || !hd_desktop_wake(desktop, error)) {
        return false;
    }
    desktop->used_at_us = g_get_monotonic_time();
    /* Before the pause, so that all that the guest does afterwards is later than the snapshot. */
    int64_t began_ms = hd_clock_now_ms();
    HdCaptureReport report;
    g_autoptr(HdState) state = hd_desktop_capture(desktop, false, &report, error);
    if (!state) {
        return false;
    }
    *snapshot = describe(desktop, state, options, &report, began_ms);
    g_autofree char *directory = hd_snapshot_directory(provisioner, snapshot);
    bool linked = hd_disposable_add(provisioner->database, snapshot->id.text, error) &&
                  hd_files_link(state, desktop->directory, directory, error);
    hd_crash_point("snapshot linked");
    if (!linked || (options->durable && !hd_provisioner_sync(provisioner, directory, error)) ||
        !record_snapshot(desktop, snapshot, error)) {
        hd_dispose_now(provisioner, directory);
        return false;
    }
    hd_crash_point("snapshot stored");
    remove_surplus(desktop);
    hd_standby_follow_snapshot(desktop);
    hd_desktop_merge_soon(desktop);
    return !options->durable || hd_provisioner_sync(provisioner, desktop->directory, error);
}

bool hd_snapshot_blame_if_gone(HdProvisioner *provisioner, const HdSnapshot *snapshot,
                               GError **error) {
    HdSnapshot present;
    if (hd_snapshot_find(provisioner, snapshot->id.text, &present)) {
        return false;
    }
    g_clear_error(error);
    hd_error_set(error, HD_ERROR_NOT_FOUND, "the snapshot %s was deleted meanwhile",
                 snapshot->id.text);
    return true;
}

static bool blame_snapshot(HdProvisioner *provisioner, const HdSnapshot *snapshot, GError **error) {
    if (hd_snapshot_blame_if_gone(provisioner, snapshot, error)) {
        return false;
    }
    if (error && hd_error_is(*error, HD_ERROR_INCOMPATIBLE)) {
        g_autoptr(GError) cause = g_steal_pointer(error);
        return hd_fail(error, HD_ERROR_INCOMPATIBLE,
                       "cannot load %s: %s. Restoring it with {\"discard_memory\":true} boots from "
                       "its disk alone",
                       snapshot->id.text, cause->message);
    }
    g_prefix_error(error, "cannot load %s: ", snapshot->id.text);
    return false;
}

HD_WAITS bool hd_open_snapshot_read(HdProvisioner *provisioner, const char *state_id,
                                    HdOpenSnapshot *open, GError **error) {
    open->state = hd_provisioner_read_state(open->directory, state_id, error);
    HdNotes notes;
    HdTemplateCache *cache = open->state && hd_notes_from_json(open->state->notes, &notes, error)
                                 ? hd_template_cache_open(provisioner, &notes.origin, error)
                                 : NULL;
    open->source = (HdSource){cache, open->state, open->directory};
    return cache != NULL;
}

HD_WAITS bool hd_snapshot_open(HdProvisioner *provisioner, const HdSnapshot *snapshot,
                               HdOpenSnapshot *open, GError **error) {
    open->directory = hd_snapshot_directory(provisioner, snapshot);
    bool ok = hd_supply_state(provisioner, snapshot->id.text, snapshot->identity_id.text,
                              open->directory, error) &&
              hd_open_snapshot_read(provisioner, snapshot->id.text, open, error);
    open->source.snapshot_id = snapshot->id;
    return ok || blame_snapshot(provisioner, snapshot, error);
}

void hd_open_snapshot_clear(HdOpenSnapshot *open) {
    g_clear_pointer(&open->state, hd_state_free);
    g_clear_pointer(&open->directory, g_free);
}

HD_WAITS bool hd_snapshot_restore(HdDesktop *desktop, const HdSnapshot *snapshot, bool disk_only,
                                  GError **error) {
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, error);
    g_auto(HdOpenSnapshot) open = {0};
    if (!held || !hd_snapshot_open(desktop->provisioner, snapshot, &open, error)) {
        return false;
    }
    open.source.disk_only = disk_only;
    if (!hd_desktop_replace_machine(desktop, &open.source, error)) {
        return blame_snapshot(desktop->provisioner, snapshot, error);
    }
    hd_desktop_announce(desktop, HD_DESKTOP_RESTORED);
    hd_desktop_merge_soon(desktop);
    if (!disk_only) {
        hd_template_cache_expect_loads(open.source.cache, desktop->record.identity_id.text,
                                       open.state, open.directory, 1);
        hd_standby_follow_restore(desktop);
    }
    return true;
}

json_t *hd_snapshot_to_json(HdProvisioner *provisioner, const HdSnapshot *snapshot) {
    static const char *const methods[] = {"private_pages", "migration", "import"};
    HdIdentity owner = {0};
    hd_identity_get(provisioner->identities, snapshot->identity_id.text, &owner, NULL);
    return json_pack(
        "{s:s, s:o, s:s, s:o, s:o, s:s, s:I, s:f, s:s, s:o, s:o}", "id", snapshot->id.text,
        "parent", hd_json_text_or_null(snapshot->parent_id.text), "identity", owner.name, "desktop",
        hd_json_text_or_null(snapshot->desktop_id.text), "label",
        hd_json_text_or_null(snapshot->label), "image", snapshot->image, "bytes",
        (json_int_t)snapshot->bytes, "pause_ms", (double)snapshot->pause_us / 1000, "method",
        methods[snapshot->method], "created_at", hd_json_time(snapshot->created_ms), "expires_at",
        hd_json_time(snapshot->expires_ms));
}

json_t *hd_snapshot_list(HdProvisioner *provisioner, HdSnapshotFilter filter) {
    g_autoptr(GArray) snapshots =
        hd_tables_list_snapshots(provisioner->database, &filter, &filter.after);
    json_t *items = json_array();
    for (guint i = 0; i < snapshots->len; i++) {
        json_array_append_new(
            items, hd_snapshot_to_json(provisioner, &g_array_index(snapshots, HdSnapshot, i)));
    }
    filter.limit = 1;
    g_autoptr(GArray) more = hd_tables_list_snapshots(provisioner->database, &filter, NULL);
    return json_pack("{s:o, s:o?}", "items", items, "next",
                     more->len ? json_sprintf("%lld", (long long)filter.after) : NULL);
}

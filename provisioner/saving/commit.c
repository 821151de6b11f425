#include "provisioner/saving/commit.h"

#include "common/crash.h"
#include "common/file.h"
#include "common/home.h"
#include "identity/legal_hold.h"
#include "images/image.h"
#include "provisioner/cache/image_pool.h"
#include "provisioner/limits/admission.h"
#include "provisioner/limits/quota.h"
#include "provisioner/private.h"
#include "provisioner/saving/supply.h"
#include "provisioner/store/disposal.h"
#include "snapshots/files.h"

char *hd_commit_directory(HdProvisioner *provisioner, const HdCommit *commit) {
    return hd_provisioner_directory(provisioner, commit->identity_id.text, HD_HOME_IMAGES,
                                    commit->state_id.text);
}

bool hd_commit_find(HdProvisioner *provisioner, const char *name, HdCommit *commit) {
    return hd_commit_table_get(provisioner->database, name, commit);
}

/* Whether the identity owns it or has a grant. */
static bool is_open_to(HdProvisioner *provisioner, const HdCommit *commit,
                       const char *identity_id) {
    return g_str_equal(commit->identity_id.text, identity_id) ||
           hd_commit_table_has_grant(provisioner->database, commit->label.name, identity_id);
}

static bool check_no_hold(HdProvisioner *provisioner, const HdCommit *commit, GError **error) {
    HdTarget target = {commit->identity_id.text, commit->desktop_id.text};
    return hd_legal_hold_check(provisioner->identities, target, error);
}

/* Leaves `previous` all zeroes if the name is new. */
static bool claim_name(const HdDesktop *desktop, const char *name, HdCommit *previous,
                       GError **error) {
    HdProvisioner *provisioner = desktop->provisioner;
    const char *owner_id = desktop->record.identity_id.text;
    *previous = (HdCommit){0};
    bool exists = hd_commit_find(provisioner, name, previous);
    /* "desktop" is what everyone gets by default, also before it is built. */
    if (g_str_equal(name, "desktop") || hd_provisioner_has_image(provisioner, name) ||
        (exists && !g_str_equal(previous->identity_id.text, owner_id))) {
        return hd_fail(error, HD_ERROR_CONFLICT, "the image name '%s' is taken: choose another",
                       name);
    }
    return exists ? check_no_hold(provisioner, previous, error)
                  : hd_quota_allow_snapshot(provisioner, owner_id, error);
}

static void discard_files(HdProvisioner *provisioner, const HdCommit *commit) {
    hd_template_caches_forget(provisioner, commit->state_id.text);
    g_autofree char *directory = hd_commit_directory(provisioner, commit);
    hd_dispose_after_sync(provisioner, directory);
}

static HdCommit describe(const HdDesktop *desktop, const char *name) {
    const HdDesktopRecord *record = &desktop->record;
    HdCommit commit = {
        .identity_id = record->identity_id,
        .desktop_id = record->id,
        .state_id = hd_id_new("snp"),
        .settings = record->settings,
        .hardware = record->hardware,
        .created_ms = hd_clock_now_ms(),
    };
    /* An imported guest chooses its own size. */
    commit.settings.screen_width = hd_screen_width(desktop->screen);
    commit.settings.screen_height = hd_screen_height(desktop->screen);
    g_autofree char *digest =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, commit.state_id.text, -1);
    g_snprintf(commit.label.version, sizeof commit.label.version, "%.16s", digest);
    g_strlcpy(commit.label.name, name, sizeof commit.label.name);
    g_strlcpy(commit.base_image, record->origin.image, sizeof commit.base_image);
    g_strlcpy(commit.base_version, record->origin.version, sizeof commit.base_version);
    return commit;
}

typedef struct {
    HdState *state;
    const char *from;
    const char *to;
    HdCommit *commit;
    GError **error;
    bool ok;
} Copy;

/* The same packs and layers, under a state of its own whose notes name the image. */
static void copy_state(void *data) {
    Copy *copy = data;
    HdState *state = copy->state;
    HdNotes notes;
    if (!hd_notes_from_json(state->notes, &notes, copy->error) ||
        !hd_files_link(state, copy->from, copy->to, copy->error)) {
        return;
    }
    notes.committed = copy->commit->label;
    json_object_update_new(state->notes, hd_notes_to_json(&notes));
    state->id = copy->commit->state_id;
    copy->ok = hd_files_write_state(copy->to, state, copy->error);
    g_autoptr(GPtrArray) names = hd_files_of(state);
    hd_files_sweep(copy->to, names);
    copy->commit->bytes = hd_files_total_bytes(copy->to);
}

/* Another commit may have taken the name meanwhile, or an erasure the desktop. */
static bool publish(HdDesktop *desktop, const HdCommit *commit, HdCommit *previous,
                    GError **error) {
    HdDatabase *database = desktop->provisioner->database;
    hd_database_begin(database);
    bool ok =
        hd_desktop_store(desktop, error) &&
        claim_name(desktop, commit->label.name, previous, error) &&
        hd_commit_table_put(database, commit, error) &&
        hd_disposable_remove(database, commit->state_id.text, error) &&
        (!*previous->state_id.text || hd_disposable_add(database, previous->state_id.text, error));
    return hd_database_end(database, ok, error);
}

HD_WAITS bool hd_commit_make(HdDesktop *desktop, const char *name, HdCommit *commit,
                             GError **error) {
    HdProvisioner *provisioner = desktop->provisioner;
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, error);
    HdCommit previous;
    if (!held || !hd_name_check(name, "image name", error) ||
        !claim_name(desktop, name, &previous, error) || !hd_admit_to_disk(provisioner, error) ||
        !hd_desktop_wake(desktop, error)) {
        return false;
    }
    desktop->used_at_us = g_get_monotonic_time();
    HdCaptureReport report;
    g_autoptr(HdState) state = hd_desktop_capture(desktop, false, &report, error);
    if (!state) {
        return false;
    }
    *commit = describe(desktop, name);
    g_autofree char *directory = hd_commit_directory(provisioner, commit);
    Copy copy = {state, desktop->directory, directory, commit, error};
    if (hd_disposable_add(provisioner->database, commit->state_id.text, error)) {
        hd_task_offload(copy_state, &copy);
    }
    hd_crash_point("image linked");
    if (!copy.ok || !hd_provisioner_sync(provisioner, directory, error) ||
        !publish(desktop, commit, &previous, error)) {
        discard_files(provisioner, commit);
        return false;
    }
    hd_crash_point("image stored");
    hd_desktop_merge_soon(desktop);
    if (*previous.state_id.text) {
        discard_files(provisioner, &previous);
    }
    return hd_disposal_flush(provisioner, error);
}

static HD_WAITS bool open_commit(HdProvisioner *provisioner, const HdCommit *commit,
                                 HdOpenSnapshot *open, GError **error) {
    hd_open_snapshot_clear(open);
    open->directory = hd_commit_directory(provisioner, commit);
    if (!hd_supply_state(provisioner, commit->state_id.text, commit->identity_id.text,
                         open->directory, error) ||
        !hd_open_snapshot_read(provisioner, commit->state_id.text, open, error)) {
        g_prefix_error(error, "cannot load the image %s: ", commit->label.name);
        return false;
    }
    return true;
}

HD_WAITS bool hd_image_source_open(HdProvisioner *provisioner, const char *identity_id,
                                   const char *name, HdOpenSnapshot *open, GError **error) {
    HdCommit commit;
    while (hd_commit_find(provisioner, name, &commit) &&
           is_open_to(provisioner, &commit, identity_id) &&
           !hd_provisioner_has_image(provisioner, name)) {
        g_autoptr(GError) failure = NULL;
        bool ok = open_commit(provisioner, &commit, open, &failure);
        /* Otherwise it was replaced or deleted while it was read. */
        if (hd_commit_table_has_state(provisioner->database, commit.state_id.text)) {
            if (!ok) {
                g_propagate_error(error, g_steal_pointer(&failure));
            }
            return ok;
        }
    }
    hd_open_snapshot_clear(open);
    if (!hd_supply_image(provisioner, name, error)) {
        return false;
    }
    open->source = (HdSource){hd_template_cache_open_current(provisioner, name, error)};
    open->source.disk_only =
        open->source.cache && !hd_template_was_booted(open->source.cache->template);
    return open->source.cache != NULL;
}

HD_WAITS bool hd_commit_set_grant(HdProvisioner *provisioner, const HdCommit *commit,
                                  const char *identity_id, bool granted, GError **error) {
    if (g_str_equal(commit->identity_id.text, identity_id)) {
        return hd_fail(error, HD_ERROR_CONFLICT,
                       "that identity owns the image '%s', and so can always use it",
                       commit->label.name);
    }
    return hd_commit_table_set_grant(provisioner->database, commit->label.name, identity_id,
                                     granted, error) &&
           hd_database_sync(provisioner->database, error);
}

bool hd_commit_destroy(HdProvisioner *provisioner, const HdCommit *commit, GError **error) {
    HdDatabase *database = provisioner->database;
    hd_database_begin(database);
    bool ok = hd_commit_table_remove(database, commit->label.name, error) &&
              hd_disposable_add(database, commit->state_id.text, error);
    if (!hd_database_end(database, ok, error)) {
        return false;
    }
    discard_files(provisioner, commit);
    return true;
}

HD_WAITS bool hd_commit_delete(HdProvisioner *provisioner, const HdCommit *commit, GError **error) {
    return check_no_hold(provisioner, commit, error) &&
           hd_commit_destroy(provisioner, commit, error) && hd_disposal_flush(provisioner, error);
}

static json_t *name_of(HdProvisioner *provisioner, const HdId *identity_id) {
    HdIdentity identity = {0};
    hd_identity_get(provisioner->identities, identity_id->text, &identity, NULL);
    return json_string(identity.name);
}

json_t *hd_commit_to_json(HdProvisioner *provisioner, const HdCommit *commit, bool with_grants) {
    const HdHardware *hardware = &commit->hardware;
    json_t *json = hd_image_to_json(&(HdImage){
        .name = (char *)commit->label.name,
        .version = (char *)commit->label.version,
        .keyboard = (char *)commit->settings.keyboard,
        .screen_width = commit->settings.screen_width,
        .screen_height = commit->settings.screen_height,
        .memory_mib = hardware->memory_mib,
        .cpus = hardware->cpus,
        .disk_bytes = hardware->disk_bytes,
        .created_ms = commit->created_ms,
        .profile = hardware->profile,
        .firmware = hardware->firmware,
        .has_secure_boot = hardware->has_secure_boot,
        .has_tpm = hardware->has_tpm,
    });
    HdPoolCount pool = hd_image_pools_count(provisioner, commit->state_id.text);
    json_object_update_new(
        json, json_pack("{s:s, s:o, s:[s], s:{s:s, s:s}, s:I, s:{s:i, s:i}}", "kind", "committed",
                        "identity", name_of(provisioner, &commit->identity_id), "accels",
                        hd_accel_name(hardware->accel), "base", "name", commit->base_image,
                        "version", commit->base_version, "bytes", (json_int_t)commit->bytes, "pool",
                        "size", pool.size, "ready", pool.ready));
    if (with_grants) {
        g_autoptr(GArray) ids = hd_commit_table_grants(provisioner->database, commit->label.name);
        json_t *names = json_array();
        for (guint i = 0; i < ids->len; i++) {
            json_array_append_new(names, name_of(provisioner, &g_array_index(ids, HdId, i)));
        }
        json_object_set_new(json, "grants", names);
    }
    return json;
}

void hd_commit_list(HdProvisioner *provisioner, const HdActor *actor, json_t *items) {
    g_autoptr(GArray) commits = hd_commit_table_list(provisioner->database, NULL);
    for (guint i = 0; i < commits->len; i++) {
        const HdCommit *commit = &g_array_index(commits, HdCommit, i);
        bool sees_all = hd_actor_may_see(actor, commit->identity_id.text, HD_PERMISSION_NOTHING);
        if (sees_all || is_open_to(provisioner, commit, actor->identity.id.text)) {
            json_array_append_new(items, hd_commit_to_json(provisioner, commit, sees_all));
        }
    }
}

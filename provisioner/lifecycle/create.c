/* New desktops, one at a time or as forks. */
#include "provisioner/lifecycle/lifecycle.h"

#include "provisioner/limits/admission.h"
#include "provisioner/limits/quota.h"
#include "provisioner/private.h"
#include "provisioner/store/commit_table.h"
#include "provisioner/store/disposal.h"

/* Waits for one that is still being made, which may yet fail. */
static HD_WAITS HdDesktop *find_finished(HdProvisioner *provisioner, const HdCreate *request) {
    HdDesktop *found;
    while ((found = hd_desktop_find_by_name(provisioner, request->identity_id, request->name))) {
        g_autoptr(HdDesktop) desktop = hd_desktop_ref(found);
        if (desktop->record.status.phase != HD_PHASE_CREATING) {
            return g_steal_pointer(&desktop);
        }
        hd_lock_release(hd_lock_acquire(&desktop->lock));
    }
    return NULL;
}

static bool check_same_source(const HdDesktop *desktop, const HdCreate *request, GError **error) {
    const HdDesktopRecord *record = &desktop->record;
    if (!request->snapshot && !request->image) {
        return true;
    }
    const char *has = request->snapshot && *record->forked_from.text
                          ? record->forked_from.text
                          : hd_desktop_record_image(record);
    const char *wants = request->snapshot ? request->snapshot->id.text : request->image;
    return g_str_equal(has, wants) || hd_fail(error, HD_ERROR_CONFLICT,
                                              "the identity's desktop \"%s\" (%s) was made from "
                                              "%s, not %s: choose another name, or delete it",
                                              record->name, record->id.text, has, wants);
}

static HD_WAITS HdDesktop *make(HdProvisioner *provisioner, const HdCreate *request,
                                const HdSource *source, GError **error) {
    HdNotes notes = {.settings = source->cache->settings};
    if (source->state && !hd_notes_from_json(source->state->notes, &notes, error)) {
        return NULL;
    }
    HdDesktopRecord record = {
        .id = hd_id_new("dsk"),
        .identity_id = hd_id_from(request->identity_id),
        .created_ms = hd_clock_now_ms(),
        .origin = source->cache->origin,
        .settings = notes.settings,
        .hardware = source->cache->template->state->hardware,
        .forked_from = source->snapshot_id,
        .idle_suspend_s = provisioner->options.idle_suspend_s,
    };
    g_autofree char *generated = g_strdup_printf("fork-%.10s", record.id.text + strlen("dsk_"));
    g_strlcpy(record.name, request->name ? request->name : generated, sizeof record.name);
    hd_desktop_record_apply(&record, request->settings);
    g_autoptr(HdDesktop) desktop =
        hd_quota_allow_desktops(provisioner, request->identity_id, 1, error)
            ? hd_desktop_new(provisioner, &record, error)
            : NULL;
    if (!desktop) {
        return NULL;
    }
    g_autoptr(HdLock) held = hd_lock_acquire(&desktop->lock);
    bool made = hd_disposable_add(provisioner->database, record.id.text, error) &&
                hd_desktop_replace_machine(desktop, source, error);
    /* The clock and names can follow the reply; what the caller asked for cannot. */
    if (made && !source->disk_only &&
        (desktop->record.pending & (HD_PENDING_KEYBOARD | HD_PENDING_SCREEN))) {
        made =
            hd_desktop_require_guest_program(desktop, error) && hd_desktop_prepare(desktop, error);
    }
    if (!made) {
        hd_desktop_remove(desktop, NULL);
        hd_database_sync(provisioner->database, NULL);
        hd_desktop_remove_files(desktop);
        return NULL;
    }
    hd_desktop_announce(desktop, HD_DESKTOP_CREATED);
    return hd_desktop_ref(desktop);
}

HD_WAITS HdDesktop *hd_desktop_create(HdProvisioner *provisioner, const HdCreate *request,
                                      bool *created, GError **error) {
    const char *image = request->image ? request->image : "desktop";
    *created = false;
    g_autoptr(HdDesktop) desktop = find_finished(provisioner, request);
    g_auto(HdOpenSnapshot) open = {0};
    g_auto(HdReservation) reservation = {request->identity_id, request->name, 1};
    if (!desktop) {
        if (!hd_quota_reserve(provisioner, &reservation, error)) {
            return NULL;
        }
        if (request->snapshot) {
            if (!hd_snapshot_open(provisioner, request->snapshot, &open, error)) {
                return NULL;
            }
        } else if (!hd_image_source_open(provisioner, request->identity_id, image, &open, error)) {
            return NULL;
        }
        desktop = find_finished(provisioner, request);
    }
    if (desktop) {
        return check_same_source(desktop, request, error) ? g_steal_pointer(&desktop) : NULL;
    }
    *created = true;
    g_autoptr(GError) failure = NULL;
    desktop = make(provisioner, request, &open.source, &failure);
    if (!desktop && open.state && !request->snapshot &&
        !hd_commit_table_has_state(provisioner->database, open.state->id.text)) {
        hd_error_set(error, HD_ERROR_IMAGE_NOT_FOUND,
                     "the image '%s' was replaced or deleted meanwhile", image);
    } else if (!desktop) {
        g_propagate_error(error, g_steal_pointer(&failure));
    }
    if (!desktop && request->snapshot) {
        hd_snapshot_blame_if_gone(provisioner, request->snapshot, error);
    }
    if (desktop && open.state) {
        hd_template_cache_expect_loads(open.source.cache, request->identity_id, open.state,
                                       open.directory, 1);
    }
    if (desktop && open.source.disk_only && !hd_desktop_await_boot(desktop, error)) {
        return NULL;
    }
    return g_steal_pointer(&desktop);
}

typedef struct {
    HdProvisioner *provisioner;
    const HdCreate *request;
    const HdSource *source;
    unsigned unstarted;
    unsigned workers;
    HdCondition finished;
    GPtrArray *desktops;
    GError *failure;
} Fork;

static HD_WAITS void make_forks(void *data) {
    Fork *fork = data;
    while (fork->unstarted > 0 && !fork->failure) {
        fork->unstarted--;
        g_autoptr(GError) failure = NULL;
        HdDesktop *desktop = make(fork->provisioner, fork->request, fork->source, &failure);
        if (desktop) {
            g_ptr_array_add(fork->desktops, desktop);
        } else if (!fork->failure) {
            fork->failure = g_steal_pointer(&failure);
        }
    }
    fork->workers--;
    hd_condition_notify(&fork->finished);
}

HD_WAITS GPtrArray *hd_desktop_fork(HdProvisioner *provisioner, const HdCreate *request,
                                    unsigned count, GError **error) {
    g_auto(HdOpenSnapshot) open = {0};
    g_auto(HdAdmission) all = {0};
    g_auto(HdReservation) reservation = {request->identity_id, .count = count};
    if (!hd_quota_reserve(provisioner, &reservation, error) ||
        !hd_quota_allow_desktops(provisioner, request->identity_id, count, error) ||
        !hd_snapshot_open(provisioner, request->snapshot, &open, error) ||
        !hd_admit(provisioner, count * hd_admission_estimate(open.source.cache, NULL, false), &all,
                  error)) {
        return NULL;
    }
    hd_admission_clear(&all); /* that only refuses early; each fork is admitted as it starts */
    hd_template_cache_expect_loads(open.source.cache, request->identity_id, open.state,
                                   open.directory, count);
    g_autoptr(GPtrArray) desktops = hd_desktops_new();
    Fork fork = {
        provisioner,         request, &open.source, count, MIN(count, g_get_num_processors()),
        .desktops = desktops};
    for (unsigned i = 0; i < fork.workers; i++) {
        hd_task_start(make_forks, &fork);
    }
    while (fork.workers > 0) {
        hd_condition_wait(&fork.finished, HD_NO_DEADLINE);
    }
    if (!fork.failure) {
        return g_steal_pointer(&desktops);
    }
    for (guint i = 0; i < desktops->len; i++) {
        hd_desktop_destroy(desktops->pdata[i], NULL);
    }
    g_propagate_error(error, fork.failure);
    hd_snapshot_blame_if_gone(provisioner, request->snapshot, error);
    return NULL;
}

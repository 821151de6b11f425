#include "provisioner/saving/prune.h"

#include "common/file.h"
#include "images/remove.h"
#include "provisioner/private.h"
#include "provisioner/recovery/quarantine.h"
#include "provisioner/saving/commit.h"
#include "provisioner/saving/snapshot.h"

static void add_user(GHashTable *users, const char *image, const char *version, const char *user) {
    g_hash_table_insert(users, g_build_filename(image, version, NULL), g_strdup(user));
}

static const char *user_of(GHashTable *users, const HdImage *image) {
    g_autofree char *key = g_build_filename(image->name, image->version, NULL);
    return g_hash_table_lookup(users, key);
}

/* A damaged snapshot cannot be loaded, and so needs no image. Any other failure may pass. */
static HD_WAITS bool add_snapshot(HdProvisioner *provisioner, const HdSnapshot *snapshot,
                                  GHashTable *users, GError **error) {
    g_autofree char *directory = hd_snapshot_directory(provisioner, snapshot);
    g_autoptr(GError) failure = NULL;
    g_autoptr(HdState) state = hd_provisioner_read_state(directory, snapshot->id.text, &failure);
    HdNotes notes;
    if (state && hd_notes_from_json(state->notes, &notes, NULL)) {
        add_user(users, notes.origin.image, notes.origin.version, snapshot->id.text);
    }
    return state || hd_error_is(failure, HD_ERROR_DAMAGED) ||
           hd_fail(error, HD_ERROR_CONFLICT, "cannot tell which image %s stands on: %s",
                   snapshot->id.text, failure->message);
}

static HD_WAITS bool add_quarantined(HdProvisioner *provisioner, GHashTable *users,
                                     GError **error) {
    g_autoptr(GArray) items = hd_quarantine_list(provisioner->options.home);
    for (guint i = 0; i < items->len; i++) {
        const HdQuarantined *item = &g_array_index(items, HdQuarantined, i);
        g_auto(HdContents) contents = {0};
        if (!hd_quarantine_read(provisioner, item, &contents, NULL)) {
            return hd_fail(error, HD_ERROR_CONFLICT,
                           "cannot tell which image %s stands on: first delete it from quarantine",
                           item->id.text);
        }
        add_user(users, contents.origin.image, contents.origin.version, item->id.text);
    }
    return true;
}

/* Something that stands on each version, by "NAME/VERSION". Nothing waits after the last page of
 * snapshots, so the answer holds until the caller does. */
static HD_WAITS GHashTable *find_users(HdProvisioner *provisioner, GError **error) {
    g_autoptr(GHashTable) users = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!add_quarantined(provisioner, users, error)) {
        return NULL;
    }
    HdSnapshotFilter filter = {.limit = HD_PAGE_MAX_ITEMS};
    for (bool has_more = true; has_more;) {
        g_autoptr(GArray) page =
            hd_tables_list_snapshots(provisioner->database, &filter, &filter.after);
        for (guint i = 0; i < page->len; i++) {
            if (!add_snapshot(provisioner, &g_array_index(page, HdSnapshot, i), users, error)) {
                return NULL;
            }
        }
        has_more = page->len > 0;
    }
    g_autoptr(GArray) commits = hd_commit_table_list(provisioner->database, NULL);
    for (guint i = 0; i < commits->len; i++) {
        const HdCommit *commit = &g_array_index(commits, HdCommit, i);
        add_user(users, commit->base_image, commit->base_version, commit->label.name);
    }
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        const HdDesktopRecord *record = &((HdDesktop *)provisioner->desktops->pdata[i])->record;
        add_user(users, record->origin.image, record->origin.version, record->id.text);
    }
    return g_steal_pointer(&users);
}

static bool withdraw(HdProvisioner *provisioner, const HdImage *image, GError **error) {
    if (!hd_image_withdraw(provisioner->options.images, image, error)) {
        return false;
    }
    for (guint i = 0; i < provisioner->caches->len; i++) {
        HdTemplateCache *cache = provisioner->caches->pdata[i];
        if (g_str_equal(cache->origin.image, image->name) &&
            g_str_equal(cache->origin.version, image->version)) {
            hd_template_cache_close(cache);
        }
    }
    return true;
}

HD_WAITS json_t *hd_prune_versions(HdProvisioner *provisioner, bool dry_run, GError **error) {
    const char *images = provisioner->options.images;
    hd_autofd int lock = hd_image_begin_removal(images, error);
    g_autoptr(GHashTable) users = lock < 0 ? NULL : find_users(provisioner, error);
    if (!users) {
        return NULL;
    }
    g_autoptr(GPtrArray) versions = hd_image_list_versions(images);
    g_autoptr(json_t) items = json_array();
    bool ok = true;
    for (guint i = 0; ok && i < versions->len; i++) {
        const HdImage *image = versions->pdata[i];
        if (!user_of(users, image) && !hd_image_is_current(images, image)) {
            ok = dry_run || withdraw(provisioner, image, error);
            json_array_append_new(
                items, json_pack("{s:s, s:s}", "name", image->name, "version", image->version));
        }
    }
    if (!dry_run) {
        hd_image_finish_removal(images);
    }
    return ok ? g_steal_pointer(&items) : NULL;
}

HD_WAITS bool hd_prune_image(HdProvisioner *provisioner, const char *name, GError **error) {
    const char *images = provisioner->options.images;
    hd_autofd int lock = hd_image_begin_removal(images, error);
    g_autoptr(GHashTable) users = lock < 0 ? NULL : find_users(provisioner, error);
    if (!users) {
        return false;
    }
    g_autoptr(GPtrArray) versions = hd_image_list_versions(images);
    for (guint i = versions->len; i-- > 0;) {
        const HdImage *image = versions->pdata[i];
        if (!g_str_equal(image->name, name)) {
            g_ptr_array_remove_index(versions, i);
        } else if (user_of(users, image)) {
            return hd_fail(error, HD_ERROR_CONFLICT,
                           "%s stands on the image '%s': first delete the desktops, snapshots and "
                           "committed images that do",
                           user_of(users, image), name);
        }
    }
    bool ok = true;
    for (guint i = 0; ok && i < versions->len; i++) {
        ok = withdraw(provisioner, versions->pdata[i], error);
    }
    hd_image_finish_removal(images);
    return ok;
}

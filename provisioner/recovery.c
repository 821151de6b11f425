/* Starting up after any end. The database says what was acknowledged: its desktops are adopted, and
 * every process and file that it does not name is removed. */
#include "provisioner/private.h"

#include "common/file.h"
#include "provisioner/commit_table.h"
#include "provisioner/snapshot.h"
#include "snapshots/files.h"

static bool list_desktop(const HdDesktopRecord *record, GArray *layers, void *data,
                         GError **error) {
    g_autoptr(HdDesktop) desktop = hd_desktop_new(data, record, error);
    if (desktop) {
        desktop->revision = 1;
        g_array_append_vals(desktop->volume->layers, layers->data, layers->len);
    }
    return desktop != NULL;
}

static void recover_desktop(HdDesktop *desktop) {
    if (*desktop->record.parent_state_id.text) {
        g_autoptr(HdState) parent = hd_provisioner_read_state(
            desktop->directory, desktop->record.parent_state_id.text, NULL);
        desktop->parent_files = parent ? hd_files_of(parent) : NULL;
    }
    hd_desktop_adopt_soon(desktop);
    hd_desktop_upkeep_soon(desktop);
}

static bool has_machine(const HdProvisioner *provisioner, const char *id) {
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        const HdDesktop *desktop = provisioner->desktops->pdata[i];
        if (g_str_equal(desktop->record.machine_id.text, id)) {
            return true;
        }
    }
    return false;
}

static void end_stray_machines(HdProvisioner *provisioner) {
    g_auto(GStrv) ids = hd_directory_list(provisioner->host.directory);
    for (char **id = ids; *id; id++) {
        if (hd_id_is_valid(*id, "mch") && !has_machine(provisioner, *id)) {
            hd_machine_discard(&provisioner->host, *id);
        }
    }
}

static void remove_stray_directories(HdProvisioner *provisioner, const char *identity_id,
                                     const char *kind) {
    g_autofree char *parent = hd_provisioner_directory(provisioner, identity_id, kind, NULL);
    g_auto(GStrv) ids = hd_directory_list(parent);
    for (char **id = ids; *id; id++) {
        HdSnapshot snapshot;
        if (!hd_provisioner_find(provisioner, *id) &&
            !hd_snapshot_find(provisioner, *id, &snapshot) &&
            !hd_commit_table_has_state(provisioner->database, *id)) {
            g_autofree char *path = g_build_filename(parent, *id, NULL);
            hd_provisioner_discard(provisioner, HD_STRINGS(path));
        }
    }
}

bool hd_provisioner_recover(HdProvisioner *provisioner, GError **error) {
    const char *const *scratch =
        HD_STRINGS(provisioner->trash_directory, provisioner->pool_directory);
    for (const char *const *directory = scratch; *directory; directory++) {
        if (!hd_file_remove(*directory, error) || !hd_directory_make(*directory, error)) {
            return false;
        }
    }
    if (!hd_tables_each_desktop(provisioner->database, list_desktop, provisioner, error)) {
        return false;
    }
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        recover_desktop(provisioner->desktops->pdata[i]);
    }
    end_stray_machines(provisioner);
    g_autofree char *identities = g_build_filename(provisioner->options.home, "identities", NULL);
    g_auto(GStrv) ids = hd_directory_list(identities);
    for (char **id = ids; *id; id++) {
        if (hd_id_is_valid(*id, "idn")) {
            remove_stray_directories(provisioner, *id, "desktops");
            remove_stray_directories(provisioner, *id, "snapshots");
            remove_stray_directories(provisioner, *id, "images");
        }
    }
    return true;
}

/* Starting up after any end. The database says what was acknowledged, and its desktops are adopted.
 * What it records as unfinished or deleted is removed, and what it does not know is quarantined. */
#include "provisioner/private.h"

#include "common/file.h"
#include "common/home.h"
#include "provisioner/recovery/quarantine.h"
#include "provisioner/store/tables.h"
#include "snapshots/files.h"

#include <sys/stat.h>

/* Under an older database that was accepted, the desktop's own copy of its record is the true one.
 */
static bool list_desktop(const HdDesktopRecord *record, GArray *layers, void *data,
                         GError **error) {
    HdProvisioner *provisioner = data;
    g_autofree char *directory = hd_provisioner_directory(provisioner, record->identity_id.text,
                                                          HD_HOME_DESKTOPS, record->id.text);
    g_auto(HdRecordCopy) copy = {0};
    if (hd_record_copy_read(directory, &copy, NULL) && copy.record.revision > record->revision &&
        g_str_equal(copy.record.id.text, record->id.text)) {
        g_warning("%s is newer than the database, and goes on as it is", record->id.text);
        copy.record.identity_id = record->identity_id;
        memcpy(copy.record.name, record->name, sizeof record->name);
        record = &copy.record;
        layers = copy.layers;
    }
    g_autoptr(HdDesktop) desktop = hd_desktop_new_stored(provisioner, record, layers, error);
    if (desktop && record == &copy.record) {
        desktop->record.revision =
            0; /* as in a record from before there were any: it is stored anew */
    }
    return desktop != NULL;
}

/* -1 if it is missing. */
static int64_t modified_ns(const char *directory, const char *name) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    struct stat status;
    return stat(path, &status) < 0 ? -1
                                   : status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec;
}

/* Whether its files have moved on since its record: one that it names is gone, or another is newer.
 */
static bool has_outrun_record(const HdDesktop *desktop, char *const *spare) {
    g_autoptr(GPtrArray) needed = hd_desktop_needed_files(desktop);
    int64_t newest_ns = 0;
    for (guint i = 0; i < needed->len; i++) {
        int64_t ns = modified_ns(desktop->directory, needed->pdata[i]);
        if (ns < 0) {
            return true;
        }
        newest_ns = MAX(newest_ns, ns);
    }
    for (; *spare; spare++) {
        if (modified_ns(desktop->directory, *spare) > newest_ns) {
            return true;
        }
    }
    return *desktop->record.parent_state_id.text && !desktop->parent_files;
}

/* Files that its record does not name are spare only if that record is the latest. */
static bool quarantine_later_files(HdDesktop *desktop, GError **error) {
    g_auto(GStrv) spare = hd_desktop_list_spare_files(desktop);
    if (!*spare || !has_outrun_record(desktop, spare)) {
        return true;
    }
    HdQuarantined item = {desktop->record.id, desktop->record.identity_id, HD_KIND_DESKTOP};
    g_autofree char *aside = hd_quarantine_directory(desktop->provisioner, &item);
    for (char **name = spare; *name; name++) {
        g_autofree char *from = g_build_filename(desktop->directory, *name, NULL);
        g_autofree char *to = g_build_filename(aside, *name, NULL);
        if (!hd_quarantine_move(from, to, error)) {
            return false;
        }
    }
    g_warning("%s has files that are newer than the database, so they are set aside in quarantine",
              desktop->record.id.text);
    return true;
}

HD_WAITS bool hd_provisioner_recover(HdProvisioner *provisioner, GError **error) {
    const char *const *scratch =
        HD_STRINGS(provisioner->trash_directory, provisioner->pool_directory);
    for (const char *const *directory = scratch; *directory; directory++) {
        if (!hd_file_remove(*directory, error) || !hd_directory_make(*directory, error)) {
            return false;
        }
    }
    bool has_put_back = false;
    if (!hd_quarantine_sort_directories(provisioner, &has_put_back, error) ||
        !hd_tables_each_desktop(provisioner->database, list_desktop, provisioner, error)) {
        return false;
    }
    bool is_in_doubt = has_put_back || !provisioner->options.database_is_verified;
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        HdDesktop *desktop = provisioner->desktops->pdata[i];
        hd_desktop_read_parent_files(desktop);
        if ((desktop->record.revision == 0 && !hd_desktop_store(desktop, error)) ||
            (is_in_doubt && !quarantine_later_files(desktop, error))) {
            return false;
        }
        hd_desktop_give_up_if_gone(desktop);
    }
    hd_quarantine_sort_machines(provisioner);
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        hd_desktop_adopt_soon(provisioner->desktops->pdata[i]);
        hd_desktop_write_back_soon(provisioner->desktops->pdata[i]);
    }
    return true;
}

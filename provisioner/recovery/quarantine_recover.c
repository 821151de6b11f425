/* Giving what is in quarantine a record again. The record is stored first: if the service dies
 * before the directory has moved, the next start moves it. */
#include "provisioner/recovery/quarantine.h"

#include "provisioner/private.h"
#include "provisioner/saving/commit.h"
#include "provisioner/store/lineage.h"
#include "provisioner/store/tables.h"
#include "snapshots/files.h"

typedef struct {
    HdProvisioner *provisioner;
    const HdQuarantined *item;
    HdContents *contents;
    HdId owner;
    const char *name; /* may be NULL */
    int64_t bytes;
} Recovery;

static bool record_desktop(const Recovery *recovery, GError **error) {
    HdDesktopRecord *record = &recovery->contents->copy.record;
    record->id = recovery->item->id;
    record->identity_id = recovery->owner;
    record->expires_ms = 0; /* or it might be deleted at once */
    record->revision++;
    if (recovery->name) {
        g_strlcpy(record->name, recovery->name, sizeof record->name);
    }
    if (hd_desktop_find_by_name(recovery->provisioner, recovery->owner.text, record->name)) {
        return hd_fail(error, HD_ERROR_CONFLICT,
                       "the identity already has a desktop named \"%s\": give another \"name\"",
                       record->name);
    }
    return hd_provisioner_layout(recovery->provisioner, record->settings.keyboard, error) &&
           hd_tables_put_desktop(recovery->provisioner->database, record,
                                 recovery->contents->copy.layers, error);
}

static bool record_snapshot(const Recovery *recovery, GError **error) {
    const HdNotes *notes = &recovery->contents->notes;
    HdSnapshot snapshot = {recovery->item->id,         recovery->owner,
                           notes->desktop_id,          .bytes = recovery->bytes,
                           .method = HD_METHOD_IMPORT, .created_ms = hd_clock_now_ms()};
    g_strlcpy(snapshot.label, recovery->name ? recovery->name : "recovered", sizeof snapshot.label);
    g_strlcpy(snapshot.image, *notes->committed.name ? notes->committed.name : notes->origin.image,
              sizeof snapshot.image);
    return hd_tables_add_snapshot(recovery->provisioner->database, &snapshot, error);
}

/* Its name is also in its files, and so cannot change. */
static bool record_image(const Recovery *recovery, GError **error) {
    const HdNotes *notes = &recovery->contents->notes;
    const char *name = notes->committed.name;
    HdCommit commit;
    if (recovery->name && !g_str_equal(recovery->name, name)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST, "an image keeps its name, '%s'", name);
    }
    if (hd_commit_find(recovery->provisioner, name, &commit)) {
        return hd_fail(error, HD_ERROR_CONFLICT,
                       "there is already an image '%s': delete that one first", name);
    }
    commit = (HdCommit){notes->committed,
                        recovery->owner,
                        notes->desktop_id,
                        recovery->item->id,
                        .settings = notes->settings,
                        .hardware = recovery->contents->state->hardware,
                        .bytes = recovery->bytes,
                        .created_ms = hd_clock_now_ms()};
    g_strlcpy(commit.base_image, notes->origin.image, sizeof commit.base_image);
    g_strlcpy(commit.base_version, notes->origin.version, sizeof commit.base_version);
    return hd_name_check(name, "image name", error) &&
           hd_commit_table_put(recovery->provisioner->database, &commit, error);
}

static bool store(const Recovery *recovery, GError **error) {
    static bool (*const record[])(const Recovery *, GError **) = {
        [HD_KIND_DESKTOP] = record_desktop,
        [HD_KIND_SNAPSHOT] = record_snapshot,
        [HD_KIND_IMAGE] = record_image,
    };
    HdDatabase *database = recovery->provisioner->database;
    const HdQuarantined *item = recovery->item;
    if (*hd_tables_owner(database, item->id.text).text) {
        return hd_fail(error, HD_ERROR_CONFLICT,
                       "the database already has a record of %s, and these files are not the ones "
                       "that it names: only the database that knew them can open them",
                       item->id.text);
    }
    hd_database_begin(database);
    bool ok = hd_lineage_forget_owner(database, item->id.text, error) &&
              hd_quarantine_note_descent(recovery->provisioner, item, recovery->owner.text,
                                         recovery->contents, error) &&
              record[item->kind](recovery, error);
    return hd_database_end(database, ok, error);
}

static HD_WAITS bool open_desktop(HdProvisioner *provisioner, const HdRecordCopy *copy,
                                  GError **error) {
    const HdDesktopRecord *record = &copy->record;
    HdId machine_id =
        hd_id_from(g_hash_table_lookup(provisioner->quarantined_machines, record->id.text));
    g_hash_table_remove(provisioner->quarantined_machines, record->id.text);
    g_autoptr(HdDesktop) desktop = hd_desktop_new_stored(provisioner, record, copy->layers, error);
    if (!desktop) {
        return false;
    }
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&desktop->lock);
    hd_desktop_announce(desktop, HD_DESKTOP_CREATED);
    if (*machine_id.text && !g_str_equal(machine_id.text, record->machine_id.text)) {
        hd_machine_discard(&provisioner->host, machine_id.text);
    }
    hd_desktop_read_parent_files(desktop);
    hd_desktop_adopt_soon(desktop);
    hd_desktop_write_back_soon(desktop);
    return true;
}

HD_WAITS bool hd_quarantine_recover(HdProvisioner *provisioner, const HdQuarantined *item,
                                    const char *identity_id, const char *name, GError **error) {
    g_auto(HdContents) contents = {0};
    g_autofree char *from = hd_quarantine_directory(provisioner, item);
    g_autofree char *to = hd_quarantine_place(provisioner, item, identity_id);
    Recovery recovery = {
        provisioner, item, &contents, hd_id_from(identity_id), name, hd_files_total_bytes(from)};
    if ((name && !hd_name_check(name, "name", error)) ||
        !hd_quarantine_read(provisioner, item, &contents, error) ||
        /* It may have been deleted or recovered while it was read. */
        !hd_quarantine_find(provisioner, item->id.text, &(HdQuarantined){0}, error) ||
        !store(&recovery, error) || !hd_quarantine_move(from, to, error) ||
        (item->kind == HD_KIND_DESKTOP && !open_desktop(provisioner, &contents.copy, error))) {
        g_prefix_error(error, "cannot recover %s: ", item->id.text);
        return false;
    }
    return hd_provisioner_sync(provisioner, to, error);
}

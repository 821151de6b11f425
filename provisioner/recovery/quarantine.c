/* What is in quarantine: listing, reading and deleting it. */
#include "provisioner/recovery/quarantine.h"

#include "common/file.h"
#include "common/home.h"
#include "identity/legal_hold.h"
#include "provisioner/private.h"
#include "provisioner/store/lineage.h"
#include "snapshots/files.h"

#include <stdio.h>
#include <unistd.h>

static const struct {
    const char *name;
    const char *folder;
} kinds[] = {
    [HD_KIND_DESKTOP] = {"desktop", HD_HOME_DESKTOPS},
    [HD_KIND_SNAPSHOT] = {"snapshot", HD_HOME_SNAPSHOTS},
    [HD_KIND_IMAGE] = {"image", HD_HOME_IMAGES},
};

static char *directory_in(const char *home, const HdQuarantined *item) {
    return hd_home_path(home, HD_HOME_IDENTITIES, item->identity_id.text, HD_HOME_QUARANTINE,
                        kinds[item->kind].folder, item->id.text);
}

char *hd_quarantine_directory(const HdProvisioner *provisioner, const HdQuarantined *item) {
    return directory_in(provisioner->options.home, item);
}

char *hd_quarantine_place(HdProvisioner *provisioner, const HdQuarantined *item,
                          const char *identity_id) {
    return hd_provisioner_directory(provisioner, identity_id, kinds[item->kind].folder,
                                    item->id.text);
}

bool hd_quarantine_move(const char *from, const char *to, GError **error) {
    g_autofree char *parent = g_path_get_dirname(to);
    if (!hd_directory_make(parent, error)) {
        return false;
    }
    if (!g_file_test(to, G_FILE_TEST_EXISTS)) {
        return rename(from, to) == 0 || hd_fail_errno(error, "cannot move %s", from);
    }
    g_auto(GStrv) names = hd_directory_list(from);
    for (char **name = names; *name; name++) {
        g_autofree char *source = g_build_filename(from, *name, NULL);
        g_autofree char *target = g_build_filename(to, *name, NULL);
        if (!g_file_test(target, G_FILE_TEST_EXISTS) && rename(source, target) < 0) {
            return hd_fail_errno(error, "cannot move %s", source);
        }
    }
    rmdir(from);
    return true;
}

static int compare_ids(const void *left, const void *right) {
    return strcmp(((const HdQuarantined *)left)->id.text, ((const HdQuarantined *)right)->id.text);
}

GArray *hd_quarantine_list(const char *home) {
    GArray *items = g_array_new(FALSE, FALSE, sizeof(HdQuarantined));
    g_autofree char *parent = hd_home_path(home, HD_HOME_IDENTITIES);
    g_auto(GStrv) owners = hd_directory_list(parent);
    for (char **owner = owners; *owner; owner++) {
        for (HdKind kind = 0; kind < HD_KIND_COUNT && hd_id_is_valid(*owner, "idn"); kind++) {
            HdQuarantined item = {.identity_id = hd_id_from(*owner), kind};
            g_autofree char *directory = directory_in(home, &item);
            g_auto(GStrv) ids = hd_directory_list(directory);
            for (char **id = ids; *id; id++) {
                if (hd_id_is_valid(*id, kind == HD_KIND_DESKTOP ? "dsk" : "snp")) {
                    item.id = hd_id_from(*id);
                    g_array_append_val(items, item);
                }
            }
        }
    }
    g_array_sort(items, compare_ids);
    return items;
}

bool hd_quarantine_find(HdProvisioner *provisioner, const char *id, HdQuarantined *item,
                        GError **error) {
    g_autoptr(GArray) items = hd_quarantine_list(provisioner->options.home);
    for (guint i = 0; i < items->len; i++) {
        *item = g_array_index(items, HdQuarantined, i);
        if (g_str_equal(item->id.text, id)) {
            return true;
        }
    }
    return hd_fail(error, HD_ERROR_NOT_FOUND, "there is no %.80s in quarantine", id);
}

HD_WAITS bool hd_quarantine_read(HdProvisioner *provisioner, const HdQuarantined *item,
                                 HdContents *contents, GError **error) {
    g_autofree char *directory = hd_quarantine_directory(provisioner, item);
    if (item->kind == HD_KIND_DESKTOP) {
        bool ok = hd_record_copy_read(directory, &contents->copy, error);
        contents->origin = contents->copy.record.origin;
        contents->parents = g_steal_pointer(&contents->copy.parents);
        return ok;
    }
    contents->state = hd_provisioner_read_state(directory, item->id.text, error);
    if (!contents->state || !hd_notes_from_json(contents->state->notes, &contents->notes, error)) {
        return false;
    }
    contents->origin = contents->notes.origin;
    contents->parents = g_array_new(FALSE, FALSE, sizeof(HdId));
    g_array_append_val(contents->parents, contents->notes.desktop_id);
    return true;
}

void hd_contents_clear(HdContents *contents) {
    hd_record_copy_clear(&contents->copy);
    g_clear_pointer(&contents->state, hd_state_free);
    g_clear_pointer(&contents->parents, g_array_unref);
}

bool hd_quarantine_note_descent(HdProvisioner *provisioner, const HdQuarantined *item,
                                const char *identity_id, const HdContents *contents,
                                GError **error) {
    HdDatabase *database = provisioner->database;
    bool ok =
        hd_lineage_add(database, provisioner->identities, item->id.text, item->id.text, error) &&
        hd_lineage_add(database, provisioner->identities, item->id.text, identity_id, error);
    for (guint i = 0; ok && contents->parents && i < contents->parents->len; i++) {
        ok = hd_lineage_add(database, provisioner->identities, item->id.text,
                            g_array_index(contents->parents, HdId, i).text, error);
    }
    return ok;
}

HD_WAITS json_t *hd_quarantine_describe(HdProvisioner *provisioner, const HdQuarantined *item) {
    g_auto(HdContents) contents = {0};
    g_autoptr(GError) problem = NULL;
    hd_quarantine_read(provisioner, item, &contents, &problem);
    HdIdentity owner = {0};
    hd_identity_get(provisioner->identities, item->identity_id.text, &owner, NULL);
    g_autofree char *directory = hd_quarantine_directory(provisioner, item);
    const char *name =
        item->kind == HD_KIND_IMAGE ? contents.notes.committed.name : contents.copy.record.name;
    return json_pack("{s:s, s:s, s:o, s:s, s:o, s:o, s:I, s:b, s:o}", "id", item->id.text, "kind",
                     kinds[item->kind].name, "identity", hd_json_text_or_null(owner.name),
                     "identity_id", item->identity_id.text, "name", hd_json_text_or_null(name),
                     "image", hd_json_text_or_null(contents.origin.image), "bytes",
                     (json_int_t)hd_files_total_bytes(directory), "has_machine",
                     g_hash_table_contains(provisioner->quarantined_machines, item->id.text),
                     "problem", hd_json_text_or_null(problem ? problem->message : ""));
}

HD_WAITS void hd_quarantine_destroy(HdProvisioner *provisioner, const HdQuarantined *item) {
    g_autofree char *directory = hd_quarantine_directory(provisioner, item);
    HdId machine_id =
        hd_id_from(g_hash_table_lookup(provisioner->quarantined_machines, item->id.text));
    g_hash_table_remove(provisioner->quarantined_machines, item->id.text);
    hd_provisioner_discard(provisioner, HD_STRINGS(directory));
    if (*machine_id.text) {
        hd_machine_discard(&provisioner->host, machine_id.text);
    }
}

HD_WAITS bool hd_quarantine_delete(HdProvisioner *provisioner, const HdQuarantined *item,
                                   GError **error) {
    g_auto(HdContents) contents = {0};
    hd_quarantine_read(provisioner, item, &contents, NULL);
    const HdId *desktop_id = item->kind == HD_KIND_DESKTOP ? &item->id : &contents.notes.desktop_id;
    if (!hd_legal_hold_check(provisioner->identities,
                             (HdTarget){item->identity_id.text, desktop_id->text}, error)) {
        return false;
    }
    hd_quarantine_destroy(provisioner, item);
    return true;
}

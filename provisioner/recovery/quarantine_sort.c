/* What a start does with the directories and machines that no record names. */
#include "provisioner/recovery/quarantine.h"

#include "common/file.h"
#include "common/home.h"
#include "common/log.h"
#include "provisioner/private.h"
#include "provisioner/store/disposal.h"
#include "provisioner/store/tables.h"

static bool sort_folder(HdProvisioner *provisioner, HdQuarantined item, GError **error) {
    g_autofree char *folder = hd_quarantine_place(provisioner, &item, item.identity_id.text);
    g_auto(GStrv) names = hd_directory_list(folder);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        if (!hd_id_is_valid(*name, item.kind == HD_KIND_DESKTOP ? "dsk" : "snp")) {
            g_warning("%s is not Hotdesk's, and is left where it is", path);
            continue;
        }
        item.id = hd_id_from(*name);
        HdId owner = hd_tables_owner(provisioner->database, *name);
        g_autofree char *target = hd_quarantine_directory(provisioner, &item);
        if (!*owner.text && hd_disposable_has(provisioner->database, *name)) {
            hd_provisioner_discard(provisioner, HD_STRINGS(path));
        } else if (!g_str_equal(owner.text, item.identity_id.text) &&
                   !hd_quarantine_move(path, target, error)) {
            return false;
        }
    }
    return true;
}

/* It is entered in the lineage, where an erasure looks. One that was erased already goes now. */
static HD_WAITS void keep(HdProvisioner *provisioner, const HdQuarantined *item) {
    g_auto(HdContents) contents = {0};
    g_autoptr(GError) failure = NULL;
    hd_quarantine_read(provisioner, item, &contents, NULL);
    if (!hd_quarantine_note_descent(provisioner, item, item->identity_id.text, &contents,
                                    &failure) &&
        hd_error_is(failure, HD_ERROR_NOT_FOUND)) {
        g_message("%s is removed, since %s", item->id.text, failure->message);
        hd_quarantine_destroy(provisioner, item);
        return;
    }
    hd_log(G_LOG_LEVEL_WARNING, "quarantine.kept",
           json_pack("{s:s}", "identity_id", item->identity_id.text),
           "the database does not know %s, so it is set aside in quarantine: see `hotdesk "
           "quarantine list`",
           item->id.text);
}

HD_WAITS bool hd_quarantine_sort_directories(HdProvisioner *provisioner, bool *has_put_back,
                                             GError **error) {
    g_autofree char *parent = hd_home_path(provisioner->options.home, HD_HOME_IDENTITIES);
    g_auto(GStrv) owners = hd_directory_list(parent);
    for (char **owner = owners; *owner; owner++) {
        for (HdKind kind = 0; kind < HD_KIND_COUNT && hd_id_is_valid(*owner, "idn"); kind++) {
            if (!sort_folder(provisioner, (HdQuarantined){.identity_id = hd_id_from(*owner), kind},
                             error)) {
                return false;
            }
        }
    }
    g_autoptr(GArray) items = hd_quarantine_list(provisioner->options.home);
    for (guint i = 0; i < items->len; i++) {
        const HdQuarantined *item = &g_array_index(items, HdQuarantined, i);
        HdId owner = hd_tables_owner(provisioner->database, item->id.text);
        if (!*owner.text) {
            keep(provisioner, item);
            continue;
        }
        g_autofree char *from = hd_quarantine_directory(provisioner, item);
        g_autofree char *to = hd_quarantine_place(provisioner, item, owner.text);
        if (!hd_quarantine_move(from, to, error)) {
            return false;
        }
        g_message("the database knows %s, so it leaves quarantine", item->id.text);
        *has_put_back = true;
    }
    return hd_disposable_clear(provisioner->database, error);
}

static bool is_recorded(const HdProvisioner *provisioner, const char *machine_id) {
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        const HdDesktop *desktop = provisioner->desktops->pdata[i];
        if (g_str_equal(desktop->record.machine_id.text, machine_id)) {
            return true;
        }
    }
    return false;
}

/* The quarantined desktop whose disk is among these files; empty if there is none. */
static HdId find_desktop(char *const *paths) {
    static const char marker[] = "/" HD_HOME_QUARANTINE "/" HD_HOME_DESKTOPS "/";
    for (; *paths; paths++) {
        const char *found = g_strrstr(*paths, marker);
        g_autofree char *id = found ? g_path_get_dirname(found + strlen(marker)) : NULL;
        if (hd_id_is_valid(id, "dsk")) {
            return hd_id_from(id);
        }
    }
    return (HdId){0};
}

typedef struct {
    const HdMachineHost *host;
    HdId id;
} Pause;

/* Nobody watches or meters it, so it must not go on working. */
static HD_WAITS void pause_machine(void *data) {
    g_autofree Pause *pause = data;
    g_autoptr(HdMachine) machine =
        hd_machine_adopt(pause->host, pause->id.text, &(HdHardware){0}, NULL);
    if (machine) {
        hd_machine_tell(machine, "stop", NULL, NULL);
    }
}

HD_WAITS void hd_quarantine_sort_machines(HdProvisioner *provisioner) {
    const HdMachineHost *host = &provisioner->host;
    g_auto(GStrv) ids = hd_directory_list(host->directory);
    for (char **id = ids; *id; id++) {
        if (!hd_id_is_valid(*id, "mch") || is_recorded(provisioner, *id)) {
            continue;
        }
        g_auto(GStrv) paths = hd_machine_list_open_files(host, *id);
        HdId desktop_id = find_desktop(paths);
        if (*desktop_id.text) {
            g_hash_table_insert(provisioner->quarantined_machines, g_strdup(desktop_id.text),
                                g_strdup(*id));
            hd_task_start(pause_machine, g_memdup2(&(Pause){host, hd_id_from(*id)}, sizeof(Pause)));
        } else if (*paths || hd_machine_is_gone(host, *id)) {
            hd_machine_discard(host, *id);
        } else {
            g_warning("%s runs, and its process cannot be found: it is left as it is", *id);
        }
    }
}

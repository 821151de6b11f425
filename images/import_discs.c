#include "images/import_discs.h"

#include "common/file.h"
#include "images/answer_file.h"
#include "images/guest_disc.h"
#include "images/import_file.h"
#include "images/iso.h"
#include "snapshots/checksum.h"
#include "snapshots/template_start.h"

#define OWN_LABEL "HOTDESK"

G_STATIC_ASSERT(HD_INSTALL_MAX_DISCS < HD_DISC_DRIVES);

typedef struct {
    HdImportDiscs *discs;
    const char *const *paths;
    GError **error;
    bool ok;
} Reading;

static bool open_disc(HdImportDiscs *discs, const char *path, GError **error) {
    int fd = hd_import_file_open(path, error);
    if (fd < 0) {
        return false;
    }
    int index = discs->count++;
    discs->fds[index] = fd;
    return hd_iso_check(fd, path, index == 0, error) &&
           hd_checksum_file(fd, path, &discs->checksums[index], error);
}

static void read_discs(void *data) {
    Reading *reading = data;
    for (int i = 0; reading->ok && i < HD_INSTALL_MAX_DISCS && reading->paths[i]; i++) {
        reading->ok = open_disc(reading->discs, reading->paths[i], reading->error);
    }
}

HD_WAITS bool hd_import_discs_open(HdImportDiscs *discs, const HdImport *request, GError **error) {
    const HdInstall *install = request->install;
    discs->own_files = hd_guest_disc_files();
    if (!install) {
        return true;
    }
    if (install->windows_user) {
        GBytes *answers = hd_answer_file_new(install->windows_user, install->windows_locale,
                                             request->keyboard, error);
        if (!answers) {
            return false;
        }
        g_hash_table_insert(discs->own_files, g_strdup(HD_ANSWER_FILE_NAME), answers);
    }
    Reading reading = {discs, install->discs, error, true};
    hd_task_offload(read_discs, &reading);
    return reading.ok;
}

void hd_import_discs_clear(HdImportDiscs *discs) {
    for (int i = 0; i < discs->count; i++) {
        hd_fd_close(&discs->fds[i]);
    }
    g_clear_pointer(&discs->own_files, g_hash_table_unref);
}

/* Our disc goes by its files, since the disc itself records when it was made. */
void hd_import_discs_digest(const HdImportDiscs *discs, GChecksum *sum) {
    g_checksum_update(sum, (const guchar *)discs->checksums, sizeof discs->checksums);
    g_autoptr(GList) names =
        g_list_sort(g_hash_table_get_keys(discs->own_files), (GCompareFunc)strcmp);
    for (const GList *name = names; name; name = name->next) {
        g_autofree char *content = g_compute_checksum_for_bytes(
            G_CHECKSUM_SHA256, g_hash_table_lookup(discs->own_files, name->data));
        g_checksum_update(sum, name->data, -1);
        g_checksum_update(sum, (const guchar *)content, -1);
    }
}

static char *path_of(const char *directory, int drive) {
    return g_strdup_printf("%s/" HD_TEMPLATE_DISC_FILE, directory, drive);
}

bool hd_import_discs_write(const HdImportDiscs *discs, const char *directory, GError **error) {
    for (int i = 0; i < discs->count; i++) {
        g_autofree char *path = path_of(directory, i + 1);
        if (!hd_import_file_copy(discs->fds[i], path, error) || !hd_file_sync(path, error)) {
            return false;
        }
    }
    g_autofree char *own = path_of(directory, HD_DISC_DRIVES);
    return hd_iso_write(own, OWN_LABEL, discs->own_files, error) && hd_file_sync(own, error);
}

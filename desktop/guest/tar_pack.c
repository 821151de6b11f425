#include "desktop/guest/tar.h"

#include "desktop/guest/data.h"
#include "desktop/guest/files.h"
#include "desktop/guest/folder.h"

#include <archive.h>
#include <archive_entry.h>

enum {
    MAX_DEPTH = 64,
    PAGE_ENTRIES = 250,
};

typedef struct {
    HdMachine *machine;
    const char *path;
    const HdTarPeer *peer;
    struct archive *archive; /* NULL while it only looks */
    HdTarCount count;
    GError *failure; /* of the peer */
} Packing;

bool hd_tar_count(HdTarCount *count, int64_t bytes, GError **error) {
    if (count->entries == HD_TAR_MAX_ENTRIES || bytes > HD_TAR_MAX_BYTES - count->bytes) {
        return hd_fail(error, HD_ERROR_TOO_LARGE,
                       "a folder may move with %d entries and 16 GiB at most", HD_TAR_MAX_ENTRIES);
    }
    count->entries++;
    count->bytes += bytes;
    return true;
}

static la_ssize_t on_write(struct archive *archive, void *data, const void *bytes, size_t size) {
    Packing *packing = data;
    const HdTarPeer *peer = packing->peer;
    return !packing->failure && peer->write(peer->data, bytes, size, &packing->failure)
               ? (la_ssize_t)size
               : -1;
}

static bool fail_to_write(const Packing *packing, GError **error) {
    if (packing->failure) {
        g_propagate_error(error, g_error_copy(packing->failure));
        return false;
    }
    return hd_fail(error, HD_ERROR_INTERNAL, "cannot write the tar: %s",
                   archive_error_string(packing->archive));
}

static bool write_header(Packing *packing, const HdFolderEntry *entry, const char *name,
                         GError **error) {
    struct archive_entry *header = archive_entry_new();
    archive_entry_copy_pathname(header, name);
    archive_entry_set_filetype(header, entry->type == HD_ENTRY_FILE      ? AE_IFREG
                                       : entry->type == HD_ENTRY_SYMLINK ? AE_IFLNK
                                                                         : AE_IFDIR);
    archive_entry_set_perm(header, entry->mode);
    archive_entry_set_size(header, entry->type == HD_ENTRY_FILE ? entry->bytes : 0);
    archive_entry_set_mtime(header, CLAMP(entry->modified_ms / 1000, 0, UINT32_MAX), 0);
    archive_entry_copy_symlink(header, entry->target);
    int status = archive_write_header(packing->archive, header);
    archive_entry_free(header);
    return status >= ARCHIVE_WARN || fail_to_write(packing, error);
}

/* A file that has grown since it was listed is cut at that size, and one that has gone is left out.
 */
static HD_WAITS bool write_file(Packing *packing, const HdFolderEntry *entry, const char *name,
                                GError **error) {
    g_autofree char *path = g_strconcat(packing->path, "/", name, NULL);
    g_autoptr(GError) failure = NULL;
    g_autoptr(HdGuestFile) file = hd_guest_file_open(packing->machine, path, &failure);
    if (hd_error_is(failure, HD_ERROR_NOT_FOUND)) {
        return true;
    }
    if (!file) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    if (!write_header(packing, entry, name, error)) {
        return false;
    }
    for (int64_t left_bytes = entry->bytes; left_bytes > 0;) {
        g_autoptr(GBytes) piece = hd_guest_file_read(file, error);
        size_t size = piece ? MIN(g_bytes_get_size(piece), (size_t)left_bytes) : 0;
        if (size == 0) {
            return piece &&
                   hd_fail(error, HD_ERROR_CONFLICT, "%.300s shrank while it was read", name);
        }
        if (archive_write_data(packing->archive, g_bytes_get_data(piece, NULL), size) < 0) {
            return fail_to_write(packing, error);
        }
        left_bytes -= (int64_t)size;
    }
    return true;
}

static HD_WAITS bool visit(Packing *packing, const HdFolderEntry *entry, const char *name,
                           GError **error) {
    if (entry->is_unreadable) {
        return hd_fail(error, HD_ERROR_GUEST_REFUSED,
                       "cannot pack %.300s: the user may not read it, or its name is not UTF-8",
                       name);
    }
    bool is_file = entry->type == HD_ENTRY_FILE;
    return hd_tar_count(&packing->count, is_file ? entry->bytes : 0, error) &&
           (!packing->archive || (is_file ? write_file(packing, entry, name, error)
                                          : write_header(packing, entry, name, error)));
}

/* `prefix` is empty, or ends with a slash. */
static HD_WAITS bool walk(Packing *packing, const char *prefix, int depth, GError **error) {
    if (depth > MAX_DEPTH || strlen(prefix) > HD_FILE_PATH_MAX_BYTES) {
        return hd_fail(error, HD_ERROR_TOO_LARGE,
                       "a folder may move with %d levels, and paths of %d bytes, at most",
                       MAX_DEPTH, HD_FILE_PATH_MAX_BYTES);
    }
    g_autofree char *path = g_build_path("/", packing->path, prefix, NULL);
    g_autofree char *after = g_strdup("");
    for (bool has_more = true; has_more;) {
        g_autoptr(GArray) entries =
            hd_guest_folder_list(packing->machine, path, after, PAGE_ENTRIES, &has_more, error);
        if (!entries) {
            return false;
        }
        for (unsigned i = 0; i < entries->len; i++) {
            const HdFolderEntry *entry = &g_array_index(entries, HdFolderEntry, i);
            bool is_folder = entry->type == HD_ENTRY_DIRECTORY;
            g_autofree char *name = g_strconcat(prefix, entry->name, is_folder ? "/" : "", NULL);
            if (!packing->peer->may_go_on(packing->peer->data, error) ||
                !(entry->type == HD_ENTRY_OTHER ? hd_tar_count(&packing->count, 0, error)
                                                : visit(packing, entry, name, error)) ||
                (is_folder && !walk(packing, name, depth + 1, error))) {
                return false;
            }
            g_free(after);
            after = g_strdup(entry->name);
        }
    }
    return true;
}

/* GNU's format takes long names as they are, whatever the locale. */
HD_WAITS bool hd_tar_pack(HdMachine *machine, const char *path, const HdTarPeer *peer,
                          GError **error) {
    if (!walk(&(Packing){machine, path, peer}, "", 0, error)) {
        return false;
    }
    Packing packing = {machine, path, peer, archive_write_new()};
    archive_write_set_format_gnutar(packing.archive);
    archive_write_set_bytes_per_block(packing.archive, HD_DATA_PIECE_BYTES);
    archive_write_set_bytes_in_last_block(packing.archive, 1);
    archive_write_open(packing.archive, &packing, NULL, on_write, NULL);
    bool ok = walk(&packing, "", 0, error) && (archive_write_close(packing.archive) == ARCHIVE_OK ||
                                               fail_to_write(&packing, error));
    if (!ok && !packing.failure) { /* so that freeing it writes no end to the tar */
        hd_error_set(&packing.failure, HD_ERROR_CANCELLED, "the tar was given up");
    }
    archive_write_free(packing.archive);
    g_clear_error(&packing.failure);
    return ok;
}

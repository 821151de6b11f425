#include "desktop/guest/tar.h"

#include "desktop/guest/files.h"
#include "desktop/guest/folder.h"

#include <archive.h>
#include <archive_entry.h>

typedef struct {
    const HdTarPeer *peer;
    struct archive *archive;
    GBytes *piece;   /* that `archive` is reading */
    GError *failure; /* of the peer */
} Unpacking;

static la_ssize_t on_read(struct archive *archive, void *data, const void **bytes) {
    Unpacking *unpacking = data;
    const HdTarPeer *peer = unpacking->peer;
    g_clear_pointer(&unpacking->piece, g_bytes_unref);
    unpacking->piece = unpacking->failure ? NULL : peer->read(peer->data, &unpacking->failure);
    size_t size = 0;
    *bytes = unpacking->piece ? g_bytes_get_data(unpacking->piece, &size) : NULL;
    return unpacking->piece ? (la_ssize_t)size : -1;
}

static bool fail_to_read(const Unpacking *unpacking, GError **error) {
    if (unpacking->failure) {
        g_propagate_error(error, g_error_copy(unpacking->failure));
        return false;
    }
    const char *reason = archive_error_string(unpacking->archive);
    return hd_fail(error, HD_ERROR_INVALID_REQUEST, "this is no whole, uncompressed tar: %s",
                   reason ? reason : "it ends early");
}

static bool read_content(void *buffer, size_t size, void *data, GError **error) {
    const Unpacking *unpacking = data;
    return archive_read_data(unpacking->archive, buffer, size) == (la_ssize_t)size ||
           fail_to_read(unpacking, error);
}

static bool check_text(const char *text, GError **error) {
    g_autofree char *shown = g_utf8_make_valid(text ? text : "", -1);
    return (g_strcmp0(text, shown) == 0 && strlen(shown) <= HD_FILE_PATH_MAX_BYTES) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "the tar's path \"%.300s\" must be UTF-8, of %d bytes at most", shown,
                   HD_FILE_PATH_MAX_BYTES);
}

/* Without empty parts and dots, so the folder itself has the empty name. */
static char *read_name(const char *path, GError **error) {
    if (!check_text(path, error)) {
        return NULL;
    }
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    if (path[0] == '/' || g_strv_contains((const char *const *)parts, "..")) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "the tar's path \"%.300s\" escapes the folder: it must be relative, and "
                     "without \"..\"",
                     path);
        return NULL;
    }
    GString *name = g_string_new(NULL);
    for (char **part = parts; *part; part++) {
        if (**part && !g_str_equal(*part, ".")) {
            g_string_append_printf(name, "%s%s", name->len ? "/" : "", *part);
        }
    }
    return g_string_free(name, FALSE);
}

static HD_WAITS bool unpack_entry(HdMachine *machine, const char *path, Unpacking *unpacking,
                                  struct archive_entry *header, HdTarCount *count, GError **error) {
    mode_t format = archive_entry_filetype(header);
    HdEntryType type = archive_entry_hardlink(header) ? HD_ENTRY_HARD_LINK
                       : format == AE_IFREG           ? HD_ENTRY_FILE
                       : format == AE_IFDIR           ? HD_ENTRY_DIRECTORY
                       : format == AE_IFLNK           ? HD_ENTRY_SYMLINK
                                                      : HD_ENTRY_OTHER;
    g_autofree char *name = read_name(archive_entry_pathname(header), error);
    if (!name) {
        return false;
    }
    if (type == HD_ENTRY_OTHER || (!*name && type != HD_ENTRY_DIRECTORY)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "the tar's entry \"%.300s\" must be a file, a folder or a link, with a name",
                       name);
    }
    g_autofree char *target = NULL;
    if (type == HD_ENTRY_HARD_LINK) {
        target = read_name(archive_entry_hardlink(header), error);
    } else if (type == HD_ENTRY_SYMLINK && check_text(archive_entry_symlink(header), error)) {
        target = g_strdup(archive_entry_symlink(header));
    }
    HdFolderEntry entry = {name,
                           type,
                           MAX(archive_entry_size(header), 0),
                           CLAMP(archive_entry_mtime(header), 0, UINT32_MAX) * 1000,
                           (int)(archive_entry_perm(header) & 0777),
                           target};
    HdTarCount next = *count;
    if ((!target && (type == HD_ENTRY_HARD_LINK || type == HD_ENTRY_SYMLINK)) ||
        !hd_tar_count(&next, entry.bytes, error) ||
        !hd_guest_folder_place(machine, path, &entry, read_content, unpacking, error)) {
        return false;
    }
    *count = next;
    return true;
}

HD_WAITS bool hd_tar_unpack(HdMachine *machine, const char *path, const HdTarPeer *peer,
                            HdTarCount *count, GError **error) {
    *count = (HdTarCount){0};
    Unpacking unpacking = {peer, archive_read_new()};
    archive_read_support_format_tar(unpacking.archive);
    bool ok = archive_read_open(unpacking.archive, &unpacking, NULL, on_read, NULL) == ARCHIVE_OK ||
              fail_to_read(&unpacking, error);
    struct archive_entry *header = NULL;
    for (int status;
         ok && (status = archive_read_next_header(unpacking.archive, &header)) != ARCHIVE_EOF;) {
        /* It warns of a name that the locale cannot hold, and gives its bytes all the same. */
        ok = (status == ARCHIVE_OK || status == ARCHIVE_WARN || fail_to_read(&unpacking, error)) &&
             peer->may_go_on(peer->data, error) &&
             unpack_entry(machine, path, &unpacking, header, count, error);
    }
    archive_read_free(unpacking.archive);
    g_clear_pointer(&unpacking.piece, g_bytes_unref);
    g_clear_error(&unpacking.failure);
    if (!ok && count->entries > 0) {
        g_prefix_error(error,
                       "stopped after %lld entries, which stay: ", (long long)count->entries);
    }
    const HdFolderEntry folder = {"", HD_ENTRY_DIRECTORY};
    return ok &&
           (count->entries > 0 || hd_guest_folder_place(machine, path, &folder, NULL, NULL, error));
}

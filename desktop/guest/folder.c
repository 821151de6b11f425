#include "desktop/guest/folder.h"

#include "desktop/guest/data.h"
#include "desktop/guest/files.h"
#include "desktop/guest/qga.h"

static const char *const type_names[] = {
    [HD_ENTRY_OTHER] = "other",         [HD_ENTRY_FILE] = "file",
    [HD_ENTRY_DIRECTORY] = "directory", [HD_ENTRY_SYMLINK] = "symlink",
    [HD_ENTRY_HARD_LINK] = "link",
};

const char *hd_entry_type_name(HdEntryType type) {
    return type_names[type];
}

/* Takes `fields`. */
static HD_WAITS json_t *ask(HdMachine *machine, const char *operation, const char *path,
                            json_t *fields, GError **error) {
    g_autofree char *spelt = hd_qga_path(machine, path);
    json_object_set_new(fields, "path", json_string(spelt));
    return hd_data_ask(machine, operation, fields, HD_DATA_TIMEOUT_MS, error);
}

static void clear_entry(void *data) {
    HdFolderEntry *entry = data;
    g_free(entry->name);
    g_free(entry->target);
}

static bool read_entry(const json_t *json, const char *previous, HdFolderEntry *entry) {
    const char *name = json_string_value(json_object_get(json, "name"));
    const char *target = json_string_value(json_object_get(json, "target"));
    HdEntryType type = HD_ENTRY_SYMLINK;
    while (type != HD_ENTRY_OTHER &&
           g_strcmp0(json_string_value(json_object_get(json, "type")), type_names[type]) != 0) {
        type--;
    }
    json_int_t bytes = json_integer_value(json_object_get(json, "bytes"));
    if (g_strcmp0(name, previous) <= 0 || strchr(name, '/') || g_str_equal(name, ".") ||
        g_str_equal(name, "..") || strlen(name) > HD_FILE_PATH_MAX_BYTES || bytes < 0 ||
        (type == HD_ENTRY_SYMLINK && (!target || strlen(target) > HD_FILE_PATH_MAX_BYTES))) {
        return false;
    }
    *entry = (HdFolderEntry){
        g_strdup(name),
        type,
        bytes,
        json_integer_value(json_object_get(json, "modified_ms")),
        (int)(json_integer_value(json_object_get(json, "mode")) & 0777),
        type == HD_ENTRY_SYMLINK ? g_strdup(target) : NULL,
        json_is_true(json_object_get(json, "unreadable")),
    };
    return true;
}

HD_WAITS GArray *hd_guest_folder_list(HdMachine *machine, const char *path, const char *after,
                                      int count, bool *has_more, GError **error) {
    g_autoptr(json_t) reply =
        ask(machine, "list", path, json_pack("{s:s, s:i}", "after", after, "count", count), error);
    const json_t *list = json_object_get(reply, "entries");
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(HdFolderEntry));
    g_array_set_clear_func(entries, clear_entry);
    for (size_t i = 0; i < MIN(json_array_size(list), (size_t)count); i++) {
        HdFolderEntry entry;
        if (!read_entry(json_array_get(list, i), after, &entry)) {
            hd_error_set(error, HD_ERROR_GUEST_REFUSED,
                         "the guest's list of the folder makes no sense");
            return NULL;
        }
        g_array_append_val(entries, entry);
        after = entry.name;
    }
    *has_more = entries->len > 0 && json_is_true(json_object_get(reply, "more"));
    return reply ? g_steal_pointer(&entries) : NULL;
}

static bool add_piece(json_t *fields, size_t size, HdContentReader read_content, void *data,
                      GError **error) {
    g_autofree char *piece = g_malloc(size + 1);
    return read_content(piece, size, data, error) &&
           json_object_set_new(fields, "payload", json_stringn_nocheck(piece, size)) == 0;
}

/* Opens a file without a name in the folder, and gives {handle}. */
static HD_WAITS json_t *open_draft(HdMachine *machine, const char *path, GError **error) {
    const HdFolderEntry folder = {"", HD_ENTRY_DIRECTORY};
    g_autoptr(json_t) reply =
        hd_guest_folder_place(machine, path, &folder, NULL, NULL, error)
            ? ask(machine, "open", path, json_pack("{s:s}", "mode", "draft"), error)
            : NULL;
    return reply
               ? json_pack("{s:I}", "handle", json_integer_value(json_object_get(reply, "handle")))
               : NULL;
}

/* A file's last piece goes with the request that places it, so a small file takes only that. */
HD_WAITS bool hd_guest_folder_place(HdMachine *machine, const char *path,
                                    const HdFolderEntry *entry, HdContentReader read_content,
                                    void *data, GError **error) {
    int64_t left_bytes = entry->type == HD_ENTRY_FILE ? entry->bytes : 0;
    g_autoptr(json_t) draft =
        left_bytes > HD_DATA_PIECE_BYTES ? open_draft(machine, path, error) : json_object();
    bool ok = draft != NULL;
    for (; ok && left_bytes > HD_DATA_PIECE_BYTES; left_bytes -= HD_DATA_PIECE_BYTES) {
        g_autoptr(json_t) fields = json_copy(draft);
        g_autoptr(json_t) reply =
            add_piece(fields, HD_DATA_PIECE_BYTES, read_content, data, error)
                ? hd_data_ask(machine, "write", json_incref(fields), HD_DATA_TIMEOUT_MS, error)
                : NULL;
        ok = reply != NULL;
    }
    g_autoptr(json_t) fields = json_pack(
        "{s:s, s:s, s:i, s:I, s:s*}", "name", entry->name, "type", type_names[entry->type], "mode",
        entry->mode, "modified_ms", (json_int_t)entry->modified_ms, "target", entry->target);
    json_object_update(fields, draft);
    ok = ok && (left_bytes == 0 || add_piece(fields, left_bytes, read_content, data, error));
    g_autoptr(json_t) reply = ok ? ask(machine, "place", path, json_incref(fields), error) : NULL;
    if (!reply && json_object_size(draft) > 0) {
        json_decref(hd_data_ask(machine, "close", json_incref(draft), HD_DATA_TIMEOUT_MS, NULL));
    }
    return reply != NULL;
}

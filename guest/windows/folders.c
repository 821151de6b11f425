/* Listing a folder, and putting an archive's entries into one. */
#include "guest/windows/files.h"
#include "guest/windows/operations.h"
#include "guest/windows/user.h"

#define MAX_ENTRIES 1000
#define MAX_MODIFIED_MS 253402300799999LL

typedef struct {
    char *name;
    DWORD attributes;
    bool is_link;
    int64_t bytes;
    int64_t modified_ms;
} Entry;

static Entry to_entry(const WIN32_FIND_DATAW *found) {
    return (Entry){hd_narrow(found->cFileName), found->dwFileAttributes,
                   found->dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT &&
                       IsReparseTagNameSurrogate(found->dwReserved0),
                   (int64_t)found->nFileSizeHigh << 32 | found->nFileSizeLow,
                   hd_time_ms(found->ftLastWriteTime)};
}

/* Keeps the first `room` in order, in an array that has one place more. Gives the new count. */
static size_t insert_entry(Entry *entries, size_t count, size_t room, Entry entry) {
    size_t place = count;
    for (; place > 0 && strcmp(entries[place - 1].name, entry.name) > 0; place--) {
        entries[place] = entries[place - 1];
    }
    entries[place] = entry;
    if (count == room) {
        free(entries[room].name);
    }
    return HD_MIN(count + 1, room);
}

/* A link or a junction counts as "other", so that no archive follows it. */
static void put_entry(HdBuffer *json, const Entry *entry) {
    bool is_folder = entry->attributes & FILE_ATTRIBUTE_DIRECTORY;
    bool is_read_only = entry->attributes & FILE_ATTRIBUTE_READONLY;
    hd_put(json, NULL, "{");
    hd_put_text(json, "name", entry->name);
    hd_put_text(json, "type", entry->is_link ? "other" : is_folder ? "directory" : "file");
    hd_put_integer(json, "bytes", entry->bytes);
    hd_put_integer(json, "modified_ms", entry->modified_ms > 0 ? entry->modified_ms : 0);
    hd_put_integer(json, "mode", is_folder ? 0755 : is_read_only ? 0444 : 0644);
    hd_buffer_print(json, "}");
}

bool hd_op_list(const HdRequest *request, HdReply *reply) {
    const char *name = hd_need_text(request, "path", reply);
    const char *after = hd_field_string(request, "after");
    int64_t wanted = 0;
    if (!name || !hd_need_integer(request, "count", 1, MAX_ENTRIES, &wanted, reply)) {
        return false;
    }
    hd_autofree wchar_t *folder = hd_user_path(name);
    hd_autofree wchar_t *pattern = hd_path_from(folder, "*");
    WIN32_FIND_DATAW found;
    HANDLE search = FindFirstFileW(pattern, &found);
    /* An empty drive lacks even "." and "..". */
    if (search == INVALID_HANDLE_VALUE && (GetLastError() != ERROR_FILE_NOT_FOUND ||
                                           GetFileAttributesW(folder) == INVALID_FILE_ATTRIBUTES)) {
        return hd_fail_system(reply, "list", name);
    }
    hd_autofree Entry *entries = hd_allocate((wanted + 2) * sizeof *entries);
    size_t count = 0;
    for (bool more = search != INVALID_HANDLE_VALUE; more; more = FindNextFileW(search, &found)) {
        Entry entry = to_entry(&found);
        if (strcmp(entry.name, after ? after : "") > 0 && strcmp(entry.name, ".") != 0 &&
            strcmp(entry.name, "..") != 0) {
            count = insert_entry(entries, count, wanted + 1, entry);
        } else {
            free(entry.name);
        }
    }
    FindClose(search);
    hd_put(&reply->fields, "entries", "[");
    for (size_t i = 0; i < count; i++) {
        if (i < wanted) {
            put_entry(&reply->fields, &entries[i]);
        }
        free(entries[i].name);
    }
    hd_buffer_print(&reply->fields, "]");
    hd_put_boolean(&reply->fields, "more", count > wanted);
    return true;
}

/* Windows drops a part's last dots and spaces, which could turn it into "..". */
static bool check_name(const char *name, HdReply *reply) {
    bool is_plain = *name != '/' && !strpbrk(name, "\\:*?\"<>|");
    for (const char *at = name; *at; at++) {
        is_plain &= !strchr(". ", *at) || (at[1] && at[1] != '/');
    }
    return is_plain || hd_fail(reply, "invalid_request",
                               "Windows cannot have the name %.200s: a part ends in a dot or a "
                               "space, or has one of \\ : * ? \" < > |",
                               name);
}

/* Makes each folder that a separator ends. From `guarded` on, it refuses a link. */
static bool make_folders(wchar_t *path, const wchar_t *guarded, const char *name, HdReply *reply) {
    for (wchar_t *end = path; (end = wcschr(end + 1, L'\\'));) {
        *end = 0;
        bool is_new = CreateDirectoryW(path, NULL);
        DWORD why = GetLastError(), attributes = GetFileAttributesW(path);
        *end = L'\\';
        if (is_new || end < guarded) {
            continue;
        }
        if (attributes == INVALID_FILE_ATTRIBUTES) {
            SetLastError(why);
            return hd_fail_system(reply, "make the folder of", name);
        }
        if (!(attributes & FILE_ATTRIBUTE_DIRECTORY) ||
            (end > guarded && attributes & FILE_ATTRIBUTE_REPARSE_POINT)) {
            return hd_fail(reply, "invalid_request",
                           "%.200s could escape the folder, as a part is a link or no folder",
                           name);
        }
    }
    return true;
}

static bool place_file(const HdRequest *request, const wchar_t *folder, const wchar_t *path,
                       const char *name, HdReply *reply) {
    int64_t modified_ms = 0;
    if (!hd_take_integer(request, "modified_ms", 0, MAX_MODIFIED_MS, &modified_ms, reply)) {
        return false;
    }
    bool is_begun = hd_field(request, "handle");
    HANDLE file = is_begun ? hd_file_take(request, reply) : hd_file_draft(folder);
    if (file == INVALID_HANDLE_VALUE) {
        return !is_begun && hd_fail_system(reply, "write", name);
    }
    size_t name_bytes = wcslen(path) * sizeof *path;
    hd_autofree FILE_RENAME_INFO *move = hd_allocate(sizeof *move + name_bytes);
    move->ReplaceIfExists = TRUE;
    move->FileNameLength = name_bytes;
    memcpy((char *)move + offsetof(FILE_RENAME_INFO, FileName), path, name_bytes);
    FILETIME modified = hd_file_time(modified_ms);
    FILE_DISPOSITION_INFO stays = {FALSE}, vanishes = {TRUE};
    bool done =
        (hd_file_write_payload(file, request) && SetFileTime(file, NULL, NULL, &modified) &&
         SetFileInformationByHandle(file, FileDispositionInfo, &stays, sizeof stays) &&
         SetFileInformationByHandle(file, FileRenameInfo, move, sizeof *move + name_bytes)) ||
        hd_fail_system(reply, "write", name);
    if (!done) {
        SetFileInformationByHandle(file, FileDispositionInfo, &vanishes, sizeof vanishes);
    }
    CloseHandle(file);
    return done;
}

bool hd_op_place(const HdRequest *request, HdReply *reply) {
    const char *top = hd_need_text(request, "path", reply);
    const char *name = top ? hd_need_text(request, "name", reply) : NULL;
    const char *type = name ? hd_need_text(request, "type", reply) : NULL;
    if (!type || !check_name(name, reply)) {
        return false;
    }
    bool is_folder = strcmp(type, "directory") == 0;
    if (!is_folder && strcmp(type, "file") != 0) {
        return hd_fail(reply, "invalid_request",
                       "%.200s is a link, and Windows takes only files and folders", name);
    }
    hd_autofree wchar_t *given = hd_user_path(top);
    hd_autofree wchar_t *folder = hd_path_from(given, ""); /* ends in one separator */
    hd_autofree wchar_t *path = hd_path_from(folder, name);
    if (wcsncmp(path, folder, wcslen(folder)) != 0) {
        return hd_fail(reply, "invalid_request", "%.200s is the name of a device", name);
    }
    hd_autofree wchar_t *inside = hd_path_from(path, "");
    wchar_t *parents = is_folder ? inside : path;
    return make_folders(parents, parents + wcslen(folder) - 1, name, reply) &&
           (is_folder || place_file(request, folder, path, name, reply));
}

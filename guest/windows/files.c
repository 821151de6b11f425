#include "guest/windows/files.h"

#include "guest/windows/operations.h"
#include "guest/windows/user.h"

#define MAX_FILES 256
#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

typedef struct {
    int64_t number; /* 0 for a free place */
    HANDLE handle;
    uint64_t last_use;
} KeptFile;

static KeptFile open_files[MAX_FILES];
static uint64_t file_uses;

static int64_t random_number(void) {
    unsigned number = 0;
    rand_s(&number);
    return number;
}

HANDLE hd_file_draft(const wchar_t *folder) {
    hd_autoclear HdBuffer name = {0};
    hd_buffer_print(&name, ".hotdesk-draft-%lx", (unsigned long)random_number());
    hd_autofree wchar_t *path = hd_path_from(folder, name.data);
    HANDLE file = CreateFileW(path, GENERIC_WRITE | DELETE, SHARE_ALL, NULL, CREATE_NEW, 0, NULL);
    FILE_DISPOSITION_INFO vanishes = {TRUE};
    if (file != INVALID_HANDLE_VALUE) {
        SetFileInformationByHandle(file, FileDispositionInfo, &vanishes, sizeof vanishes);
    }
    return file;
}

static KeptFile *find_file(const HdRequest *request, HdReply *reply) {
    const HdJson *number = hd_field(request, "handle");
    for (KeptFile *file = open_files; number && file < open_files + MAX_FILES; file++) {
        if (file->number && file->number == number->integer) {
            file->last_use = ++file_uses;
            return file;
        }
    }
    hd_fail(reply, NULL, "the file is no longer open");
    return NULL;
}

HANDLE hd_file_take(const HdRequest *request, HdReply *reply) {
    KeptFile *file = find_file(request, reply);
    if (!file) {
        return INVALID_HANDLE_VALUE;
    }
    HANDLE handle = file->handle;
    *file = (KeptFile){0};
    return handle;
}

bool hd_file_write_payload(HANDLE file, const HdRequest *request) {
    return request->payload.size == 0 ||
           WriteFile(file, request->payload.data, request->payload.size, &(DWORD){0}, NULL);
}

/* A host that has gone never closes its files, so a new one displaces the least recently used. The
 * number is random, so that one from before a restart of this program names nothing. */
static int64_t keep_file(HANDLE handle) {
    KeptFile *oldest = open_files;
    for (KeptFile *file = open_files; file < open_files + MAX_FILES; file++) {
        oldest = file->last_use < oldest->last_use ? file : oldest;
    }
    if (oldest->number) {
        CloseHandle(oldest->handle);
    }
    int64_t number = random_number() * MAX_FILES + (oldest - open_files) + 1;
    *oldest = (KeptFile){number, handle, ++file_uses};
    return number;
}

/* Sharing all lets it read a log that its program still has open. */
bool hd_op_open(const HdRequest *request, HdReply *reply) {
    const char *name = hd_need_text(request, "path", reply);
    const char *mode = name ? hd_need_text(request, "mode", reply) : NULL;
    if (!mode) {
        return false;
    }
    hd_autofree wchar_t *path = hd_user_path(name);
    bool writes = strcmp(mode, "wb") == 0;
    HANDLE handle = strcmp(mode, "draft") == 0
                        ? hd_file_draft(path)
                        : CreateFileW(path, writes ? GENERIC_WRITE : GENERIC_READ, SHARE_ALL, NULL,
                                      writes ? CREATE_ALWAYS : OPEN_EXISTING, 0, NULL);
    if (handle == INVALID_HANDLE_VALUE) {
        return hd_fail_system(reply, "open", name);
    }
    if (GetFileType(handle) != FILE_TYPE_DISK) { /* it could hold up every other request */
        CloseHandle(handle);
        return hd_fail(reply, NULL, "%.300s is a device or a pipe", name);
    }
    hd_put_integer(&reply->fields, "handle", keep_file(handle));
    return true;
}

bool hd_op_seek(const HdRequest *request, HdReply *reply) {
    const KeptFile *file = find_file(request, reply);
    int64_t offset = 0;
    return file && hd_need_integer(request, "offset", 0, INT64_MAX, &offset, reply) &&
           (SetFilePointerEx(file->handle, (LARGE_INTEGER){.QuadPart = offset}, NULL, FILE_BEGIN) ||
            hd_fail_system(reply, "seek in", "the file"));
}

bool hd_op_read(const HdRequest *request, HdReply *reply) {
    const KeptFile *file = find_file(request, reply);
    int64_t wanted = 0;
    if (!file || !hd_need_integer(request, "count", 1, HD_MAX_PAYLOAD_BYTES, &wanted, reply)) {
        return false;
    }
    hd_autofree char *piece = hd_allocate(wanted);
    DWORD count = 0;
    if (!ReadFile(file->handle, piece, wanted, &count, NULL)) {
        return hd_fail_system(reply, "read", "the file");
    }
    hd_buffer_add(&reply->payload, piece, count);
    return true;
}

bool hd_op_write(const HdRequest *request, HdReply *reply) {
    hd_put_integer(&reply->fields, "count", request->payload.size);
    const KeptFile *file = find_file(request, reply);
    return file && (hd_file_write_payload(file->handle, request) ||
                    hd_fail_system(reply, "write", "the file"));
}

bool hd_op_close(const HdRequest *request, HdReply *reply) {
    HANDLE handle = hd_file_take(request, reply);
    return handle != INVALID_HANDLE_VALUE &&
           (CloseHandle(handle) || hd_fail_system(reply, "close", "the file"));
}

/* Folders in the guest: listed, and moved whole as tar streams. */
#include "api/route.h"

#include "api/guest_access.h"
#include "api/query.h"
#include "desktop/guest/files.h"
#include "desktop/guest/folder.h"
#include "desktop/guest/tar.h"

#include <sodium.h>

#define TAR_TYPE "application/x-tar"
#define CURSOR_VARIANT sodium_base64_VARIANT_URLSAFE_NO_PADDING
/* Room for a tar's headers and padding, beside its files. */
#define MAX_BODY_BYTES (HD_TAR_MAX_BYTES + ((int64_t)1 << 30))

static const char *read_path(const HdContext *context, const char *fallback, GError **error) {
    const char *path = hd_context_parameter(context, "path");
    if (path ? strlen(path) > HD_FILE_PATH_MAX_BYTES : !fallback) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "\"?path=\" must name a folder in the guest, in at most %d bytes",
                     HD_FILE_PATH_MAX_BYTES);
        return NULL;
    }
    return path ? path : fallback;
}

/* A cursor is the last name, in base64, since a URL cannot hold every name. */
static char *read_cursor(const HdContext *context, GError **error) {
    const char *cursor = hd_context_parameter(context, "cursor");
    size_t length = cursor ? strlen(cursor) : 0, size = 0;
    g_autofree char *name = g_malloc0(length + 1);
    if (cursor && (sodium_base642bin((unsigned char *)name, length, cursor, length, NULL, &size,
                                     NULL, CURSOR_VARIANT) != 0 ||
                   !g_utf8_validate_len(name, size, NULL))) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "\"cursor\" must be the \"next\" of an earlier page");
        return NULL;
    }
    return g_steal_pointer(&name);
}

static json_t *cursor_after(const HdFolderEntry *entry) {
    size_t size = strlen(entry->name), room = sodium_base64_encoded_len(size, CURSOR_VARIANT);
    g_autofree char *text = g_malloc(room);
    return json_string(
        sodium_bin2base64(text, room, (const unsigned char *)entry->name, size, CURSOR_VARIANT));
}

static json_t *entry_to_json(const HdFolderEntry *entry) {
    g_autofree char *time = hd_clock_format(entry->modified_ms);
    return json_pack("{s:s, s:s, s:I, s:s, s:s*}", "name", entry->name, "type",
                     hd_entry_type_name(entry->type), "bytes", (json_int_t)entry->bytes,
                     "modified_at", time, "target", entry->target);
}

static HD_WAITS json_t *list(HdContext *context, GError **error) {
    const char *path = read_path(context, ".", error);
    g_autofree char *after = path ? read_cursor(context, error) : NULL;
    g_auto(HdUse) use = {0};
    int limit = 0;
    bool has_more = false;
    g_autoptr(GArray) entries =
        after && hd_context_page_limit(context, &limit, error) &&
                hd_context_begin_transfer(context, &use, error)
            ? hd_guest_folder_list(use.machine, path, after, limit, &has_more, error)
            : NULL;
    if (!entries || !hd_context_may_go_on(context, error)) {
        return NULL;
    }
    json_t *items = json_array();
    const HdFolderEntry *entry = NULL;
    for (unsigned i = 0; i < entries->len; i++) {
        entry = &g_array_index(entries, HdFolderEntry, i);
        json_array_append_new(items, entry_to_json(entry));
    }
    return json_pack("{s:o, s:o?}", "items", items, "next",
                     entry && has_more ? cursor_after(entry) : NULL);
}

typedef struct {
    HdContext *context;
    int64_t body_bytes;
} Transfer;

static bool may_go_on(void *data, GError **error) {
    const Transfer *transfer = data;
    return hd_context_may_go_on(transfer->context, error);
}

static HD_WAITS bool send_piece(void *data, const void *bytes, size_t size, GError **error) {
    const Transfer *transfer = data;
    return may_go_on(data, error) &&
           hd_context_send_piece(transfer->context, TAR_TYPE, NULL, bytes, size, error);
}

static HD_WAITS GBytes *receive_piece(void *data, GError **error) {
    Transfer *transfer = data;
    HdRequest *request = transfer->context->request;
    if (MAX(transfer->body_bytes, hd_request_body_bytes(request)) > MAX_BODY_BYTES) {
        hd_error_set(error, HD_ERROR_TOO_LARGE, "a tar may hold 16 GiB at most");
        return NULL;
    }
    GBytes *piece = may_go_on(data, error) ? hd_request_read(request, error) : NULL;
    transfer->body_bytes += piece ? (int64_t)g_bytes_get_size(piece) : 0;
    return piece;
}

static HD_WAITS json_t *get_folder(HdContext *context, GError **error) {
    const char *path = read_path(context, NULL, error);
    HdTarPeer peer = {may_go_on, .write = send_piece, .data = &(Transfer){context}};
    g_auto(HdUse) use = {0};
    if (path && hd_context_begin_transfer(context, &use, error) &&
        hd_tar_pack(use.machine, path, &peer, error)) {
        hd_request_end(context->request);
    }
    return NULL;
}

/* A sender may still be writing the padding that follows the tar's end. */
static HD_WAITS bool skip_rest(Transfer *transfer, GError **error) {
    for (;;) {
        g_autoptr(GBytes) piece = receive_piece(transfer, error);
        if (!piece || g_bytes_get_size(piece) == 0) {
            return piece != NULL;
        }
    }
}

static HD_WAITS json_t *put_folder(HdContext *context, GError **error) {
    const char *path = read_path(context, NULL, error);
    Transfer transfer = {context};
    HdTarPeer peer = {may_go_on, .read = receive_piece, .data = &transfer};
    g_auto(HdUse) use = {0};
    HdTarCount count;
    return path && hd_context_begin_transfer(context, &use, error) &&
                   hd_tar_unpack(use.machine, path, &peer, &count, error) &&
                   skip_rest(&transfer, error)
               ? json_pack("{s:s, s:I, s:I}", "path", path, "entries", (json_int_t)count.entries,
                           "bytes", (json_int_t)count.bytes)
               : NULL;
}

#define DESKTOP "/v1/desktops/{desktop}"

// clang-format off
#define PATH(flags) \
    HD_PARAMETERS({"path", HD_TYPE_TEXT, (flags) | HD_IS_AUDITED, "A relative one starts at the home."})

const HdRoute hd_folder_routes[] = {
    {"GET", DESKTOP "/directory", HD_OPERATION("folder.list", FILES, ANYONE), list,
        "listDirectory", "List a folder in the guest, by name",
        .query = PATH(0), .page = "DirectoryEntry", .audit = {.when = HD_RECORD_ALWAYS}},
    {"GET", DESKTOP "/archive", HD_OPERATION("folder.read", FILES, ANYONE), get_folder,
        "getFolder", "Read a folder in the guest, as a tar stream",
        .query = PATH(HD_IS_REQUIRED),
        .openapi = HD_MEDIA("The tar, with names relative to the folder.", "application/x-tar": {}),
        .audit = {.when = HD_RECORD_ALWAYS}},
    {"PUT", DESKTOP "/archive", HD_OPERATION("folder.write", FILES, ANYONE), put_folder,
        "putFolder", "Unpack a tar stream into a folder in the guest",
        "The folder is made if it is missing. A path that would leave it is refused.",
        .query = PATH(HD_IS_REQUIRED), .flags = HD_ROUTE_RAW_BODY,
        .reply = HD_JSON({"required": {"path": {"type": "string"}, "entries": {"type": "integer"},
                                       "bytes": {"type": "integer"}}}),
        .openapi = HD_JSON({"requestBody": {"content": {"application/x-tar": {}}}}),
        .audit = {.answered = HD_STRINGS("entries", "bytes")}},
    {NULL},
};
// clang-format on

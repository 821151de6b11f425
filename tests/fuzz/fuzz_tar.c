/* A tar that is unpacked into a guest. No name that the guest is asked to place may escape. */
#include "common/task.h"
#include "desktop/guest/tar.h"
#include "desktop/machine/private.h"
#include "tests/fuzz/support.h"

#include <archive.h>
#include <archive_entry.h>

enum {
    MAX_REQUESTS = 100, /* a sparse file takes many */
    MAX_TAR_BYTES = 65536,
};

json_t *hd_machine_call_port(HdMachine *machine, HdPort *port, json_t *request, int64_t timeout_ms,
                             GError **error) {
    g_autoptr(json_t) taken = request;
    const char *name = json_string_value(json_object_get(taken, "name"));
    g_autofree char *framed = g_strconcat("/", name, "/", NULL);
    g_assert(!name || !*name || (!strstr(framed, "/../") && !strstr(framed, "//")));
    if (machine->lock_doubts++ == MAX_REQUESTS) {
        hd_error_set(error, HD_ERROR_GUEST_UNAVAILABLE, "the guest is silent");
        return NULL;
    }
    return json_object();
}

static bool always(void *data, GError **error) {
    return true;
}

static GBytes *give_once(void *data, GError **error) {
    GBytes **tar = data;
    return *tar ? g_steal_pointer(tar) : g_bytes_new(NULL, 0);
}

/* Each part is a name, in a header with the right checksum. A single part is the tar itself. */
static GBytes *make_tar(const GPtrArray *parts) {
    if (parts->len == 1) {
        return g_bytes_ref(parts->pdata[0]);
    }
    char *bytes = g_malloc(MAX_TAR_BYTES);
    size_t size = 0;
    struct archive *tar = archive_write_new();
    archive_write_set_format_gnutar(tar);
    archive_write_open_memory(tar, bytes, MAX_TAR_BYTES, &size);
    for (guint i = 0; i < MIN(parts->len, 4); i++) {
        g_autofree char *name = copy_text(parts->pdata[i]);
        struct archive_entry *header = archive_entry_new();
        archive_entry_copy_pathname(header, name);
        archive_entry_set_filetype(header, i % 2 ? AE_IFDIR : AE_IFREG);
        archive_write_header(tar, header);
        archive_entry_free(header);
    }
    archive_write_free(tar);
    return g_bytes_new_take(bytes, size);
}

static HD_WAITS void unpack(void *input) {
    g_autoptr(GPtrArray) parts = split_parts(input);
    g_autoptr(GBytes) tar = make_tar(parts);
    HdMachine machine = {.data.open = true};
    HdTarCount count;
    GError *error = NULL;
    HdTarPeer peer = {always, .read = give_once, .data = &tar};
    check_outcome(hd_tar_unpack(&machine, "folder", &peer, &count, &error), &error);
}

void fuzz(GBytes *input) {
    hd_task_run(unpack, input);
}

#include "provisioner/store/record_copy.h"

#include "common/file.h"
#include "provisioner/private.h"
#include "provisioner/store/lineage.h"
#include "provisioner/store/tables.h"

enum {
    FORMAT = 1,
    MAX_BYTES = 16 * 1024 * 1024,
};

/* NULL if it has no stored record. */
static char *describe(const HdDesktop *desktop) {
    HdDatabase *database = desktop->provisioner->database;
    const char *id = desktop->record.id.text;
    g_autoptr(json_t) record = hd_tables_get_desktop(database, id);
    g_autoptr(GArray) parents = hd_lineage_parents(database, id);
    g_autoptr(json_t) ids = json_array();
    for (guint i = 0; i < parents->len; i++) {
        json_array_append_new(ids, json_string(g_array_index(parents, HdId, i).text));
    }
    g_autoptr(json_t) copy =
        json_pack("{s:i, s:O, s:O}", "format", FORMAT, "record", record, "parents", ids);
    return copy ? hd_json_dump(copy) : NULL;
}

typedef struct {
    const char *path;
    const char *text;
    bool ok;
} Writing;

static void write_if_changed(void *data) {
    Writing *writing = data;
    g_autoptr(GBytes) present = hd_file_read(writing->path, MAX_BYTES, NULL);
    writing->ok = (present && g_strcmp0(g_bytes_get_data(present, NULL), writing->text) == 0) ||
                  hd_file_replace(writing->path, writing->text, strlen(writing->text), 0600, NULL);
}

HD_WAITS bool hd_desktop_sync_with_copy(HdDesktop *desktop, GError **error) {
    g_autofree char *text = describe(desktop);
    g_autofree char *path = g_build_filename(desktop->directory, HD_RECORD_COPY_FILE, NULL);
    if (!hd_provisioner_sync(desktop->provisioner, desktop->directory, error)) {
        return false;
    }
    /* On a full disk the spare files must still go, so an old copy that names them goes too. */
    Writing writing = {path, text, true};
    if (text) {
        hd_task_offload(write_if_changed, &writing);
    }
    return writing.ok || hd_file_remove(path, error);
}

bool hd_record_copy_parse(GBytes *content, HdRecordCopy *copy, GError **error) {
    g_autoptr(json_t) json =
        hd_json_parse(g_bytes_get_data(content, NULL), g_bytes_get_size(content), NULL);
    json_int_t format = json_integer_value(json_object_get(json, "format"));
    if (format > FORMAT) {
        return hd_fail(error, HD_ERROR_INCOMPATIBLE,
                       HD_RECORD_COPY_FILE " was written by a later Hotdesk: upgrade this one");
    }
    const json_t *record = json_object_get(json, "record");
    if (format != FORMAT || !hd_desktop_record_from_json(record, &copy->record, NULL) ||
        !(copy->layers = hd_layers_from_json(json_object_get(record, "layers"), NULL)) ||
        copy->layers->len == 0 || !hd_id_is_valid(copy->record.id.text, "dsk") ||
        !hd_id_is_valid(copy->record.identity_id.text, "idn") ||
        (*copy->record.machine_id.text && !hd_id_is_valid(copy->record.machine_id.text, "mch"))) {
        return hd_fail(error, HD_ERROR_DAMAGED, HD_RECORD_COPY_FILE " is damaged");
    }
    copy->parents = g_array_new(FALSE, FALSE, sizeof(HdId));
    size_t i;
    const json_t *parent;
    json_array_foreach (json_object_get(json, "parents"), i, parent) {
        const char *text = json_string_value(parent);
        if (hd_id_is_valid(text, "dsk") || hd_id_is_valid(text, "snp")) {
            HdId id = hd_id_from(text);
            g_array_append_val(copy->parents, id);
        }
    }
    return true;
}

bool hd_record_copy_read(const char *directory, HdRecordCopy *copy, GError **error) {
    g_autofree char *path = g_build_filename(directory, HD_RECORD_COPY_FILE, NULL);
    g_autoptr(GBytes) content = hd_file_read(path, MAX_BYTES, NULL);
    return content ? hd_record_copy_parse(content, copy, error)
                   : hd_fail(error, HD_ERROR_DAMAGED,
                             "it has no " HD_RECORD_COPY_FILE
                             ", so only the database that knew it can open it");
}

void hd_record_copy_clear(HdRecordCopy *copy) {
    g_clear_pointer(&copy->layers, g_array_unref);
    g_clear_pointer(&copy->parents, g_array_unref);
}

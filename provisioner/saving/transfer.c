#include "provisioner/saving/transfer.h"

#include "common/file.h"
#include "images/transfer.h"
#include "provisioner/limits/admission.h"
#include "provisioner/limits/quota.h"
#include "provisioner/private.h"
#include "provisioner/store/disposal.h"
#include "provisioner/store/lineage.h"
#include "snapshots/archive.h"
#include "snapshots/files.h"
#include "snapshots/layer_check.h"
#include "snapshots/pack.h"

typedef struct {
    int fd;
    const HdCipherKey *key;
    json_t *manifest;
    json_t *files;
    GError **error;
    bool ok;
} Export;

static void write_archive(void *data) {
    Export *export = data;
    export->ok =
        hd_archive_write(export->fd, export->key, export->manifest, export->files, export->error);
}

HD_WAITS bool hd_snapshot_export(HdProvisioner *provisioner, const HdSnapshot *snapshot,
                                 bool with_image, int fd, const HdCipherKey *key, GError **error) {
    g_auto(HdOpenSnapshot) open = {0};
    if (!hd_snapshot_open(provisioner, snapshot, &open, error)) {
        return false;
    }
    g_autoptr(json_t) files = json_object();
    g_autoptr(GPtrArray) names = hd_files_of(open.state);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *entry = g_build_filename("snapshot", names->pdata[i], NULL);
        g_autofree char *path = g_build_filename(open.directory, names->pdata[i], NULL);
        json_object_set_new(files, entry, json_string_nocheck(path));
    }
    const HdOrigin *origin = &open.source.cache->origin;
    g_autoptr(HdImage) image = with_image ? hd_image_open(provisioner->options.images,
                                                          origin->image, origin->version, error)
                                          : NULL;
    if (with_image &&
        !(image && hd_image_list_files(image, origin->accel, "image", files, error))) {
        return false;
    }
    g_autoptr(json_t) manifest =
        json_pack("{s:s, s:s}", "id", snapshot->id.text, "label", snapshot->label);
    Export export = {fd, key, manifest, files, error};
    hd_task_offload(write_archive, &export);
    if (!export.ok) {
        hd_snapshot_blame_if_gone(provisioner, snapshot, error);
    }
    return export.ok;
}

typedef struct {
    int fd;
    const HdCipherKey *key;
    int64_t room_bytes;
    char *staging;
    char *unpacked; /* the snapshot's files, in there */
    json_t *manifest;
    HdState *state;
    int64_t bytes;
    GError **error;
} Import;

/* The archive's checksums say that it came whole; these, that it was whole when it left. */
static bool check_contents(Import *import, const HdState *state, GError **error) {
    g_autoptr(HdPackReader) packs = hd_pack_reader_new(import->unpacked, state);
    for (guint i = 0; i < state->pages->len; i++) {
        const HdPage *page = &g_array_index(state->pages, HdPage, i);
        if (page->checksum && !hd_pack_reader_get(packs, page, error)) {
            return false;
        }
    }
    for (guint i = 0; i < state->packs->len; i++) {
        import->bytes +=
            hd_files_bytes(import->unpacked, g_array_index(state->packs, HdId, i).text);
    }
    for (guint i = 0; i < state->layers->len; i++) {
        import->bytes +=
            hd_files_bytes(import->unpacked, g_array_index(state->layers, HdLayer, i).id.text);
    }
    HdLayerChecker *checker = hd_layer_checker_new();
    bool ok = hd_layers_check(checker, import->unpacked, state->layers, error);
    hd_layer_checker_free(checker);
    return ok;
}

static void unpack(void *data) {
    Import *import = data;
    import->manifest = hd_archive_read(import->fd, import->key, import->staging, import->room_bytes,
                                       import->error);
    const char *id = json_string_value(json_object_get(import->manifest, "id"));
    g_autoptr(HdState) state =
        import->manifest
            ? hd_files_read_state(import->unpacked, hd_id_is_valid(id, "snp") ? id : "snapshot",
                                  import->error)
            : NULL;
    if (state && check_contents(import, state, import->error)) {
        import->state = g_steal_pointer(&state);
    }
}

/* Points the notes at the version that holds their build here, adding it if the archive has it. */
static HD_WAITS bool find_image(HdProvisioner *provisioner, const Import *import, HdNotes *notes,
                                GError **error) {
    const char *images = provisioner->options.images;
    HdOrigin *origin = &notes->origin;
    if (!hd_name_check(origin->image, "image name", NULL) ||
        !hd_id_is_valid(origin->template_id.text, "tpl")) {
        return hd_fail(error, HD_ERROR_DAMAGED,
                       "the snapshot in the archive does not name its image");
    }
    g_autoptr(HdImage) image =
        hd_image_find_build(images, origin->image, origin->accel, origin->template_id.text);
    g_autofree char *brought = g_build_filename(import->staging, "image", NULL);
    if (!image && !g_file_test(brought, G_FILE_TEST_IS_DIR)) {
        return hd_fail(error, HD_ERROR_IMAGE_NOT_FOUND,
                       "the snapshot stands on a build of the image %s that is not here: export it "
                       "with its image",
                       origin->image);
    }
    if (!image && !(image = hd_image_add_build(images, origin->image, NULL, origin->accel,
                                               origin->template_id.text, brought, error))) {
        return false;
    }
    g_strlcpy(origin->version, image->version, sizeof origin->version);
    return true;
}

static HD_WAITS bool adopt_snapshot(HdProvisioner *provisioner, const Import *import,
                                    HdSnapshot *snapshot, GError **error) {
    HdState *state = import->state;
    HdNotes notes;
    const char *label = "";
    if (!hd_notes_from_json(state->notes, &notes, error) ||
        !hd_json_read_string(import->manifest, "label", HD_LABEL_MAX_BYTES, &label, error) ||
        !find_image(provisioner, import, &notes, error)) {
        return false;
    }
    state->id = snapshot->id;
    json_object_update_new(state->notes, hd_notes_to_json(&notes));
    snapshot->bytes = import->bytes;
    snapshot->created_ms = hd_clock_now_ms();
    g_strlcpy(snapshot->label, label, sizeof snapshot->label);
    g_strlcpy(snapshot->image, notes.origin.image, sizeof snapshot->image);
    g_autofree char *directory = hd_snapshot_directory(provisioner, snapshot);
    if (!hd_disposable_add(provisioner->database, snapshot->id.text, error) ||
        !hd_files_write_state(import->unpacked, state, error) ||
        !hd_files_link(state, import->unpacked, directory, error) ||
        !hd_provisioner_sync(provisioner, directory, error) ||
        !hd_lineage_add_import(provisioner->database, provisioner->identities, snapshot->id.text,
                               snapshot->identity_id.text, notes.desktop_id.text, error) ||
        !hd_tables_add_snapshot(provisioner->database, snapshot, error)) {
        hd_dispose_now(provisioner, directory);
        return false;
    }
    return hd_database_sync(provisioner->database, error);
}

HD_WAITS bool hd_snapshot_import(HdProvisioner *provisioner, const char *identity_id, int fd,
                                 const HdCipherKey *key, HdSnapshot *snapshot, GError **error) {
    if (!hd_quota_allow_snapshot(provisioner, identity_id, error) ||
        !hd_admit_to_disk(provisioner, error)) {
        return false;
    }
    *snapshot = (HdSnapshot){hd_id_new("snp"), hd_id_from(identity_id), .method = HD_METHOD_IMPORT};
    /* In the trash, so that a restart sweeps away an import that was cut short. */
    g_autofree char *staging =
        g_build_filename(provisioner->trash_directory, snapshot->id.text, NULL);
    g_autofree char *unpacked = g_build_filename(staging, "snapshot", NULL);
    Import import = {fd,
                     key,
                     hd_free_disk_bytes(provisioner) - provisioner->options.disk_reserve_bytes,
                     staging,
                     unpacked,
                     .error = error};
    hd_task_offload(unpack, &import);
    bool ok = import.state && adopt_snapshot(provisioner, &import, snapshot, error);
    g_clear_pointer(&import.state, hd_state_free);
    json_decref(import.manifest);
    hd_provisioner_discard(provisioner, HD_STRINGS(staging));
    return ok;
}

#include "service/worker/replicas/push.h"

#include "images/transfer.h"
#include "snapshots/template.h"

HD_WAITS bool hd_push_build(HdStore *store, const HdImage *image, HdAccel accel,
                            const char *template_id, GError **error) {
    bool exists = false;
    if (!hd_store_touch(store, template_id, &exists, error) || exists) {
        return exists;
    }
    g_autoptr(json_t) files = json_object();
    if (!hd_image_list_files(image, accel, ".", files, error)) {
        return false;
    }
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    const char *name;
    const json_t *path;
    json_object_foreach (files, name, path) {
        g_strv_builder_add(builder, name + strlen("./"));
    }
    g_auto(GStrv) names = g_strv_builder_end(builder);
    HdCopy copy = {template_id, NULL, image->directory, (const char *const *)names, HD_COPY_BUILD};
    return hd_store_put_directory(store, &copy, error);
}

/* Appends its row for `store_images` to `rows`. A template that never booted runs anywhere. */
static HD_WAITS bool push_template(HdStore *store, const HdImage *image, HdAccel accel,
                                   const char *directory, json_t *rows, GError **error) {
    g_autoptr(HdTemplate) template = hd_template_open(image->disk_path, directory, error);
    if (!template) {
        return false;
    }
    const HdState *state = template->state;
    json_array_append_new(
        rows,
        json_pack("{s:s, s:s, s:o*}", "accel", hd_accel_name(accel), "template_id", state->id.text,
                  "hardware",
                  hd_template_was_booted(template) ? hd_hardware_to_json(&state->hardware) : NULL));
    return hd_push_build(store, image, accel, state->id.text, error);
}

HD_WAITS bool hd_push_image(HdFleet *fleet, const HdImage *image, GError **error) {
    g_autoptr(HdStore) store = hd_store_new(fleet, NULL, 0);
    g_autoptr(json_t) rows = json_array();
    for (HdAccel accel = HD_ACCEL_TCG; accel <= HD_ACCEL_KVM; accel++) {
        g_autofree char *directory = hd_image_template_directory(image, accel, NULL);
        if (directory && !push_template(store, image, accel, directory, rows, error)) {
            return false;
        }
    }
    if (json_array_size(rows) == 0) {
        return hd_fail(error, HD_ERROR_DAMAGED, "the image '%s' has no template: make it again",
                       image->name);
    }
    g_autoptr(json_t) document = hd_image_to_json(image);
    HdPostgres *transaction = hd_postgres_begin(fleet->postgres, error);
    bool ok = transaction &&
              hd_postgres_run(transaction, error, "DELETE FROM store_images WHERE name = $1", "s",
                              image->name) &&
              hd_postgres_run(transaction, error,
                              "INSERT INTO store_images (name, accel, template_id, hardware, "
                              "document) SELECT $1, accel, template_id, hardware, $2 "
                              "FROM jsonb_populate_recordset(NULL::store_images, $3)",
                              "sjj", image->name, document, rows);
    return transaction && hd_postgres_end(transaction, ok, error);
}

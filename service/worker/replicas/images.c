/* A worker's images directory is a cache of the fleet's builds, beside any that were made in it. */
#include "service/worker/replicas/private.h"

#include "images/store.h"
#include "images/transfer.h"
#include "provisioner/saving/prune.h"
#include "service/worker/replicas/push.h"
#include "service/worker/routing/peer.h"

HD_WAITS bool hd_replicas_put_build(HdWorker *worker, const HdOrigin *origin, GError **error) {
    HdReplicas *replicas = worker->replicas;
    bool exists = false;
    if (!hd_store_touch(replicas->store, origin->template_id.text, &exists, error) || exists) {
        return exists;
    }
    g_autoptr(HdLock) held = hd_lock_acquire(&replicas->pushing);
    g_autoptr(HdImage) image = hd_supply_build(worker->api->provisioner, origin, error);
    return image &&
           hd_push_build(replicas->store, image, origin->accel, origin->template_id.text, error);
}

HD_WAITS bool hd_replicas_send_build(HdWorker *worker, const HdDesktop *desktop, const char *target,
                                     GError **error) {
    HdNotes notes = {hd_desktop_record(desktop)->origin, hd_desktop_record(desktop)->settings};
    g_autoptr(json_t) body = hd_notes_to_json(&notes);
    g_autoptr(json_t) reply =
        hd_replicas_put_build(worker, &notes.origin, error)
            ? hd_peer_call(worker, target, "POST", "/fleet/builds", NULL, body, error)
            : NULL;
    return reply != NULL;
}

HD_WAITS bool hd_replicas_fetch_build(void *data, const HdOrigin *origin, const char *staging,
                                      GError **error) {
    g_autoptr(GError) failure = NULL;
    if (hd_store_get_directory(hd_replicas_store(data), origin->template_id.text, staging, NULL,
                               &failure)) {
        return true;
    }
    if (hd_error_is(failure, HD_ERROR_NOT_FOUND)) {
        return hd_fail(error, HD_ERROR_IMAGE_NOT_FOUND,
                       "this stands on a build of the image %s/%s that the fleet does not have: "
                       "give it with `hotdesk image push`",
                       origin->image, origin->version);
    }
    g_propagate_prefixed_error(error, g_steal_pointer(&failure),
                               "cannot fetch the image %s: ", origin->image);
    return false;
}

HD_WAITS bool hd_replicas_update_image(void *data, const char *name, GError **error) {
    HdWorker *worker = data;
    const HdProvisionerOptions *options = &worker->options->provisioner;
    const char *accel = hd_accel_name(options->accel);
    g_autoptr(json_t) rows =
        hd_name_check(name, "image name", error)
            ? hd_postgres_query(worker->fleet->postgres, error,
                                "SELECT accel, template_id, document ->> 'version' AS version,"
                                "  is_deleted FROM store_images WHERE name = $1 "
                                "ORDER BY accel = $2 DESC",
                                "ss", name, accel)
            : NULL;
    const json_t *row = json_array_get(rows, 0);
    if (!row) {
        return rows != NULL;
    }
    if (json_is_true(json_object_get(row, "is_deleted"))) {
        return hd_fail(error, HD_ERROR_IMAGE_NOT_FOUND,
                       "the image '%s' was deleted: give it again with `hotdesk image push`", name);
    }
    if (!g_str_equal(hd_row_text(row, "accel"), accel)) {
        return hd_fail(error, HD_ERROR_IMAGE_NOT_FOUND,
                       "the image '%s' was pushed without a template for %s: make it with --accel "
                       "%s, and push it again",
                       name, accel, accel);
    }
    HdOrigin origin = {.accel = options->accel,
                       .template_id = hd_id_from(hd_row_text(row, "template_id"))};
    g_strlcpy(origin.image, name, sizeof origin.image);
    g_strlcpy(origin.version, hd_row_text(row, "version"), sizeof origin.version);
    g_autoptr(HdImage) image = hd_supply_build(worker->api->provisioner, &origin, error);
    return image && (hd_image_is_current(options->images, image) ||
                     hd_store_set_current(options->images, image, error));
}

/* An image that was built here anew, perhaps to be pushed next, does not have the deleted build. */
HD_WAITS bool hd_replicas_prune_images(HdWorker *worker, GError **error) {
    const HdProvisionerOptions *options = &worker->options->provisioner;
    g_autoptr(json_t) rows = hd_postgres_query(
        worker->fleet->postgres, error,
        "SELECT name, template_id FROM store_images WHERE is_deleted AND accel = $1", "s",
        hd_accel_name(options->accel));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        g_autoptr(HdImage) image =
            hd_image_find_build(options->images, hd_row_text(row, "name"), options->accel,
                                hd_row_text(row, "template_id"));
        if (image && hd_image_is_current(options->images, image)) {
            hd_prune_image(worker->api->provisioner, image->name, NULL);
        }
    }
    return rows != NULL;
}

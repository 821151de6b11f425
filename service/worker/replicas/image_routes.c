/* How the routes of images differ in a fleet. */
#include "service/worker/replicas/private.h"

static bool is_own_name(const json_t *item, const char *name) {
    return g_str_equal(hd_row_text(item, "name"), name) &&
           !g_str_equal(hd_row_text(item, "kind"), "committed");
}

/* A pushed image takes the place of this worker's own of that name. */
static void list_pushed(json_t *items, json_t *pushed, bool is_deleted, int pool_size) {
    const char *name = hd_row_text(pushed, "name");
    json_object_set_new(pushed, "pool", json_pack("{s:i, s:i}", "size", pool_size, "ready", 0));
    size_t place = 0;
    for (json_t *item; (item = json_array_get(items, place)); place++) {
        if (is_own_name(item, name)) {
            if (g_str_equal(hd_row_text(item, "version"), hd_row_text(pushed, "version"))) {
                json_object_set(pushed, "pool", json_object_get(item, "pool"));
            }
            json_array_remove(items, place);
            break;
        }
        if (g_str_equal(hd_row_text(item, "kind"), "committed") ||
            strcmp(hd_row_text(item, "name"), name) > 0) {
            break;
        }
    }
    if (!is_deleted) {
        json_array_insert(items, place, pushed);
    }
}

HD_WAITS json_t *hd_replicas_list_images(HdStep step, GError **error) {
    g_autoptr(json_t) rows =
        hd_postgres_query(step.worker->fleet->postgres, error,
                          "SELECT DISTINCT ON (name) document, is_deleted FROM store_images", "");
    json_t *reply = rows ? hd_worker_proceed(step, error) : NULL;
    for (size_t i = 0; reply && i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        list_pushed(json_object_get(reply, "items"), json_object_get(row, "document"),
                    json_is_true(json_object_get(row, "is_deleted")),
                    step.worker->options->provisioner.pool_size);
    }
    return reply;
}

static HD_WAITS bool ask_if_pushed(const HdWorker *worker, const char *name, bool *is_pushed,
                                   GError **error) {
    g_autoptr(json_t) rows =
        hd_postgres_query(worker->fleet->postgres, error,
                          "SELECT name FROM store_images WHERE name = $1 AND NOT is_deleted", "s",
                          hd_name_check(name, "image name", NULL) ? name : "");
    *is_pushed = json_array_size(rows) > 0;
    return rows != NULL;
}

HD_WAITS json_t *hd_replicas_commit_image(HdStep step, GError **error) {
    const char *name = hd_context_text(step.context, "name");
    bool is_pushed;
    if (!ask_if_pushed(step.worker, name, &is_pushed, error) ||
        (is_pushed && !hd_fail(error, HD_ERROR_CONFLICT,
                               "the image name '%s' is taken: choose another", name))) {
        return NULL;
    }
    g_autoptr(json_t) reply = hd_worker_proceed(step, error);
    HdCommit commit;
    /* If it has been replaced meanwhile, the new version is its maker's to send. */
    if (reply && hd_commit_find(step.worker->api->provisioner, name, &commit) &&
        g_str_equal(commit.label.version, hd_row_text(reply, "version")) &&
        !hd_replicas_put_commit(step.worker, &commit, error)) {
        g_prefix_error(error,
                       "the image '%s' is made, but other workers cannot use it yet: ", name);
        return NULL;
    }
    return g_steal_pointer(&reply);
}

/* Its rows stay, marked, to tell the workers that hold it. */
static HD_WAITS bool delete_pushed(HdWorker *worker, const char *name, GError **error) {
    g_autoptr(json_t) users = hd_postgres_query(
        worker->fleet->postgres, error,
        "WITH users AS (SELECT id FROM items WHERE document ->> 'image' = $1 UNION ALL"
        "  SELECT data ->> 'name' FROM records"
        "  WHERE name = 'committed_images' AND data ->> 'base_image' = $1 LIMIT 1),"
        "deleted AS (UPDATE store_images SET is_deleted = true"
        "  WHERE name = $1 AND NOT EXISTS (SELECT FROM users)) "
        "SELECT id FROM users",
        "s", name);
    return users && (json_array_size(users) == 0 ||
                     hd_fail(error, HD_ERROR_CONFLICT,
                             "%s stands on the image '%s': first delete the desktops, snapshots "
                             "and committed images that do",
                             hd_row_text(json_array_get(users, 0), "id"), name));
}

HD_WAITS json_t *hd_replicas_delete_image(HdStep step, GError **error) {
    HdContext *context = step.context;
    HdCommit commit;
    bool is_pushed = false;
    if (!hd_commit_find(context->api->provisioner, context->id, &commit) &&
        !ask_if_pushed(step.worker, context->id, &is_pushed, error)) {
        return NULL;
    }
    if (!is_pushed) {
        return hd_worker_proceed(step, error);
    }
    if (!hd_context_authorize(context, HD_OPERATION("image.prune", NOTHING, ADMIN), (HdTarget){0},
                              error) ||
        !delete_pushed(step.worker, context->id, error)) {
        return NULL;
    }
    hd_replicas_tend_soon(step.worker);
    return hd_deleted(context->id);
}

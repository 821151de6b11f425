/* The lists of desktops, snapshots, recordings, jobs, runs and URLs, over the whole fleet. */
#include "service/worker/items/private.h"

#include "api/query.h"
#include "service/jobs/private.h"
#include "service/worker/replicas/replicas.h"

typedef struct {
    const char *route;
    const char *kind;
    const char *may_be_empty[3]; /* filters that count even then */
    HdPermission permission;
    bool newest_first;
    bool lags; /* it shows counts, which are not published as they change */
} List;

static const List lists[] = {
    {"listDesktops", "desktop", {"name", "label"}, HD_PERMISSION_VIEW},
    {"listSnapshots", "snapshot", {"desktop"}, HD_PERMISSION_VIEW},
    {"listRecordings", "recording", .permission = HD_PERMISSION_RECORDINGS, .lags = true},
    {"listJobs", "job", .permission = HD_PERMISSION_VIEW},
    {"listRuns", "run", .permission = HD_PERMISSION_VIEW, .newest_first = true, .lags = true},
    {"listAllUrls", "url", .permission = HD_PERMISSION_VIEW, .newest_first = true, .lags = true},
};

/* Each of the route's filters but `identity` is a tag. Only a desktop's `label` may be repeated. */
static bool read_tags(const HdContext *context, const List *list, json_t *tags, GError **error) {
    for (const HdParameter *filter = context->route->query; filter->name; filter++) {
        bool is_selector = g_str_equal(list->kind, "desktop") && g_str_equal(filter->name, "label");
        for (const HdField *field = hd_request_query(context->request); field->name; field++) {
            if (!g_str_equal(field->name, filter->name) || g_str_equal(field->name, "identity")) {
                continue;
            }
            if (*field->value || g_strv_contains(list->may_be_empty, field->name)) {
                if ((is_selector && !hd_label_selector_check(field->value, error)) ||
                    (g_str_equal(field->name, "state") &&
                     !hd_run_state_check(field->value, error))) {
                    return false;
                }
                json_array_append_new(tags, json_sprintf("%s=%s", field->name, field->value));
            }
            if (!is_selector) {
                break;
            }
        }
    }
    return true;
}

HD_WAITS json_t *hd_items_wrap_list(HdStep step, GError **error) {
    HdContext *context = step.context;
    const List *list = lists;
    while (!g_str_equal(list->route, context->route->name)) {
        list++;
    }
    g_autoptr(json_t) tags = json_array();
    g_autofree char *visible_ids = hd_actor_visible_ids(&context->actor, list->permission);
    HdItemFilter filter = {list->kind, NULL, visible_ids, tags, .newest_first = list->newest_first};
    HdId owner;
    int limit;
    if (!hd_context_page_limit(context, &limit, error) || !read_tags(context, list, tags, error) ||
        !hd_context_list_owner(context, &owner, error) ||
        !hd_context_read_cursor(context, &filter.cursor, error) ||
        (list->lags && !hd_items_catch_up(step.worker, error))) {
        return NULL;
    }
    filter.identity_id = *owner.text ? owner.text : NULL;
    filter.limit = limit + 1;
    g_autoptr(json_t) rows = hd_items_list(step.worker->fleet->postgres, filter, error);
    if (!rows) {
        return NULL;
    }
    bool has_more = json_array_remove(rows, limit) == 0;
    json_t *items = json_array(), *row;
    size_t i;
    json_array_foreach (rows, i, row) {
        json_t *shown = hd_item_show(step.worker, row);
        if (g_str_equal(list->kind, "desktop")) {
            json_object_set(shown, "worker", json_object_get(row, "worker"));
        }
        json_array_append_new(items, shown);
    }
    if (g_str_equal(list->kind, "snapshot") && !hd_replicas_mark(step.worker, items, error)) {
        json_decref(items);
        return NULL;
    }
    return hd_numbered_page(
        items, has_more ? hd_row_integer(json_array_get(rows, limit - 1), "position") : 0);
}

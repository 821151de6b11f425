/* Desktops as a whole. */
#include "api/desktop_options.h"

#include "desktop/capabilities.h"

static json_t *create(HdContext *context, GError **error) {
    const json_t *body = context->body;
    HdCreate request = {.name = "default"};
    const char *snapshot_id = NULL;
    HdSnapshot snapshot;
    HdId owner;
    if (!hd_json_read_string(body, "name", 1024, &request.name, error) ||
        !hd_name_check(request.name, "desktop name", error) ||
        !hd_json_read_string(body, "image", 1024, &request.image, error) ||
        !hd_json_read_string(body, "snapshot", 1024, &snapshot_id, error) ||
        !hd_desktop_options_read(body, &request.options, error)) {
        return NULL;
    }
    if (request.image && snapshot_id) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST, "give \"image\" or \"snapshot\", not both");
        return NULL;
    }
    request.image = request.image ? request.image : "desktop";
    request.snapshot = snapshot_id ? &snapshot : NULL;
    if ((snapshot_id && !hd_context_find_snapshot(context, snapshot_id, HD_OPERATION_SNAPSHOT_FORK,
                                                  &snapshot, error)) ||
        !hd_context_new_owner(context, request.snapshot, &owner, error)) {
        return NULL;
    }
    if (snapshot_id && !hd_context_authorize(context, HD_OPERATION_DESKTOP_CREATE,
                                             (HdTarget){owner.text}, error)) {
        return NULL;
    }
    request.identity_id = owner.text;
    bool created;
    g_autoptr(HdDesktop) desktop =
        hd_desktop_create(context->api->provisioner, &request, &created, error);
    context->status = created ? 201 : 200;
    return desktop ? hd_context_describe(context, desktop) : NULL;
}

/* A cursor is the position of the last desktop shown, which may be gone by the next page. */
static char *position_of(const HdDesktop *desktop) {
    return g_strdup_printf("%016lld%s", (long long)desktop->record.created_ms,
                           desktop->record.id.text);
}

static int compare_positions(const void *left, const void *right) {
    const HdDesktopRecord *one = &(*(HdDesktop *const *)left)->record,
                          *other = &(*(HdDesktop *const *)right)->record;
    return one->created_ms != other->created_ms ? (one->created_ms > other->created_ms ? 1 : -1)
                                                : strcmp(one->id.text, other->id.text);
}

static json_t *list(HdContext *context, GError **error) {
    const char *name = hd_request_parameter(context->request, "name");
    const char *cursor = hd_request_parameter(context->request, "cursor");
    int limit;
    HdId owner;
    if (!hd_context_page_limit(context, &limit, error) ||
        !hd_context_list_owner(context, &owner, error)) {
        return NULL;
    }
    const GPtrArray *all = hd_provisioner_desktops(context->api->provisioner);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        HdDesktop *desktop = all->pdata[i];
        g_autofree char *position = position_of(desktop);
        if ((!*owner.text || g_str_equal(desktop->record.identity_id.text, owner.text)) &&
            (!name || g_str_equal(desktop->record.name, name)) && g_strcmp0(position, cursor) > 0) {
            g_ptr_array_add(found, desktop);
        }
    }
    g_ptr_array_sort(found, compare_positions);
    json_t *items = json_array();
    for (guint i = 0; i < MIN(found->len, (guint)limit); i++) {
        json_array_append_new(items, hd_context_describe(context, found->pdata[i]));
    }
    g_autofree char *next = found->len > (guint)limit ? position_of(found->pdata[limit - 1]) : NULL;
    return json_pack("{s:o, s:s?}", "items", items, "next", next);
}

static json_t *show(HdContext *context, GError **error) {
    if (context->desktop->record.state == HD_DESKTOP_RUNNING && context->desktop->machine) {
        hd_capabilities_ask(context->desktop->machine);
    }
    return hd_session_describe(context->session);
}

static json_t *show_if(bool ok, HdContext *context) {
    return ok ? hd_session_describe(context->session) : NULL;
}

static HdTurn *take_turn(HdContext *context, const char *interruption, GError **error) {
    return hd_session_take_turn(context->session, &context->actor, interruption, error);
}

static json_t *update(HdContext *context, GError **error) {
    HdDesktopOptions options;
    g_autoptr(HdTurn) turn = hd_desktop_options_read(context->body, &options, error)
                                 ? take_turn(context, NULL, error)
                                 : NULL;
    return show_if(turn && hd_desktop_update(context->desktop, &options, error), context);
}

static json_t *delete_desktop(HdContext *context, GError **error) {
    return hd_session_permit(context->session, &context->actor, error) &&
                   hd_desktop_delete(context->desktop, error)
               ? hd_deleted(context->desktop->record.id.text)
               : NULL;
}

static json_t *suspend(HdContext *context, GError **error) {
    g_autoptr(HdTurn) turn = take_turn(context, NULL, error);
    return show_if(turn && hd_desktop_suspend(context->desktop, error), context);
}

static json_t *resume(HdContext *context, GError **error) {
    return show_if(hd_desktop_resume(context->desktop, error), context);
}

static json_t *start(HdContext *context, GError **error) {
    bool discard_memory = false;
    return show_if(hd_json_read_bool(context->body, "discard_memory", &discard_memory, error) &&
                       hd_session_permit(context->session, &context->actor, error) &&
                       hd_desktop_start(context->desktop, discard_memory, error) &&
                       hd_desktop_await_boot(context->desktop, error),
                   context);
}

static bool power_off(HdContext *context, const char *interruption, GError **error) {
    bool force = false;
    g_autoptr(HdTurn) turn = hd_json_read_bool(context->body, "force", &force, error)
                                 ? take_turn(context, interruption, error)
                                 : NULL;
    /* The queue is left before the guest shuts down, so that a second call can force it. */
    bool is_clear = turn != NULL;
    g_clear_pointer(&turn, hd_turn_free);
    return is_clear && hd_desktop_stop(context->desktop, force, error);
}

static json_t *stop(HdContext *context, GError **error) {
    return show_if(power_off(context, "the desktop was stopped", error), context);
}

static json_t *reboot(HdContext *context, GError **error) {
    return show_if(power_off(context, "the desktop was rebooted", error) &&
                       hd_desktop_start(context->desktop, false, error) &&
                       hd_desktop_await_boot(context->desktop, error),
                   context);
}

static json_t *reset(HdContext *context, GError **error) {
    g_autoptr(HdTurn) turn = take_turn(context, "the desktop was reset", error);
    return show_if(turn && hd_desktop_reset(context->desktop, error), context);
}

#define DESKTOP "/v1/desktops/{desktop}"

const HdRoute hd_desktop_routes[] = {
    {"POST", "/v1/desktops", HD_OPERATION_DESKTOP_CREATE, create,
     HD_STRINGS("image", "snapshot", "identity", "name", HD_DESKTOP_OPTION_FIELDS),
     .flags = HD_ROUTE_AUTHORIZES_ITSELF},
    {"GET", "/v1/desktops", HD_OPERATION_DESKTOP_LIST, list},
    {"GET", DESKTOP, HD_OPERATION_DESKTOP_GET, show},
    {"PATCH", DESKTOP, HD_OPERATION_DESKTOP_UPDATE, update, HD_STRINGS(HD_DESKTOP_OPTION_FIELDS)},
    {"DELETE", DESKTOP, HD_OPERATION_DESKTOP_DELETE, delete_desktop},
    {"POST", DESKTOP "/suspend", HD_OPERATION_DESKTOP_SUSPEND, suspend, HD_NO_FIELDS},
    {"POST", DESKTOP "/resume", HD_OPERATION_DESKTOP_RESUME, resume, HD_NO_FIELDS},
    {"POST", DESKTOP "/start", HD_OPERATION_DESKTOP_START, start, HD_STRINGS("discard_memory")},
    {"POST", DESKTOP "/stop", HD_OPERATION_DESKTOP_STOP, stop, HD_STRINGS("force")},
    {"POST", DESKTOP "/reboot", HD_OPERATION_DESKTOP_REBOOT, reboot, HD_STRINGS("force")},
    {"POST", DESKTOP "/reset", HD_OPERATION_DESKTOP_RESET, reset, HD_NO_FIELDS},
    {NULL},
};

/* Desktops as a whole. */
#include "api/routes/desktop_options.h"

#include "desktop/guest/capabilities.h"

static HD_WAITS json_t *create(HdContext *context, GError **error) {
    HdCreate request = {.name = hd_context_text(context, "name"),
                        .image = hd_context_text(context, "image"),
                        .settings = context->body};
    const char *snapshot_id = hd_context_text(context, "snapshot");
    HdSnapshot snapshot;
    HdId owner;
    /* The body says what is to be authorised, so it is checked first. */
    if (!hd_context_check_field(context, "name", error) ||
        !hd_name_check(request.name, "desktop name", error) ||
        !hd_context_check_fields(context, error)) {
        return NULL;
    }
    if (hd_json_get(context->body, "image") && snapshot_id) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST, "give \"image\" or \"snapshot\", not both");
        return NULL;
    }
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

static void audit_creation(HdContext *context, const json_t *reply, HdAuditEntry *entry,
                           json_t *details) {
    if (hd_context_audit_new_desktop(context, reply, entry, details)) {
        json_object_set_new(details, "existed", json_boolean(context->status == 200));
    }
}

/* A cursor is the position of the last desktop shown, which may be gone by the next page. */
static char *position_of(const HdDesktop *desktop) {
    return g_strdup_printf("%016lld%s", (long long)hd_desktop_record(desktop)->created_ms,
                           hd_desktop_id(desktop));
}

static int compare_positions(const void *left, const void *right) {
    const HdDesktopRecord *one = hd_desktop_record(*(HdDesktop *const *)left),
                          *other = hd_desktop_record(*(HdDesktop *const *)right);
    return one->created_ms != other->created_ms ? (one->created_ms > other->created_ms ? 1 : -1)
                                                : strcmp(one->id.text, other->id.text);
}

static bool check_selectors(const HdContext *context, GError **error) {
    bool ok = true;
    for (const HdField *field = hd_request_query(context->request); ok && field->name; field++) {
        ok = !g_str_equal(field->name, "label") || hd_label_selector_check(field->value, error);
    }
    return ok;
}

static bool has_labels(const HdContext *context, const HdDesktop *desktop) {
    bool has = true;
    for (const HdField *field = hd_request_query(context->request); has && field->name; field++) {
        has = !g_str_equal(field->name, "label") ||
              hd_labels_match(hd_desktop_record(desktop)->labels, field->value);
    }
    return has;
}

static json_t *list(HdContext *context, GError **error) {
    const char *name = hd_request_parameter(context->request, "name");
    const char *cursor = hd_request_parameter(context->request, "cursor");
    int limit;
    HdId owner;
    if (!hd_context_page_limit(context, &limit, error) || !check_selectors(context, error) ||
        !hd_context_list_owner(context, &owner, error)) {
        return NULL;
    }
    const GPtrArray *all = hd_provisioner_desktops(context->api->provisioner);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        HdDesktop *desktop = all->pdata[i];
        g_autofree char *position = position_of(desktop);
        if ((!*owner.text || g_str_equal(hd_desktop_owner_id(desktop), owner.text)) &&
            (!name || g_str_equal(hd_desktop_record(desktop)->name, name)) &&
            g_strcmp0(position, cursor) > 0 && has_labels(context, desktop) &&
            hd_actor_may_see(&context->actor, hd_desktop_owner_id(desktop), HD_PERMISSION_VIEW)) {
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

static HD_WAITS json_t *show(HdContext *context, GError **error) {
    if (hd_desktop_state(context->desktop) == HD_DESKTOP_RUNNING &&
        hd_desktop_machine(context->desktop)) {
        hd_capabilities_ask(hd_desktop_machine(context->desktop));
    }
    return hd_session_describe(context->session);
}

static json_t *show_if(bool ok, HdContext *context) {
    return ok ? hd_session_describe(context->session) : NULL;
}

static HD_WAITS HdTurn *take_turn(HdContext *context, const char *interruption, GError **error) {
    return hd_session_take_turn(context->session, &context->actor, interruption, error);
}

static HD_WAITS json_t *update(HdContext *context, GError **error) {
    g_autoptr(HdTurn) turn = take_turn(context, NULL, error);
    return show_if(turn && hd_desktop_update(context->desktop, context->body, error), context);
}

static HD_WAITS json_t *delete_desktop(HdContext *context, GError **error) {
    return hd_session_permit(context->session, &context->actor, error) &&
                   hd_desktop_delete(context->desktop, error)
               ? hd_deleted(hd_desktop_id(context->desktop))
               : NULL;
}

static HD_WAITS json_t *suspend(HdContext *context, GError **error) {
    g_autoptr(HdTurn) turn = take_turn(context, NULL, error);
    return show_if(turn && hd_desktop_suspend(context->desktop, error), context);
}

static HD_WAITS json_t *resume(HdContext *context, GError **error) {
    return show_if(hd_desktop_resume(context->desktop, error), context);
}

static HD_WAITS json_t *start(HdContext *context, GError **error) {
    bool discard_memory = hd_context_boolean(context, "discard_memory");
    return show_if(hd_session_permit(context->session, &context->actor, error) &&
                       hd_desktop_start(context->desktop, discard_memory, error) &&
                       hd_desktop_await_boot(context->desktop, error),
                   context);
}

static HD_WAITS bool power_off(HdContext *context, const char *interruption, GError **error) {
    g_autoptr(HdTurn) turn = take_turn(context, interruption, error);
    /* The queue is left before the guest shuts down, so that a second call can force it. */
    bool is_clear = turn != NULL;
    g_clear_pointer(&turn, hd_turn_free);
    return is_clear &&
           hd_desktop_stop(context->desktop, hd_context_boolean(context, "force"), error);
}

static HD_WAITS json_t *stop(HdContext *context, GError **error) {
    return show_if(power_off(context, "the desktop was stopped", error), context);
}

static HD_WAITS json_t *reboot(HdContext *context, GError **error) {
    return show_if(power_off(context, "the desktop was rebooted", error) &&
                       hd_desktop_start(context->desktop, false, error) &&
                       hd_desktop_await_boot(context->desktop, error),
                   context);
}

static HD_WAITS json_t *reset(HdContext *context, GError **error) {
    g_autoptr(HdTurn) turn = take_turn(context, "the desktop was reset", error);
    if (turn) {
        hd_recorder_expect_restore(context->api->recorder, context->session, &context->actor);
    }
    return show_if(turn && hd_desktop_reset(context->desktop, error), context);
}

#define DESKTOP "/v1/desktops/{desktop}"

// clang-format off
static const HdParameter power_fields[] = {
    {"force", HD_TYPE_BOOLEAN, HD_IS_AUDITED,
     "Pull the plug instead of pressing the power button."},
    {NULL},
};

const HdRoute hd_desktop_routes[] = {
    {"POST", "/v1/desktops", HD_OPERATION_DESKTOP_CREATE, create,
        "createDesktop", "Make a desktop, or get the one that has this name",
        "The reply comes once it takes input. One made from another `image` is a `conflict`.",
        .fields = HD_PARAMETERS(
            {"image", HD_TYPE_TEXT, HD_IS_AUDITED,
             "Without it, a new desktop is of `desktop`, and an existing one may be of any."},
            {"snapshot", HD_TYPE_TEXT, HD_IS_AUDITED, "In place of an image."},
            HD_OWNER_FIELD,
            {"name", HD_TYPE_TEXT, .fallback_text = "default", .schema = HD_REF("Name")},
            HD_SETTING_FIELDS),
        .body_name = "NewDesktop", .flags = HD_ROUTE_AUTHORIZES_ITSELF,
        .reply = HD_JSON({"$ref": "Desktop", "description": "The identity had it already."}),
        .openapi = HD_JSON({
            "responses": {
                "201": {
                    "description": "Created.",
                    "content": {"application/json": {"schema": {"$ref": "Desktop"}}}}}}),
        .audit = {.on_success = audit_creation}},
    {"GET", "/v1/desktops", HD_OPERATION("desktop.list", VIEW, ANYONE), list,
        "listDesktops", "List desktops, oldest first",
        .query = HD_PARAMETERS(
            {"identity", HD_TYPE_TEXT}, {"name", HD_TYPE_TEXT},
            {"label", HD_TYPE_TEXT,
             .about = "NAME=VALUE, or NAME for any value. If it is repeated, all must match."}),
        .page = "Desktop"},
    {"GET", DESKTOP, HD_OPERATION_DESKTOP_GET, show,
        "getDesktop", "Show a desktop",
        .reply = HD_REF("Desktop")},
    {"PATCH", DESKTOP, HD_OPERATION("desktop.update", ACT, ANYONE), update,
        "updateDesktop", "Change a desktop's settings, without a boot",
        .fields = HD_PARAMETERS(HD_SETTING_FIELDS), .body_name = "DesktopSettings",
        .reply = HD_REF("Desktop"), .audit = {.answered = HD_STRINGS("labels")}},
    {"DELETE", DESKTOP, HD_OPERATION("desktop.delete", ACT, ANYONE), delete_desktop,
        "deleteDesktop", "Delete a desktop, and keep its snapshots",
        .reply = HD_REF("Deleted"), .audit = {.is_urgent = true}},
    {"POST", DESKTOP "/suspend", HD_OPERATION("desktop.suspend", ACT, ANYONE), suspend,
        "suspendDesktop", "Save a desktop to disk and end its process",
        .fields = HD_NO_PARAMETERS, .reply = HD_REF("Desktop")},
    {"POST", DESKTOP "/resume", HD_OPERATION("desktop.resume", ACT, ANYONE), resume,
        "resumeDesktop", "Resume a suspended desktop",
        .fields = HD_NO_PARAMETERS, .reply = HD_REF("Desktop")},
    {"POST", DESKTOP "/start", HD_OPERATION("desktop.start", ACT, ANYONE), start,
        "startDesktop", "Boot a stopped or failed desktop from its disk",
        .fields = HD_PARAMETERS(
            {"discard_memory", HD_TYPE_BOOLEAN, HD_IS_AUDITED, "Boot a suspended one too."}),
        .reply = HD_REF("Desktop")},
    {"POST", DESKTOP "/stop", HD_OPERATION("desktop.stop", ACT, ANYONE), stop,
        "stopDesktop", "Shut a desktop down",
        .fields = power_fields, .reply = HD_REF("Desktop"), .audit = {.is_urgent = true}},
    {"POST", DESKTOP "/reboot", HD_OPERATION("desktop.reboot", ACT, ANYONE), reboot,
        "rebootDesktop", "Shut a desktop down and boot it again",
        .fields = power_fields, .reply = HD_REF("Desktop")},
    {"POST", DESKTOP "/reset", HD_OPERATION("desktop.reset", SNAPSHOT, ANYONE), reset,
        "resetDesktop", "Put a desktop back to its image's present version",
        .fields = HD_NO_PARAMETERS, .reply = HD_REF("Desktop")},
    {NULL},
};
// clang-format on

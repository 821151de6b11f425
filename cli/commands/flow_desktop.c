/* How a run reaches its desktop. */
#include "cli/commands/flow.h"

#include <gio/gunixsocketaddress.h>

enum {
    MIN_RETRY_MS = 50,
    MAX_RETRY_MS = 60000,
};

/* A service that starts again may listen elsewhere, so it is looked for anew. */
static bool connect_to_service(HdFlowDesktop *desktop, GError **error) {
    if (!desktop->caller) {
        desktop->caller = desktop->service ? hd_caller_new_for(desktop->service, error)
                                           : hd_caller_new(desktop->call, error);
    }
    return desktop->caller != NULL;
}

static json_t *send_to(HdFlowDesktop *desktop, const char *tail, HdTransfer transfer,
                       GError **error) {
    if (!connect_to_service(desktop, error)) {
        return NULL;
    }
    g_autofree char *path = g_strconcat("/v1/desktops/", desktop->id, tail, NULL);
    transfer.path = path;
    for (;;) {
        g_autoptr(GError) failure = NULL;
        json_t *reply = hd_caller_send(desktop->caller, &transfer, &failure);
        if (reply) {
            return reply;
        }
        if (!hd_error_is(failure, HD_ERROR_RATE_LIMITED)) {
            g_clear_pointer(&desktop->caller, hd_caller_free);
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
        /* A request that was refused has not run. */
        g_usleep((gulong)CLAMP(hd_error_retry_ms(failure), MIN_RETRY_MS, MAX_RETRY_MS) * 1000);
    }
}

static json_t *call_desktop(void *data, const char *method, const char *tail, const json_t *body,
                            GError **error) {
    return send_to(data, tail, (HdTransfer){method, .body = body}, error);
}

static bool download(void *data, const char *path, const char *local_path, GError **error) {
    g_autoptr(json_t) query = json_pack("{s:s}", "path", path);
    g_autoptr(json_t) reply =
        send_to(data, "/files", (HdTransfer){"GET", .query = query, .download = local_path}, error);
    return reply != NULL;
}

GBytes *hd_flow_desktop_read_file(HdFlowDesktop *desktop, const char *path, GError **error) {
    g_autoptr(json_t) query = json_pack("{s:s}", "path", path);
    GBytes *content = NULL;
    json_decref(send_to(desktop, "/files", (HdTransfer){"GET", .query = query, .content = &content},
                        error));
    return content;
}

HdFlowRemote hd_flow_desktop_remote(HdFlowDesktop *desktop) {
    return (HdFlowRemote){call_desktop, download, desktop};
}

bool hd_flow_desktop_find(HdFlowDesktop *desktop, const char *name, GError **error) {
    if (!name) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "no desktop is named: give --desktop, or 'desktop' in the flow");
    }
    if (!connect_to_service(desktop, error) ||
        !(desktop->id = hd_caller_find_desktop(desktop->caller, name, error)) ||
        !(desktop->shown = call_desktop(desktop, "GET", "", NULL, error))) {
        return false;
    }
    HdFlowTarget *target = &desktop->target;
    json_unpack(desktop->shown, "{s:{s:i, s:i}, s:s}", "screen", "width", &target->width, "height",
                &target->height, "keyboard", &target->keyboard);
    desktop->place = hd_row_place(desktop->id, desktop->shown);
    return true;
}

bool hd_flow_desktop_check_secrets(HdFlowDesktop *desktop, const HdFlow *flow, GError **error) {
    g_autoptr(json_t) missing = hd_flow_collect(flow, "type_secret", "name");
    const char *identity = "";
    if (json_object_size(missing) == 0) {
        return true;
    }
    hd_json_read_string(desktop->shown, "identity", SIZE_MAX, &identity, NULL);
    g_autofree char *path = g_strdup_printf("/v1/identities/%s/secrets", identity);
    g_autoptr(json_t) list = hd_caller_list(desktop->caller, path, NULL, error);
    if (!list) {
        g_prefix_error(error, "the flow types secrets: ");
        return false;
    }
    size_t index;
    json_t *secret;
    json_array_foreach (json_object_get(list, "items"), index, secret) {
        json_object_del(missing, json_string_value(json_object_get(secret, "name")));
    }
    void *first = json_object_iter(missing);
    return !first || hd_fail(error, HD_ERROR_NOT_FOUND,
                             "%s: %s has no secret \"%s\": store it with \"hotdesk secret set\"",
                             json_string_value(json_object_iter_value(first)), identity,
                             json_object_iter_key(first));
}

/* An abstract socket's name is one for all users and directories, and goes with its process. */
bool hd_flow_desktop_claim(HdFlowDesktop *desktop, GError **error) {
    g_autofree char *name = g_strconcat("hotdesk-flow-", desktop->id, NULL);
    g_autoptr(GSocketAddress) address =
        g_unix_socket_address_new_with_type(name, -1, G_UNIX_SOCKET_ADDRESS_ABSTRACT);
    g_autoptr(GError) failure = NULL;
    desktop->lock = g_socket_new(G_SOCKET_FAMILY_UNIX, G_SOCKET_TYPE_STREAM, 0, &failure);
    if (desktop->lock && g_socket_bind(desktop->lock, address, FALSE, &failure)) {
        return true;
    }
    return g_error_matches(failure, G_IO_ERROR, G_IO_ERROR_ADDRESS_IN_USE)
               ? hd_fail(error, HD_ERROR_CONFLICT,
                         "another run is using the desktop %s: wait for it to end, or stop it",
                         desktop->id)
               : hd_fail(error, HD_ERROR_INTERNAL, "cannot claim the desktop: %s",
                         failure->message);
}

void hd_flow_desktop_clear(HdFlowDesktop *desktop) {
    g_clear_pointer(&desktop->caller, hd_caller_free);
    g_free(desktop->id);
    g_free(desktop->place);
    json_decref(desktop->shown);
    g_clear_object(&desktop->lock);
}

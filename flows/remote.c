#include "flows/remote.h"

bool hd_flow_is_verdict(const GError *failure) {
    static const HdErrorCode codes[] = {
        HD_ERROR_TIMEOUT,        HD_ERROR_AMBIGUOUS,     HD_ERROR_CONFLICT,     HD_ERROR_NOT_FOUND,
        HD_ERROR_UNTYPABLE_TEXT, HD_ERROR_OUT_OF_BOUNDS, HD_ERROR_WRONG_WINDOW,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++) {
        if (hd_error_is(failure, codes[i])) {
            return true;
        }
    }
    return false;
}

/* Takes `request`. The protocol promises that nothing ran after a status of 4xx. */
static json_t *send_request(const HdFlowRemote *remote, json_t *request, bool *may_have_run,
                            GError **error) {
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) reply = remote->call(remote->data, "POST", "/actions", request, &failure);
    json_decref(request);
    if (may_have_run && (reply || hd_error_status(failure) >= 500)) {
        *may_have_run = true;
    }
    if (!reply) {
        g_propagate_error(error, g_steal_pointer(&failure));
    } else if (!json_is_true(json_object_get(reply, "ok"))) {
        hd_json_to_error(json_object_get(reply, "error"), error);
        return NULL;
    }
    return g_steal_pointer(&reply);
}

/* Keys that are sent while a window is still opening go to the wrong one, so the guest settles
 * first. Only a picture waits for that; the poorest will do. */
json_t *hd_flow_act(const HdFlowRemote *remote, const HdFlow *flow, json_t *action,
                    bool *may_have_run, GError **error) {
    json_t *request = json_pack("{s:[O], s:O*}", "actions", action, "size", flow->size);
    const char *name = json_string_value(json_object_get(action, "action"));
    if (flow->settle_ms > 0 &&
        !g_strv_contains(
            HD_STRINGS("wait_for_text", "read_text", "wait_for_element", "read_elements"), name)) {
        json_object_set_new(request, "observe",
                            json_pack("{s:i, s:i}", "quality", 1, "timeout_ms", flow->settle_ms));
    }
    g_autoptr(json_t) reply = send_request(remote, request, may_have_run, error);
    json_t *result = json_array_get(json_object_get(reply, "results"), 0);
    return !reply ? NULL : result ? json_incref(result) : json_object();
}

bool hd_flow_try_languages(const HdFlowRemote *remote, const HdFlow *flow, GError **error) {
    g_autoptr(json_t) places = hd_flow_collect(flow, NULL, "language");
    const char *language;
    json_t *place;
    json_object_foreach (places, language, place) {
        g_autoptr(json_t) action = json_pack("{s:s, s:s, s:[iiii]}", "action", "read_text",
                                             "language", language, "region", 0, 0, 1, 1);
        g_autoptr(json_t) result = hd_flow_act(remote, flow, action, NULL, error);
        if (!result) {
            g_prefix_error(error, "%s: ", json_string_value(place));
            return false;
        }
    }
    return true;
}

GBytes *hd_flow_photograph(const HdFlowRemote *remote, GError **error) {
    g_autoptr(json_t) reply =
        send_request(remote, json_pack("{s:{s:s}}", "observe", "format", "png"), NULL, error);
    const char *data = "";
    if (!reply ||
        !hd_json_read_string(hd_json_get(reply, "frame"), "data", SIZE_MAX, &data, error)) {
        return NULL;
    }
    gsize size = 0;
    guchar *png = g_base64_decode(data, &size);
    return g_bytes_new_take(png, size);
}

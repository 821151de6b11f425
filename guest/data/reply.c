#include "guest/data/reply.h"

#include <errno.h>

static const char *const code_names[] = {
    [HD_REFUSAL_NOT_FOUND] = "not_found",
    [HD_REFUSAL_FORBIDDEN] = "forbidden",
    [HD_REFUSAL_CONFLICT] = "conflict",
    [HD_REFUSAL_INVALID_REQUEST] = "invalid_request",
};

static GQueue replies;

static GQuark refusal_domain(void) {
    return g_quark_from_static_string("hotdesk-refusal");
}

bool hd_refuse(GError **error, HdRefusal code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(refusal_domain(), (int)code, format, arguments));
    va_end(arguments);
    return false;
}

bool hd_refuse_path(GError **error, const char *verb, const char *path) {
    return hd_refuse(error, errno == ENOENT ? HD_REFUSAL_NOT_FOUND : HD_REFUSAL_OTHER,
                     "cannot %s %.300s: %s", verb, path, g_strerror(errno));
}

void hd_reply_send(json_t *reply, const GError *error) {
    if (!error) {
        g_queue_push_tail(&replies, json_incref(reply));
        return;
    }
    g_autofree char *words = g_utf8_make_valid(error->message, -1);
    const char *code = error->domain == refusal_domain() ? code_names[error->code] : NULL;
    g_queue_push_tail(&replies, json_pack("{sO ss ss*}", "id", json_object_get(reply, "id"),
                                          "error", words, "code", code));
}

json_t *hd_reply_take(void) {
    return g_queue_pop_head(&replies);
}

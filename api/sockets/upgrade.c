/* Pre-signed URLs, checked before the upgrade to a WebSocket. */
#include "api/sockets/upgrade.h"

#include "api/audit.h"
#include "api/ports/socket.h"
#include "api/route.h"
#include "api/sockets/protocol.h"
#include "api/sockets/vnc.h"
#include "identity/limits.h"
#include "identity/url.h"
#include "session/tunnel.h"

typedef struct {
    const char *ending; /* of the path */
    bool (*accept)(HdSession *session, const HdActor *actor, bool resumes, HdUpgrade *upgrade,
                   GError **error);
    unsigned more_descriptors;
    bool leads_to_port;
} Protocol;

static const Protocol protocols[] = {
    {"/ws", hd_protocol_accept},
    {"/vnc", hd_vnc_accept, HD_VNC_DESCRIPTORS},
    {"/port", hd_port_socket_accept, HD_TUNNEL_DESCRIPTORS, true},
};

static const Protocol *find_protocol(const char *path, HdId *desktop_id) {
    static const char start[] = "/v1/desktops/";
    const char *ending = g_str_has_prefix(path, start) ? strchr(path + strlen(start), '/') : NULL;
    for (size_t i = 0; ending && i < G_N_ELEMENTS(protocols); i++) {
        if (g_str_equal(ending, protocols[i].ending)) {
            g_autofree char *id =
                g_strndup(path + strlen(start), (size_t)(ending - path) - strlen(start));
            *desktop_id = hd_id_from(hd_id_is_valid(id, "dsk") ? id : NULL);
            return &protocols[i];
        }
    }
    return NULL;
}

bool hd_api_names_socket(const char *path) {
    HdId desktop_id;
    return find_protocol(path, &desktop_id) != NULL;
}

bool hd_api_is_socket_path(const HdApi *api, const HdRequest *request) {
    return hd_api_names_socket(hd_address_local_path(api->public_address, request));
}

/* Whoever holds a URL may add this, unsigned: it only makes connecting do less. */
static bool declines_resuming(const HdField *field) {
    return g_str_equal(field->name, "resume") && g_str_equal(field->value, "false");
}

static bool should_resume(const HdRequest *request) {
    const HdField *field = hd_request_query(request);
    while (field->name && !declines_resuming(field)) {
        field++;
    }
    return !field->name;
}

static bool verify(HdApi *api, const HdRequest *request, const char *desktop_id, HdActor *actor,
                   GError **error) {
    HdAddress address;
    if (!hd_address_of(api->public_address, request, &address, error)) {
        return false;
    }
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(HdQueryPair));
    for (const HdField *field = hd_request_query(request); field->name; field++) {
        if (!declines_resuming(field)) {
            g_array_append_vals(pairs, &(HdQueryPair){field->name, field->value}, 1);
        }
    }
    g_autofree char *path =
        g_strconcat(address.prefix, hd_address_local_path(api->public_address, request), NULL);
    HdUrlRequest url = {desktop_id, address.host, path, (const HdQueryPair *)pairs->data,
                        pairs->len};
    return hd_url_verify(api->identities, &url, hd_clock_now_ms(), actor, error);
}

static void refuse_signature(HdApi *api, const HdRequest *request, const char *desktop_id,
                             const GError *refusal, GError **error) {
    hd_api_audit_connect(api, request, NULL, desktop_id, refusal, error);
    hd_edge_count_failure(api->edge, hd_request_peer(request), g_get_monotonic_time() / 1000,
                          error);
}

/* Borrowed. Like a command, a connection to a port must wait for a person to hand back. */
static HdSession *find_session(HdApi *api, const HdRequest *request, const HdActor *actor,
                               bool leads_to_port, GError **error) {
    const char *id = actor->url.desktop_id.text;
    HdDesktop *desktop = hd_provisioner_find(api->provisioner, id);
    g_autoptr(GError) refusal = NULL;
    if (desktop &&
        hd_authorize(actor, leads_to_port ? HD_OPERATION_PORT_CONNECT : HD_OPERATION_CONNECT,
                     (HdTarget){hd_desktop_owner_id(desktop), id}, &refusal) &&
        hd_limits_check_frozen(api->identities, hd_desktop_owner_id(desktop), &refusal) &&
        (!leads_to_port || hd_session_permit(hd_hub_session(api->hub, desktop), actor, &refusal))) {
        return hd_hub_session(api->hub, desktop);
    }
    if (!refusal || hd_error_is(refusal, HD_ERROR_NOT_FOUND)) {
        g_clear_error(&refusal);
        hd_error_set(&refusal, HD_ERROR_FORBIDDEN, "the key that signed this URL has no desktop %s",
                     id);
    }
    hd_api_audit_connect(api, request, actor, id, refusal, error);
    return NULL;
}

/* Borrowed. */
static HdSession *admit(HdApi *api, const HdRequest *request, HdActor *actor,
                        const Protocol **protocol, GError **error) {
    HdId id = hd_id_from(NULL);
    *protocol = find_protocol(hd_address_local_path(api->public_address, request), &id);
    if (!*protocol) {
        hd_error_set(error, HD_ERROR_NOT_FOUND,
                     "there is no socket at this path: use a desktop's `ws_url` or `vnc_url`");
        return NULL;
    }
    g_autoptr(GError) refusal = NULL;
    if (!verify(api, request, id.text, actor, &refusal)) {
        refuse_signature(api, request, id.text, refusal, error);
        return NULL;
    }
    return find_session(api, request, actor, (*protocol)->leads_to_port, error);
}

static bool claim_and_record(HdApi *api, const HdRequest *request, const HdActor *actor,
                             unsigned more_descriptors, GError **error) {
    return hd_edge_admit(request, actor, more_descriptors, error) &&
           hd_api_audit_connect(api, request, actor, actor->url.desktop_id.text, NULL, error);
}

bool hd_api_accept(const HdRequest *request, HdUpgrade *upgrade, void *api, GError **error) {
    HdActor actor;
    const Protocol *protocol;
    HdSession *session = admit(api, request, &actor, &protocol, error);
    return session && claim_and_record(api, request, &actor, protocol->more_descriptors, error) &&
           protocol->accept(session, &actor, should_resume(request), upgrade, error);
}

HdSession *hd_api_admit_to_port(HdApi *api, const HdRequest *request, const char *host,
                                HdActor *actor, GError **error) {
    g_autofree char *token = g_path_get_basename(hd_request_path(request));
    HdId id = hd_id_from(NULL);
    g_autoptr(GError) refusal = NULL;
    if (!hd_url_verify_token(api->identities, token, host, hd_clock_now_ms(), &id, actor,
                             &refusal)) {
        refuse_signature(api, request, id.text, refusal, error);
        return NULL;
    }
    HdSession *session = find_session(api, request, actor, true, error);
    return session && claim_and_record(api, request, actor, HD_TUNNEL_DESCRIPTORS, error) ? session
                                                                                          : NULL;
}

GError *hd_api_explain_socket(HdApi *api, const HdRequest *request) {
    HdActor actor;
    const Protocol *protocol;
    GError *answer = NULL;
    if (admit(api, request, &actor, &protocol, &answer)) {
        hd_error_set(&answer, HD_ERROR_UPGRADE_REQUIRED,
                     "this URL is valid: open it as a WebSocket");
    }
    return answer;
}

// clang-format off
static const HdParameter signed_query[] = {
    {"scope", HD_TYPE_OTHER, HD_IS_REQUIRED, .schema = HD_REF("Scope")},
    {"holder", HD_TYPE_TEXT},
    {"port", HD_TYPE_INTEGER, 0, "With the scope `port`.", .min = 1, .max = UINT16_MAX},
    {"resume", HD_TYPE_TEXT, 0, "Leaves a suspended desktop so. It is not signed.",
     .schema = HD_JSON({"const": "false"})},
    {"X-Amz-Algorithm", HD_TYPE_TEXT, HD_IS_REQUIRED,
     .schema = HD_JSON({"const": "AWS4-HMAC-SHA256"})},
    {"X-Amz-Credential", HD_TYPE_TEXT, HD_IS_REQUIRED},
    {"X-Amz-Date", HD_TYPE_TEXT, HD_IS_REQUIRED},
    {"X-Amz-Expires", HD_TYPE_INTEGER, HD_IS_REQUIRED, .min = 1,
     .max = HD_URL_MAX_EXPIRES_S},
    {"X-Amz-SignedHeaders", HD_TYPE_TEXT, HD_IS_REQUIRED,
     .schema = HD_JSON({"const": "host"})},
    {NULL},
};

/* The functions above answer these. */
const HdRoute hd_socket_routes[] = {
    {"GET", "/v1/desktops/{id}/ws",
        .name = "openSocket", "Open a WebSocket for requests and events",
        "A plain GET says why the URL would be refused, or gives 426 if it is valid.",
        .query = signed_query, .status = 101,
        .openapi = HD_JSON({
            "security": [{"signature": []}],
            "responses": {"101": {"description": "The socket is open."}}})},
    {"GET", "/v1/desktops/{id}/vnc",
        .name = "openVnc", "Open a WebSocket that speaks RFB",
        .query = signed_query, .status = 101,
        .openapi = HD_JSON({
            "security": [{"signature": []}],
            "responses": {"101": {"description": "The socket is open."}}})},
    {"GET", "/v1/desktops/{id}/port",
        .name = "openPort", "Open a WebSocket that carries one TCP connection to the guest",
        .query = signed_query, .status = 101,
        .openapi = HD_JSON({
            "security": [{"signature": []}],
            "responses": {"101": {"description": "The socket is open."}}})},
    {NULL},
};
// clang-format on

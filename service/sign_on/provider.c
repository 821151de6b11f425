#include "service/sign_on/provider.h"

#include "service/sign_on/config.h"

#include <curl/curl.h>

enum {
    TIMEOUT_MS = 10000,
    REPLY_MAX_BYTES = 1024 * 1024,
    QUOTED_MAX_BYTES = 200,
};

typedef struct {
    const char *url;
    const char *authorization;
    const char *form;
    GString *reply;
    long status;
    CURLcode result;
} Exchange;

static size_t keep_reply(char *data, size_t size, size_t count, void *reply) {
    return g_string_append_len(reply, data, (gssize)count)->len <= REPLY_MAX_BYTES ? count : 0;
}

static void perform(void *data) {
    Exchange *exchange = data;
    CURL *curl = curl_easy_init();
    struct curl_slist *headers = curl_slist_append(NULL, "Accept: application/json");
    if (exchange->authorization) {
        g_autofree char *header = g_strconcat("Authorization: ", exchange->authorization, NULL);
        headers = curl_slist_append(headers, header);
    }
    if (exchange->form) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, exchange->form);
    }
    curl_easy_setopt(curl, CURLOPT_URL, exchange->url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "hotdesk/" HD_VERSION);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)TIMEOUT_MS);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_reply);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange->reply);
    exchange->result = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &exchange->status);
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
}

/* The start of a field of the provider's, for a message. */
static char *quote(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? g_utf8_make_valid(text, (gssize)MIN(strlen(text), QUOTED_MAX_BYTES))
                : g_strdup("");
}

static bool check_reply(const Exchange *exchange, const json_t *reply, GError **error) {
    if (exchange->reply->len > REPLY_MAX_BYTES) {
        return hd_fail(error, HD_ERROR_UNAVAILABLE, "the sign-on provider's reply is over %d MiB",
                       REPLY_MAX_BYTES >> 20);
    }
    if (exchange->result != CURLE_OK) {
        return hd_fail(error, HD_ERROR_UNAVAILABLE,
                       "the sign-on provider cannot be reached (%s): try again later, or sign in "
                       "with a token",
                       curl_easy_strerror(exchange->result));
    }
    g_autofree char *code = quote(reply, "error");
    g_autofree char *description = quote(reply, "error_description");
    if (*code && (exchange->status == 400 || exchange->status == 401)) {
        return hd_fail(error, HD_ERROR_UNAUTHENTICATED, "the sign-on provider refused with %s%s%s",
                       code, *description ? ": " : "", description);
    }
    return (exchange->status == 200 && reply) ||
           hd_fail(error, HD_ERROR_UNAVAILABLE,
                   "the sign-on provider answered %s with status %ld%s: try again later, or sign "
                   "in with a token",
                   exchange->url, exchange->status, reply ? "" : " and no JSON");
}

static HD_WAITS json_t *ask(Exchange exchange, GError **error) {
    g_autoptr(GString) text = exchange.reply = g_string_new(NULL);
    hd_task_offload(perform, &exchange);
    g_autoptr(json_t) reply = hd_json_parse(text->str, text->len, NULL);
    return check_reply(&exchange, reply, error) ? g_steal_pointer(&reply) : NULL;
}

HD_WAITS json_t *hd_provider_discover(const char *issuer, GError **error) {
    g_autofree char *url = g_strconcat(issuer, g_str_has_suffix(issuer, "/") ? "" : "/",
                                       ".well-known/openid-configuration", NULL);
    g_autoptr(json_t) metadata = ask((Exchange){url}, error);
    if (metadata &&
        g_strcmp0(json_string_value(json_object_get(metadata, "issuer")), issuer) != 0) {
        g_autofree char *named = quote(metadata, "issuer");
        hd_error_set(error, HD_ERROR_UNAVAILABLE,
                     "the sign-on provider says that its issuer is \"%s\", but Hotdesk is set up "
                     "for \"%s\": they must match exactly",
                     named, issuer);
        return NULL;
    }
    return g_steal_pointer(&metadata);
}

const char *hd_provider_endpoint(const json_t *metadata, const char *name, GError **error) {
    const char *url = json_string_value(json_object_get(metadata, name));
    if (!hd_sign_on_is_safe_url(url)) {
        hd_error_set(error, HD_ERROR_UNAVAILABLE, "the sign-on provider names no https %s", name);
        return NULL;
    }
    return url;
}

HD_WAITS json_t *hd_provider_ask(const json_t *metadata, const char *name,
                                 const char *authorization, const char *form, GError **error) {
    const char *url = hd_provider_endpoint(metadata, name, error);
    return url ? ask((Exchange){url, authorization, form}, error) : NULL;
}

#include "cli/client/client.h"

#include "cli/client/local_file.h"
#include "common/id.h"

#include <curl/curl.h>
#include <string.h>

enum {
    REPLY_MAX_BYTES = 256 << 20,
    CONNECT_TIMEOUT_S = 15,
    PAGE_ITEMS = 100,
};

struct HdCaller {
    CURL *curl;
    HdDestination to;
};

typedef struct {
    CURL *curl;
    GString *text;
    HdDownload *download;
    const char *download_type;
    GError *error;
    HdBodySink *sink;
    void *sink_context;
} Reply;

typedef struct curl_slist HeaderList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeaderList, curl_slist_free_all)

HdCaller *hd_caller_new(const HdCall *call, GError **error) {
    HdDestination to = {0};
    HdCaller *client = hd_destination_find(&to, call, error) ? hd_caller_new_for(&to, error) : NULL;
    hd_destination_clear(&to);
    return client;
}

HdCaller *hd_caller_new_for(const HdDestination *to, GError **error) {
    g_autoptr(HdCaller) client = g_new(HdCaller, 1);
    *client = (HdCaller){curl_easy_init(),
                         {g_strdup(to->url), g_strdup(to->token), g_strdup(to->authorities),
                          g_strdup(to->pinned_key), to->is_loopback}};
    if (!client->curl) {
        hd_error_set(error, HD_ERROR_INTERNAL, "libcurl cannot start");
        return NULL;
    }
    return g_steal_pointer(&client);
}

void hd_caller_free(HdCaller *client) {
    curl_easy_cleanup(client->curl);
    hd_destination_clear(&client->to);
    g_free(client);
}

static char *build_url(const HdCaller *client, const HdTransfer *transfer) {
    GString *url = g_string_new(client->to.url);
    g_string_append(url, transfer->path);
    char separator = '?';
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)transfer->query, key, value) {
        g_autofree char *text = json_is_string(value) ? g_strdup(json_string_value(value))
                                                      : json_dumps(value, JSON_ENCODE_ANY);
        g_string_append_printf(url, "%c%s=", separator, key);
        g_string_append_uri_escaped(url, text, NULL, FALSE);
        separator = '&';
    }
    return g_string_free(url, FALSE);
}

static long status_of(CURL *curl) {
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

/* An older service ignores a header that it does not know, and sends something else. */
static bool check_type(Reply *reply) {
    const char *type = NULL;
    curl_easy_getinfo(reply->curl, CURLINFO_CONTENT_TYPE, &type);
    return !reply->download_type || g_strcmp0(type, reply->download_type) == 0 ||
           hd_fail(&reply->error, HD_ERROR_UNSUPPORTED,
                   "the reply is not %s: upgrade the service, or let its proxy pass all headers",
                   reply->download_type);
}

static size_t receive(char *data, size_t one, size_t size, void *context) {
    Reply *reply = context;
    if (reply->sink) {
        reply->sink(data, size, reply->sink_context);
        return size;
    }
    if (reply->download && status_of(reply->curl) / 100 == 2) {
        return check_type(reply) && hd_download_write(reply->download, data, size, &reply->error)
                   ? size
                   : 0;
    }
    if (reply->text->len + size > REPLY_MAX_BYTES) {
        hd_error_set(&reply->error, HD_ERROR_TOO_LARGE, "the reply is longer than 256 MiB");
        return 0;
    }
    g_string_append_len(reply->text, data, (gssize)size);
    return size;
}

static void set_trust(const HdCaller *client) {
    if (client->to.pinned_key) {
        if (curl_easy_setopt(client->curl, CURLOPT_PINNEDPUBLICKEY, client->to.pinned_key) ==
            CURLE_OK) {
            curl_easy_setopt(client->curl, CURLOPT_SSL_VERIFYPEER, 0L);
            curl_easy_setopt(client->curl, CURLOPT_SSL_VERIFYHOST, 0L);
        }
    } else if (client->to.authorities) {
        curl_easy_setopt(client->curl, CURLOPT_CAINFO, client->to.authorities);
        curl_easy_setopt(client->curl, CURLOPT_CAPATH, NULL);
    }
}

/* Gives the headers, which must live until the transfer ends. */
static HeaderList *prepare(HdCaller *client, const HdTransfer *transfer) {
    CURL *curl = client->curl;
    g_autofree char *url = build_url(client, transfer);
    g_autofree char *authorization = g_strconcat("Authorization: Bearer ", client->to.token, NULL);
    HeaderList *headers = curl_slist_append(NULL, authorization);
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, transfer->method);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "hotdesk/" HD_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    set_trust(client);
    if (client->to.is_loopback) {
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    }
    if (transfer->header) {
        headers = curl_slist_append(headers, transfer->header);
    }
    if (transfer->body) {
        g_autofree char *body = hd_json_dump(transfer->body);
        curl_easy_setopt(curl, CURLOPT_COPYPOSTFIELDS, body);
        headers = curl_slist_append(headers, "Content-Type: application/json");
    } else if (transfer->upload) {
        headers = curl_slist_append(headers, "Content-Type: application/octet-stream");
    }
    return headers;
}

static json_t *interpret(const HdCaller *client, const GString *text, GError **error) {
    long status = status_of(client->curl);
    g_autoptr(json_t) reply =
        text->len ? json_loadb(text->str, text->len, JSON_ALLOW_NUL, NULL) : json_object();
    const char *message = NULL;
    if (status / 100 == 2 && json_is_object(reply)) {
        return g_steal_pointer(&reply);
    }
    if (reply && json_unpack(reply, "{s:{s:s}}", "error", "message", &message) == 0) {
        hd_json_to_error(json_object_get(reply, "error"), error);
    } else {
        hd_error_set(error, HD_ERROR_INTERNAL,
                     "%s answered with status %ld, and not as Hotdesk does: check the URL",
                     client->to.url, status);
    }
    return NULL;
}

static void explain(const HdCaller *client, CURLcode code, GError **error) {
    if (code == CURLE_COULDNT_CONNECT) {
        hd_error_set(error, HD_ERROR_UNAVAILABLE,
                     "no service answers at %s: start one with \"hotdesk serve\", or give --url",
                     client->to.url);
    } else if (code == CURLE_PEER_FAILED_VERIFICATION) {
        hd_error_set(error, HD_ERROR_UNAVAILABLE,
                     "the certificate of %s is not trusted, has expired or is for another name: "
                     "check the URL, or give its authority with --ca-cert",
                     client->to.url);
    } else if (code == CURLE_SSL_CONNECT_ERROR) {
        hd_error_set(error, HD_ERROR_UNAVAILABLE, "%s does not speak TLS: try http://",
                     client->to.url);
    } else {
        hd_error_set(error, HD_ERROR_UNAVAILABLE, "the call to %s broke off: %s", client->to.url,
                     curl_easy_strerror(code));
    }
}

json_t *hd_caller_send(HdCaller *client, const HdTransfer *transfer, GError **error) {
    int64_t upload_bytes = 0;
    g_autoptr(FILE) upload =
        transfer->upload ? hd_upload_open(transfer->upload, &upload_bytes, error) : NULL;
    if (transfer->upload && !upload) {
        return NULL;
    }
    g_autoptr(HdDownload) download =
        transfer->download ? hd_download_new(transfer->download, error) : NULL;
    if (transfer->download && !download) {
        return NULL;
    }
    g_autoptr(HeaderList) headers = prepare(client, transfer);
    curl_easy_setopt(client->curl, CURLOPT_HTTPHEADER, headers);
    if (upload) {
        curl_easy_setopt(client->curl, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(client->curl, CURLOPT_READDATA, upload);
        curl_easy_setopt(client->curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)upload_bytes);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    Reply reply = {client->curl, text, download, transfer->download_type};
    curl_easy_setopt(client->curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(client->curl, CURLOPT_WRITEDATA, &reply);
    CURLcode code = curl_easy_perform(client->curl);
    if (reply.error) {
        g_propagate_error(error, reply.error);
        return NULL;
    }
    if (code != CURLE_OK) {
        explain(client, code, error);
        return NULL;
    }
    if (transfer->content && status_of(client->curl) / 100 == 2) {
        *transfer->content = g_string_free_to_bytes(g_steal_pointer(&text));
        return json_object();
    }
    g_autoptr(json_t) result = interpret(client, text, error);
    return result && (!download || hd_download_finish(download, error)) ? g_steal_pointer(&result)
                                                                        : NULL;
}

long hd_caller_stream(HdCaller *client, const HdTransfer *transfer, const char *const *headers,
                      HdBodySink *sink, void *context, GError **error) {
    g_autoptr(HeaderList) all = prepare(client, transfer);
    for (; *headers; headers++) {
        all = curl_slist_append(all, *headers);
    }
    Reply reply = {.sink = sink, .sink_context = context};
    curl_easy_setopt(client->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(client->curl, CURLOPT_HTTPHEADER, all);
    curl_easy_setopt(client->curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(client->curl, CURLOPT_WRITEDATA, &reply);
    CURLcode code = curl_easy_perform(client->curl);
    if (code != CURLE_OK) {
        explain(client, code, error);
        return 0;
    }
    return status_of(client->curl);
}

json_t *hd_caller_list(HdCaller *client, const char *path, const json_t *query, GError **error) {
    g_autoptr(json_t) items = json_array();
    g_autoptr(json_t) page_query = query ? json_deep_copy(query) : json_object();
    json_object_set_new(page_query, "limit", json_integer(PAGE_ITEMS));
    while (true) {
        g_autoptr(json_t) page =
            hd_caller_send(client, &(HdTransfer){"GET", path, .query = page_query}, error);
        if (!page) {
            return NULL;
        }
        json_array_extend(items, json_object_get(page, "items"));
        json_t *next = hd_json_get(page, "next");
        if (!next) {
            return json_pack("{s:O, s:n}", "items", items, "next");
        }
        json_object_set(page_query, "cursor", next);
    }
}

char *hd_caller_find_desktop(HdCaller *client, const char *reference, GError **error) {
    if (hd_id_is_valid(reference, "dsk")) {
        return g_strdup(reference);
    }
    const char *slash = strchr(reference, '/');
    g_autofree char *identity = g_strndup(reference, strcspn(reference, "/"));
    const char *name = slash ? slash + 1 : "default";
    if (!hd_name_check(identity, "identity name", error) ||
        !hd_name_check(name, "desktop name", error)) {
        return NULL;
    }
    g_autoptr(json_t) query = json_pack("{s:s, s:s}", "identity", identity, "name", name);
    g_autoptr(json_t) found = hd_caller_list(client, "/v1/desktops", query, error);
    const char *id = NULL;
    if (found && json_unpack(found, "{s:[{s:s}!]}", "items", "id", &id) != 0) {
        hd_error_set(error, HD_ERROR_NOT_FOUND,
                     "there is no desktop %s/%s: see \"hotdesk desktop list\"", identity, name);
        return NULL;
    }
    return g_strdup(id);
}

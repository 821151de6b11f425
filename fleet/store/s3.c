#include "fleet/store/s3.h"

#include <curl/curl.h>

enum {
    ATTEMPTS = 3,
    RETRY_DELAY_MS = 200,
    CONNECT_TIMEOUT_MS = 3000,
    STALL_TIMEOUT_S = 20,
    STALL_BYTES_PER_S = 1024,
    REFUSAL_MAX_BYTES = 64 * 1024,
};

struct HdS3 {
    const HdFleet *fleet;
    CURL *curl;
};

typedef struct {
    const char *method;
    const char *name; /* NULL for the bucket */
    GBytes *content;
    size_t max_bytes;
    GString *reply;
    long status;
} Exchange;

static void exchange_clear(Exchange *exchange) {
    if (exchange->reply) {
        g_string_free(exchange->reply, TRUE);
    }
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Exchange, exchange_clear)

HdS3 *hd_s3_new(const HdFleet *fleet) {
    return g_memdup2(&(HdS3){fleet, curl_easy_init()}, sizeof(HdS3));
}

void hd_s3_free(HdS3 *s3) {
    curl_easy_cleanup(s3->curl);
    g_free(s3);
}

static size_t keep_reply(char *data, size_t size, size_t count, void *context) {
    Exchange *exchange = context;
    g_string_append_len(exchange->reply, data, (gssize)count);
    return exchange->reply->len <= MAX(exchange->max_bytes, REFUSAL_MAX_BYTES) ? count : 0;
}

static CURLcode perform(HdS3 *s3, Exchange *exchange) {
    const HdFleet *fleet = s3->fleet;
    CURL *curl = s3->curl;
    g_autofree char *url = g_build_path("/", fleet->store_url, exchange->name, NULL);
    g_autofree char *signing = g_strdup_printf("aws:amz:%s:s3", fleet->store_region);
    /* Objects authenticate themselves, so the signature need not cover them. */
    struct curl_slist *headers = curl_slist_append(NULL, "x-amz-content-sha256: UNSIGNED-PAYLOAD");
    curl_easy_reset(curl);
    if (exchange->content) {
        size_t size;
        const void *data = g_bytes_get_data(exchange->content, &size);
        headers = curl_slist_append(headers, "Content-Type: application/octet-stream");
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, size ? data : "");
    }
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, exchange->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, signing);
    curl_easy_setopt(curl, CURLOPT_USERNAME, fleet->store_key_id);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, fleet->store_secret);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "hotdesk/" HD_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, (long)STALL_BYTES_PER_S);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_reply);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
    g_string_truncate(exchange->reply, 0);
    CURLcode result = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &exchange->status);
    curl_slist_free_all(headers);
    return result;
}

/* False if no reply came. */
static bool request(HdS3 *s3, Exchange *exchange, GError **error) {
    exchange->reply = g_string_new(NULL);
    CURLcode result = CURLE_OK;
    for (gulong attempt = 0; attempt < ATTEMPTS; attempt++) {
        g_usleep(attempt * RETRY_DELAY_MS * 1000);
        result = perform(s3, exchange);
        if (result == CURLE_WRITE_ERROR) {
            return hd_fail(error, HD_ERROR_DAMAGED, "the store's reply is longer than it can be");
        }
        if (result == CURLE_OK && exchange->status < 500 && exchange->status != 429) {
            break;
        }
    }
    if (result != CURLE_OK) {
        hd_error_set(error, HD_ERROR_UNAVAILABLE,
                     "the fleet's store cannot be reached (%s): try again",
                     curl_easy_strerror(result));
        hd_error_set_retry_ms(error, 1000);
    }
    return result == CURLE_OK;
}

/* The code in an error's XML, or an empty text. */
static char *code_of(const Exchange *exchange) {
    const char *tag = strstr(exchange->reply->str, "<Code>");
    const char *code = tag ? tag + strlen("<Code>") : "";
    return g_strndup(code, MIN(strspn(code, G_CSET_A_2_Z G_CSET_a_2_z), 64));
}

static bool has_code(const Exchange *exchange, const char *wanted) {
    g_autofree char *code = code_of(exchange);
    return g_str_equal(code, wanted);
}

static bool check_status(const Exchange *exchange, GError **error) {
    if (exchange->status / 100 == 2) {
        return true;
    }
    g_autofree char *code = code_of(exchange);
    const char *advice = exchange->status == 403 || exchange->status == 400
                             ? "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION"
                         : exchange->status == 404 ? "check the bucket in --store"
                                                   : "try again";
    return hd_fail(error, HD_ERROR_UNAVAILABLE,
                   "the fleet's store answered %s with status %ld%s%s: %s", exchange->method,
                   exchange->status, *code ? " " : "", code, advice);
}

bool hd_s3_create_bucket(HdS3 *s3, GError **error) {
    /* A key that may not make buckets can still use one that was made for it. */
    g_auto(Exchange) probe = {"GET", "?list-type=2&max-keys=1"};
    if (!request(s3, &probe, error)) {
        return false;
    }
    if (probe.status != 404) {
        return check_status(&probe, error);
    }
    const char *region = s3->fleet->store_region;
    char *settings =
        g_str_equal(region, "us-east-1")
            ? g_strdup("")
            : g_markup_printf_escaped("<CreateBucketConfiguration><LocationConstraint>%s"
                                      "</LocationConstraint></CreateBucketConfiguration>",
                                      region);
    g_autoptr(GBytes) content = g_bytes_new_take(settings, strlen(settings));
    g_auto(Exchange) exchange = {"PUT", NULL, content};
    return request(s3, &exchange, error) &&
           (has_code(&exchange, "BucketAlreadyOwnedByYou") || check_status(&exchange, error));
}

bool hd_s3_put(HdS3 *s3, const char *name, GBytes *content, GError **error) {
    g_auto(Exchange) exchange = {"PUT", name, content};
    return request(s3, &exchange, error) && check_status(&exchange, error);
}

GBytes *hd_s3_get(HdS3 *s3, const char *name, size_t max_bytes, GError **error) {
    g_auto(Exchange) exchange = {"GET", name, .max_bytes = max_bytes};
    if (!request(s3, &exchange, error)) {
        return NULL;
    }
    if (exchange.status == 404 && has_code(&exchange, "NoSuchKey")) {
        hd_error_set(error, HD_ERROR_DAMAGED, "the fleet's store has lost the object %s", name);
        return NULL;
    }
    return check_status(&exchange, error) ? g_string_free_to_bytes(g_steal_pointer(&exchange.reply))
                                          : NULL;
}

bool hd_s3_delete(HdS3 *s3, const char *name, GError **error) {
    g_auto(Exchange) exchange = {"DELETE", name};
    return request(s3, &exchange, error) &&
           (has_code(&exchange, "NoSuchKey") || check_status(&exchange, error));
}

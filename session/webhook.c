#include "session/webhook.h"

#include "common/task.h"

#include <curl/curl.h>

enum {
    TRIES = 3,
    TRY_TIMEOUT_MS = 5000,
    RETRY_AFTER_MS = 1000,
};

/* One identity's events. */
typedef struct {
    HdId identity_id;
    GQueue bodies;
} Sender;

struct HdWebhook {
    const char *url;
    GQueue senders; /* the first one's first event is being delivered */
    unsigned waiting;
};

typedef struct {
    const char *url;
    const char *body;
    char failure[CURL_ERROR_SIZE];
    bool delivered;
} Post;

bool hd_webhook_check(const char *url, GError **error) {
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    return (uri && g_uri_get_host(uri) &&
            g_strv_contains(HD_STRINGS("http", "https"), g_uri_get_scheme(uri))) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST, "the webhook must be an http or https URL");
}

static size_t ignore_reply(char *data, size_t size, size_t count, void *unused) {
    return size * count;
}

static void try_once(void *data) {
    Post *post = data;
    CURL *curl = curl_easy_init();
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    curl_easy_setopt(curl, CURLOPT_URL, post->url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "hotdesk/" HD_VERSION);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, post->body);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)TRY_TIMEOUT_MS);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, ignore_reply);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, post->failure);
    post->delivered = curl_easy_perform(curl) == CURLE_OK;
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
}

static HD_WAITS void deliver(const char *url, const char *body) {
    Post post = {url, body};
    for (int tries = 0; tries < TRIES && !post.delivered; tries++) {
        hd_task_sleep_ms((int64_t)tries * RETRY_AFTER_MS);
        hd_task_offload(try_once, &post);
    }
    if (!post.delivered) {
        g_warning("the webhook was not told of an event: %s", post.failure);
    }
}

static HD_WAITS void deliver_all(void *data) {
    HdWebhook *webhook = data;
    while (webhook->senders.head) {
        Sender *sender = g_queue_peek_head(&webhook->senders);
        deliver(webhook->url, g_queue_peek_head(&sender->bodies));
        g_free(g_queue_pop_head(&sender->bodies));
        webhook->waiting--;
        g_queue_pop_head(&webhook->senders);
        if (sender->bodies.head) {
            g_queue_push_tail(&webhook->senders, sender);
        } else {
            g_free(sender);
        }
    }
}

HdWebhook *hd_webhook_new(const char *url) {
    HdWebhook *webhook = g_new0(HdWebhook, 1);
    webhook->url = url;
    return webhook;
}

static Sender *sender_for(HdWebhook *webhook, HdId identity_id) {
    for (GList *link = webhook->senders.head; link; link = link->next) {
        if (g_str_equal(((Sender *)link->data)->identity_id.text, identity_id.text)) {
            return link->data;
        }
    }
    Sender *sender = g_new(Sender, 1);
    *sender = (Sender){identity_id};
    g_queue_push_tail(&webhook->senders, sender);
    return sender;
}

/* Among equals it is the last, and so never the event that is being delivered. */
static void drop_one(HdWebhook *webhook) {
    Sender *busiest = g_queue_peek_head(&webhook->senders);
    for (GList *link = webhook->senders.head; link; link = link->next) {
        Sender *sender = link->data;
        busiest = sender->bodies.length >= busiest->bodies.length ? sender : busiest;
    }
    g_warning("the webhook was not told of an event of %s: %d are waiting",
              busiest->identity_id.text, HD_WEBHOOK_MAX_WAITING);
    g_free(g_queue_pop_tail(&busiest->bodies));
    webhook->waiting--;
    if (!busiest->bodies.head) {
        g_queue_remove(&webhook->senders, busiest);
        g_free(busiest);
    }
}

void hd_webhook_post(HdWebhook *webhook, HdId identity_id, const json_t *body) {
    g_queue_push_tail(&sender_for(webhook, identity_id)->bodies, hd_json_dump(body));
    if (++webhook->waiting == 1) {
        hd_task_start(deliver_all, webhook);
    } else if (webhook->waiting > HD_WEBHOOK_MAX_WAITING) {
        drop_one(webhook);
    }
}
